#include <cmath>
#include <numeric>

#include "density/gaussian/em/components.hpp"
#include "em/ascent.hpp"
#include "em/criteria.hpp"
#include "kernels/mixture.hpp"
#include "model/density_list.hpp"
#include "model/described.hpp"
#include "patrec/latent.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace patrec {

State LatentOptions::store_density() const { return density ? density->state() : State(); }
void LatentOptions::read_density(const State& entry) { density = model_cast<Density>(restore(entry)); }

void LatentOptions::check_together() const {
  require(density != nullptr, "density must be given, such as Gaussian()");
  require(!density->traits().is_sequential,
          "density must be one of single rows; a model of sequences cannot be a component or a state");
}

Densities LatentDensity::members() const {
  require_fitted();
  Densities all = members_;
  for (auto& member : all) member = described(member, schema());
  return all;
}

const Vector& LatentDensity::weights() const {
  require_fitted();
  return weights_;
}

bool LatentDensity::converged() const {
  require_fitted();
  return converged_;
}

const Vector& LatentDensity::log_likelihood_history() const {
  require_fitted();
  return history_;
}

Traits LatentDensity::traits() const {
  Traits traits = shared_options().density->traits();
  for (const auto& member : members_) traits.include(member->traits());
  traits.needs_context = true;
  traits.is_normal = false;
  traits.free_covariances *= fewest_members();
  traits.is_sequential = is_chain();
  return traits;
}

std::vector<Index> LatentDensity::category_counts() const {
  std::vector<Index> counts = Model::category_counts();
  for (const auto& member : members_) {
    const std::vector<Index> own = member->category_counts();
    counts.resize(std::max(counts.size(), own.size()));
    for (Index col = 0; col < length(own); ++col) counts[col] = std::max(counts[col], own[col]);
  }
  return counts;
}

std::vector<Index> LatentDensity::ignored_columns() const {
  require_fitted();
  return members_[0]->ignored_columns();
}

std::optional<Index> LatentDensity::free_parameters() const {
  require_fitted();
  const std::optional<Index> of_members = em::free_parameters_of(members_);
  return of_members ? std::optional(*of_members + em::free_chances(chances_)) : std::nullopt;
}

double LatentDensity::bic_of(const DataView& rows, const Vector& log_densities) const {
  const std::optional<Index> count = free_parameters();
  require(count.has_value(), "BIC needs a number of parameters, which a ", members_[0]->kind(),
          " does not give; compare scores on held-out rows");
  require(rows.total_weight() > 0, "an information criterion needs at least one row of positive weight");
  double sum = 0;
  Index counted = 0;
  for (Index row = 0; row < rows.rows(); ++row) {
    if (rows.weight(row) == 0) continue;
    sum += rows.weight(row) * log_densities[row];
    ++counted;
  }
  return em::Likelihood(sum, counted, rows.total_weight()).bic(*count);
}

void LatentDensity::adopt(Densities members, Matrix chances, Vector weights) {
  const Index count = length(members);
  require(count > 0 && chances.shape() == Shape{is_chain() ? count + 1 : 1, count},
          "there must be a probability for each of the ", count, " densities");
  for (Index i = 0; i < chances.rows(); ++i) {
    const std::string name = !is_chain() ? "weights"
                             : i == 0    ? "start"
                                         : concat("row ", i - 1, " of transitions");
    mixture::require_mixing_weights(name.c_str(), Vector(chances.row(i), chances.row(i + 1)), count);
  }
  mixture::require_mixing_weights("weights", weights, count);
  plan_ = {kTileRows, 0, 0};
  for (const auto& member : members) {
    require(member && member->is_fitted() && member->n_features() == n_features(),
            "the densities must all be fitted, to ", n_features(), " columns");
    const ScoringPlan own = member->scoring_plan();
    plan_ = {std::max(plan_.block_rows, own.block_rows), std::max(plan_.scratch_size, own.scratch_size),
             plan_.row_cost + own.row_cost + 30};
  }
  plan_.scratch_size += count * kTileRows;
  members_ = std::move(members);
  chances_ = std::move(chances);
  weights_ = std::move(weights);
  log_weights_ = em::logarithms(weights_);
}

void LatentDensity::adopt_given(Densities members, Matrix chances, Vector weights) {
  const Density& first = *members[0];
  require(first.is_fitted(), "from_parameters needs densities that are fitted");
  set_columns(first.schema().columns, first.schema().categories);
  begin_fit(first.n_features());
  adopt(std::move(members), std::move(chances), std::move(weights));
  for (const auto& member : members_) {
    const Schema& own = member->schema();
    require((own.columns.empty() || schema().columns.empty() || own.columns == schema().columns) &&
                own.categories == schema().categories && member->ignored_columns() == ignored_columns(),
            "the densities differ in their columns, their categories or the constant columns that they "
            "ignore, so they cannot be compared; fit them alike");
  }
}

