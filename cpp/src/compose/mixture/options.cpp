#include "density/gaussian/constraint.hpp"
#include "density/gaussian/em/components.hpp"
#include "patrec/mixture.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

bool holds_any(const FixedComponents& held) { return held.all || !held.components.empty(); }

State held_state(const FixedComponents& held) {
  if (!holds_any(held)) return {};
  return held.all ? State(true) : State(held.components);
}

FixedComponents& held_by_name(FixedParameters& fixed, const std::string& name) {
  if (name == "weights") return fixed.weights;
  if (name == "means") return fixed.means;
  require(name == "covariances", "fixed may name 'weights', 'means' and 'covariances'; got '", name, "'");
  return fixed.covariances;
}

// A name, a list of names, or a map from a name to true or to component numbers.
FixedParameters held_from_state(const State& state) {
  FixedParameters fixed;
  if (state.type() == State::Type::text) {
    held_by_name(fixed, state.text()).all = true;
  } else if (state.type() != State::Type::map) {
    for (const std::string& name : state.texts()) held_by_name(fixed, name).all = true;
  } else {
    for (const State& entry : state.items()) {
      FixedComponents& held = held_by_name(fixed, entry.name());
      if (entry.type() == State::Type::boolean) {
        held.all = entry.boolean();
      } else if (!entry.is_null()) {
        held.components = entry.vector<Index>();
      }
    }
  }
  return fixed;
}

}  // namespace

void MixtureOptions::check_together() const {
  if (means_init.rank() == 0) return;
  require(n_components.has_value(), "means_init needs a number for n_components, not 'auto'");
  require(means_init.rank() == 2 && means_init.rows() == *n_components && !means_init.empty(),
          "means_init must have one row for each of the ", *n_components, " components; got shape ",
          means_init.shape());
}

void GaussianMixtureOptions::check_together() const {
  require(n_components || (weights_init.empty() && !holds_any(fixed.weights) && !holds_any(fixed.means)),
          "weights_init and fixed need a number for n_components, not 'auto'");
  require((n_components && covariance_type) || (precisions_init.empty() && !holds_any(fixed.covariances)),
          "precisions_init and fixed covariances cannot be used with 'auto'; give n_components and "
          "covariance_type");
  require(!holds_any(fixed.covariances) || !Constraint(*covariance_type).binds(),
          "fixed covariances cannot be used with a covariance_type whose components share a part of theirs");
  require(!noise || !holds_any(fixed.weights), "fixed weights cannot be used with noise");
  if (!weights_init.empty()) mixture::require_mixing_weights("weights_init", weights_init, *n_components);
  if (!prior) return;
  try {
    prior->validate();
  } catch (const InvalidArgument& error) {
    fail("prior.", error.what());
  }
  require(covariance_type || prior->covariance.empty(),
          "prior.covariance has the shape of one covariance_type, so that cannot be 'auto'");
}

State GaussianMixtureOptions::store_prior() const { return prior ? prior->state() : State(); }

void GaussianMixtureOptions::read_prior(const State& entry) {
  const bool is_auto = entry.type() == State::Type::text && entry.text() == "auto";
  if (!is_auto && entry.type() != State::Type::map) entry.reject("None, 'auto' or a MixturePrior");
  prior = is_auto ? MixturePrior{} : MixturePrior::from_state(entry);
}

State GaussianMixtureOptions::store_fixed() const {
  return State::map()
      .set("weights", held_state(fixed.weights))
      .set("means", held_state(fixed.means))
      .set("covariances", held_state(fixed.covariances));
}

void GaussianMixtureOptions::read_fixed(const State& entry) { fixed = held_from_state(entry); }

void BayesianGaussianMixtureOptions::check_together() const {
  require(n_components && covariance_type,
          "a variational mixture has no 'auto': give a covariance_type and ample n_components, and it "
          "empties those that it does not need");
  require(storage_of(*covariance_type) == *covariance_type,
          "the covariance_type of a variational mixture must be 'full', 'tied', 'diag' or 'spherical'; got '",
          to_string(*covariance_type), "'");
}

}  // namespace patrec
