#include <cmath>

#include "compose/mixture/variational.hpp"
#include "density/gaussian/em/conjugate.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

constexpr const char* kStartNames[] = {"auto", "kmeans", "k-means++", "random", "random_from_data"};
constexpr Index kMostComponents = 1'048'576;

bool is_auto(const State& state) { return state.type() == State::Type::text && state.text() == "auto"; }

State or_null(const Vector& values) { return values.empty() ? State() : State(values); }

void require_at_least(const char* name, std::optional<double> value, double lowest) {
  require(!value || (*value >= lowest && std::isfinite(*value)), name,
          " must be a finite number of at least ", lowest, "; got ", value.value_or(0));
}

void require_positive(const char* name, std::optional<double> value) {
  require(!value || (*value > 0 && std::isfinite(*value)), name, " must be a finite number above 0; got ",
          value.value_or(0));
}

void require_component_count(const char* name, Index count) {
  require(count >= 1 && count <= kMostComponents, name, " must be from 1 to ", kMostComponents, "; got ",
          count);
}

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

void MixtureOptions::validate() const {
  if (n_components) require_component_count("n_components", *n_components);
  require_at_least("tol", tol, 0);
  require_at_least("reg_covar", reg_covar, 0);
  require(max_iter >= 0, "max_iter must be at least 0; got ", max_iter);
  require(n_init >= 1, "n_init must be at least 1; got ", n_init);
  require(learning_decay > 0.5 && learning_decay <= 1, "learning_decay must be above 0.5 and at most 1; got ",
          learning_decay);
  if (means_init.rank() == 0) return;
  require(n_components.has_value(), "means_init needs a number for n_components, not 'auto'");
  require(means_init.rank() == 2 && means_init.rows() == *n_components && !means_init.empty(),
          "means_init must have one row for each of the ", *n_components, " components; got shape ",
          means_init.shape());
  require_finite("means_init", means_init);
}

State MixtureOptions::state() const {
  return State::map()
      .set("n_components", n_components ? State(*n_components) : State("auto"))
      .set("covariance_type", covariance_type ? to_string(*covariance_type) : "auto")
      .set("tol", tol)
      .set("reg_covar", reg_covar)
      .set("max_iter", max_iter)
      .set("n_init", n_init)
      .set("init_params", kStartNames[static_cast<int>(init_params)])
      .set("means_init", means_init)
      .set("random_state", random_state)
      .set("warm_start", warm_start)
      .set("learning_decay", learning_decay);
}

void MixtureOptions::read(const State& state) {
  if (state.has("n_components")) {
    const State& count = state["n_components"];
    if (!is_auto(count) && count.type() != State::Type::integer) count.reject("an integer or 'auto'");
    n_components = is_auto(count) ? std::nullopt : std::optional(count.integer());
  }
  if (state.has("covariance_type")) {
    const State& type = state["covariance_type"];
    type.choice({"full", "tied", "diag", "spherical", "auto"});
    covariance_type = is_auto(type) ? std::nullopt : std::optional(covariance_type_from(type));
  }
  if (state.has("init_params")) {
    init_params = static_cast<MixtureStart>(state["init_params"].choice(
        {kStartNames[0], kStartNames[1], kStartNames[2], kStartNames[3], kStartNames[4]}));
  }
  state.read("tol", tol);
  state.read("reg_covar", reg_covar);
  state.read("max_iter", max_iter);
  state.read("n_init", n_init);
  state.read("means_init", means_init);
  state.read("random_state", random_state);
  state.read("warm_start", warm_start);
  state.read("learning_decay", learning_decay);
}

void GaussianMixtureOptions::validate() const {
  MixtureOptions::validate();
  require_component_count("max_components", max_components);
  require(n_components || (weights_init.empty() && !holds_any(fixed.weights) && !holds_any(fixed.means)),
          "weights_init and fixed need a number for n_components, not 'auto'");
  require((n_components && covariance_type) || (precisions_init.empty() && !holds_any(fixed.covariances)),
          "precisions_init and fixed covariances cannot be used with 'auto'; give n_components and "
          "covariance_type");
  if (!weights_init.empty()) mixture::require_mixing_weights("weights_init", weights_init, *n_components);
  if (!prior) return;
  require_at_least("prior.weight_concentration", prior->weight_concentration, 1);
  require_positive("prior.mean_precision", prior->mean_precision);
  require(covariance_type || prior->covariance.empty(),
          "prior.covariance has the shape of one covariance_type, so that cannot be 'auto'");
}

State GaussianMixtureOptions::state() const {
  return MixtureOptions::state()
      .set("weights_init", or_null(weights_init))
      .set("precisions_init", precisions_init)
      .set("prior", prior ? mixture::prior_state(*prior) : State())
      .set("fixed", State::map()
                        .set("weights", held_state(fixed.weights))
                        .set("means", held_state(fixed.means))
                        .set("covariances", held_state(fixed.covariances)))
      .set("max_components", max_components);
}

GaussianMixtureOptions GaussianMixtureOptions::from_state(const State& state) {
  GaussianMixtureOptions options;
  options.read(state);
  state.read("weights_init", options.weights_init);
  state.read("precisions_init", options.precisions_init);
  state.read("max_components", options.max_components);
  if (state.has("fixed")) options.fixed = held_from_state(state["fixed"]);
  if (state.has("prior")) {
    const State& prior = state["prior"];
    if (!is_auto(prior) && prior.type() != State::Type::map) prior.reject("None, 'auto' or a MixturePrior");
    options.prior = is_auto(prior) ? MixturePrior{} : mixture::prior_from_state(prior);
  }
  return options;
}

void BayesianGaussianMixtureOptions::validate() const {
  require(n_components && covariance_type,
          "a variational mixture has no 'auto': give a covariance_type and ample n_components, and it "
          "empties those that it does not need");
  MixtureOptions::validate();
  require_positive("weight_concentration_prior", weight_concentration_prior);
  require_positive("mean_precision_prior", mean_precision_prior);
  require_positive("degrees_of_freedom_prior", degrees_of_freedom_prior);
}

State BayesianGaussianMixtureOptions::state() const {
  return MixtureOptions::state()
      .set("weight_concentration_prior_type", mixture::name_of(weight_concentration_prior_type))
      .set("weight_concentration_prior", weight_concentration_prior)
      .set("mean_precision_prior", mean_precision_prior)
      .set("mean_prior", or_null(mean_prior))
      .set("degrees_of_freedom_prior", degrees_of_freedom_prior)
      .set("covariance_prior", covariance_prior);
}

BayesianGaussianMixtureOptions BayesianGaussianMixtureOptions::from_state(const State& state) {
  BayesianGaussianMixtureOptions options;
  options.read(state);
  if (state.has("weight_concentration_prior_type")) {
    options.weight_concentration_prior_type =
        mixture::weight_prior_from(state["weight_concentration_prior_type"]);
  }
  state.read("weight_concentration_prior", options.weight_concentration_prior);
  state.read("mean_precision_prior", options.mean_precision_prior);
  state.read("mean_prior", options.mean_prior);
  state.read("degrees_of_freedom_prior", options.degrees_of_freedom_prior);
  if (state.has("covariance_prior"))
    options.covariance_prior = mixture::array_or_number(state["covariance_prior"]);
  return options;
}

}  // namespace patrec