void LatentDensity::adopt_fit(const em::Ascent& ascent) {
  const std::string noun = is_chain() ? "state" : "component";
  adopt(ascent.family->members(), ascent.chances, is_chain() ? ascent.shares : ascent.chances.values());
  history_ = ascent.climb.objectives;
  converged_ = ascent.climb.converged;
  for (Note& note : ascent.family->notes(noun)) add_note(note.kind, std::move(note.text));
  for (Index k = 0; k < length(members_); ++k) {
    if (ascent.shares[k] <= em::kNoShare)
      add_note(Note::Kind::adjusted, concat(noun, " ", k, " has no rows"));
  }
  if (converged_) return;
  add_note(Note::Kind::not_converged, concat("EM did not converge in max_iter = ", shared_options().max_iter,
                                             " steps; raise max_iter or tol, or fit fewer ", noun, "s"));
}

std::optional<em::Ascent> LatentDensity::warm_start(const DataView& x, const FitContext& context,
                                                    std::optional<Index> count) const {
  if (!shared_options().warm_start || members_.empty()) return std::nullopt;
  require(count.value_or(length(members_)) == length(members_) && members_[0]->n_features() == x.cols(),
          "warm_start goes on from the fitted model, which has ", members_.size(), " densities over ",
          members_[0]->n_features(), " features; keep those, or fit a new model");
  return em::Ascent{em::family_of(shared_options().density, x, context, length(members_), members_),
                    chances_};
}

void LatentDensity::score_block(const DataView& rows, double* out, double* scratch) const {
  const auto mix = [&](double* tile, Index count, double* sums) {
    em::add_log_weights(log_weights_, tile, count);
    kernels::mixture().log_sum_exp(tile, length(members_), count, sums);
  };
  if (rows.rows() <= kTileRows) {
    for (Index k = 0; k < length(members_); ++k)
      members_[k]->score_block(rows, scratch + k * kTileRows, scratch + length(members_) * kTileRows);
    return mix(scratch, rows.rows(), out);
  }
  em::Table table(rows.rows(), length(members_));
  em::score_under(members_, rows, table);
  table.for_each_tile([&](Index begin, Index count) { mix(table.from(begin), count, out + begin); });
}

MixtureSample LatentDensity::sample_with_members(Index n_samples, std::uint64_t random_state) const {
  require_fitted();
  require(n_samples >= 0, "n_samples must not be negative; got ", n_samples);
  Matrix cumulative = chances_;
  for (Index i = 0; i < cumulative.rows(); ++i)
    std::partial_sum(cumulative.row(i), cumulative.row(i + 1), cumulative.row(i));
  MixtureSample sample{Matrix(n_samples, n_features()), std::vector<std::int64_t>(n_samples)};
  std::vector<std::vector<Index>> places(members_.size());
  Random random(random_state);
  for (Index row = 0; row < n_samples; ++row) {
    if (row % 65536 == 0) check_interrupt();
    const Index given = is_chain() && row > 0 ? 1 + sample.components[row - 1] : 0;
    sample.components[row] = random.pick({cumulative.row(given), cumulative.cols()});
    places[sample.components[row]].push_back(row);
  }
  for (Index k = 0; k < length(members_); ++k) {
    if (places[k].empty()) continue;
    const Matrix own = members_[k]->sample(length(places[k]), random.bits() >> 1U);
    for (Index i = 0; i < own.rows(); ++i) std::copy_n(own.row(i), own.cols(), sample.rows.row(places[k][i]));
  }
  return sample;
}

Matrix LatentDensity::draw(Index n_samples, std::uint64_t random_state) const {
  return sample_with_members(n_samples, random_state).rows;
}

State LatentDensity::fitted_state() const {
  return State::map()
      .set("members", states_of(members_))
      .set("chances", chances_)
      .set("weights", weights_)
      .set("log_likelihoods", history_)
      .set("converged", converged_);
}

void LatentDensity::restore_fitted(const State& fitted) {
  adopt(densities_from(fitted["members"]), fitted["chances"].array({kAnySize, kAnySize}),
        fitted["weights"].vector());
  history_ = fitted["log_likelihoods"].vector();
  converged_ = fitted["converged"].boolean();
}

}  // namespace patrec
