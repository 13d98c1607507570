#include <cmath>
#include <numeric>

#include "compose/latent/search.hpp"
#include "decision/held_out/sample.hpp"
#include "em/criteria.hpp"
#include "kernels/mixture.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

constexpr Index kSizesWithoutGain = 3;

DataView some_rows(const DataView& x, Index wanted) {
  return x.rows() <= wanted ? x : x.select_rows(held_out::Sample(1, wanted).chosen_rows(x, {}, {}));
}

em::Ascent mixture_of_size(const LatentOptions& options, const DataView& x, const FitContext& context,
                           Index count) {
  return latent::search(options, em::Softmax(x), em::Softmax(some_rows(x, latent::sample_rows(count))),
                        context, {Matrix::filled({1, count}, 1 / static_cast<double>(count))});
}

em::Ascent size_by_bic(const Mixture::Options& options, const DataView& x, const FitContext& context,
                       em::Ascent best, Index most, std::vector<MixtureSize>& tried) {
  const auto assess = [&](const em::Ascent& ascent) {
    const em::Merit merit = ascent.merit();
    const Index count = ascent.chances.cols();
    const em::Likelihood likelihood(merit.objective * x.total_weight(), x.rows(), x.total_weight());
    return tried.emplace_back(MixtureSize{
        count, likelihood.bic(ascent.family->n_parameters().value_or(0) + count - 1), merit.failures > 0});
  };
  MixtureSize leader = assess(best);
  for (Index count = 2; count <= std::min(most, leader.n_components + kSizesWithoutGain); ++count) {
    em::Ascent ascent = mixture_of_size(options, x, context, count);
    const MixtureSize size = assess(ascent);
    if (size.collapsed || size.criterion >= leader.criterion) continue;
    leader = size;
    best = std::move(ascent);
  }
  return best;
}

// A larger size must gain two standard errors.
Index size_by_held_out_rows(const Mixture::Options& options, const DataView& all, const FitContext& context,
                            Index most, std::vector<MixtureSize>& tried) {
  const DataView x = some_rows(all, latent::sample_rows(most));
  const std::vector<held_out::Fold> folds =
      held_out::deal_folds(held_out::Units(x, {}, {}, static_cast<double>(all.rows())), {}, 3);
  const auto mean_of = [&](const auto& value) {
    double sum = 0;
    for (Index row = 0; row < x.rows(); ++row) sum += x.weight(row) * value(row);
    return sum / x.total_weight();
  };
  Index leader = 1;
  Vector leading;
  for (Index count = 1; folds.size() > 1 && count <= std::min(most, leader + kSizesWithoutGain); ++count) {
    Vector scores(x.rows());
    for (const held_out::Fold& fold : folds) {
      const em::Ascent ascent = mixture_of_size(options, x.select_rows(fold.training), context, count);
      em::Table table(length(fold.held_out), count);
      em::score_under(ascent.family->members(), x.select_rows(fold.held_out), table);
      table.for_each_tile([&](Index begin, Index rows) {
        double sums[kTileRows];
        em::add_log_weights(em::logarithms(ascent.chances), table.from(begin), rows);
        kernels::mixture().log_sum_exp(table.from(begin), count, rows, sums);
        for (Index r = 0; r < rows; ++r) scores[fold.held_out[begin + r]] = sums[r];
      });
    }
    // A row beyond a density's support counts as the least likely of the others.
    double least = kInfinity;
    for (const double score : scores) least = score > -kInfinity ? std::min(least, score) : least;
    for (double& score : scores) score = std::max(score, least < kInfinity ? least : 0);
    tried.push_back({count, -mean_of([&](Index row) { return scores[row]; })});
    if (count > 1) {
      const double gain = tried[leader - 1].criterion - tried.back().criterion;
      const double variance =
          mean_of([&](Index row) { return std::pow(scores[row] - leading[row] - gain, 2); });
      if (!(gain > 2 * std::sqrt(variance / static_cast<double>(x.rows())))) continue;
    }
    leader = count;
    leading = std::move(scores);
  }
  return leader;
}

// Calls `use(first_row, joint log densities)` for batches of rows.
template <class Use>
void for_each_joint_batch(const Densities& members, const Vector& log_weights, const DataView& x,
                          const Use& use) {
  const Index batch = round_up((Index{1} << 20) / length(members), kTileRows);
  for (Index first = 0; first < x.rows(); first += batch) {
    const DataView rows = x.slice(first, std::min(batch, x.rows() - first));
    em::Table table(rows.rows(), length(members));
    em::score_under(members, rows, table);
    table.for_each_tile([&](Index begin, Index count) {
      double* tile = table.from(begin);
      double sums[kTileRows];
      em::add_log_weights(log_weights, tile, count);
      kernels::mixture().best_component(tile, table.members(), count, sums);
      for (Index r = 0; r < count; ++r) {
        if (tile[static_cast<Index>(sums[r]) * kTileRows + r] > -kInfinity) continue;
        for (Index k = 0; k < table.members(); ++k) tile[k * kTileRows + r] = log_weights[k];
      }
    });
    use(first, table);
  }
}

Mixture::Options mixture_options(std::shared_ptr<const Density> density, std::optional<Index> n_components) {
  Mixture::Options options;
  options.density = std::move(density);
  options.n_components = n_components;
  return options;
}

}  // namespace

Mixture::Mixture(Options options) : options_(std::move(options)) { options_.validate(); }

Mixture::Mixture(const Density& density, std::optional<Index> n_components)
    : Mixture(mixture_options(density.clone(), n_components)) {}

Mixture Mixture::from_parameters(Vector weights, Densities components) {
  require(!components.empty(), "a mixture needs at least one component");
  Mixture mixture(mixture_options(components[0], length(components)));
  Matrix chances = Matrix::from_values({1, length(weights)}, weights);
  mixture.adopt_given(std::move(components), std::move(chances), std::move(weights));
  return mixture;
}

void Mixture::fit_rows(const DataView& x, const FitContext& context) {
  candidates_.clear();
  if (std::optional<em::Ascent> start = warm_start(x, context, options_.n_components))
    return adopt_fit(em::ascend(em::Softmax(x), std::move(*start), {options_.max_iter, options_.tol}));
  if (options_.n_components) latent::require_distinct_rows(x, *options_.n_components, "n_components");
  em::Ascent ascent = mixture_of_size(options_, x, context, options_.n_components.value_or(1));
  if (options_.n_components) return adopt_fit(ascent);
  const Index most = latent::distinct_rows(x, options_.max_components);
  if (ascent.family->n_parameters()) {
    adopt_fit(size_by_bic(options_, x, context, std::move(ascent), most, candidates_));
  } else {
    adopt_fit(mixture_of_size(options_, x, context,
                              size_by_held_out_rows(options_, x, context, most, candidates_)));
  }
  if (length(members_) < options_.max_components) return;
  add_note(Note::Kind::adjusted, concat("the most components that were tried, ", options_.max_components,
                                        ", did best; a higher max_components may fit better"));
}

std::vector<std::int64_t> Mixture::predict(const DataView& x) const {
  std::vector<std::int64_t> components(x.rows());
  const DataView rows = query_rows(x);
  for_each_joint_batch(members_, log_weights_, rows, [&](Index first, const em::Table& table) {
    table.for_each_tile([&](Index begin, Index count) {
      double best[kTileRows];
      kernels::mixture().best_component(table.from(begin), table.members(), count, best);
      for (Index r = 0; r < count; ++r) components[first + begin + r] = static_cast<std::int64_t>(best[r]);
    });
  });
  return components;
}

Matrix Mixture::predict_proba(const DataView& x) const {
  const DataView rows = query_rows(x);
  Matrix shares(rows.rows(), length(members_));
  const Vector ones(kTileRows, 1.0);
  for_each_joint_batch(members_, log_weights_, rows, [&](Index first, em::Table& table) {
    table.for_each_tile([&](Index begin, Index count) {
      kernels::mixture().softmax(table.from(begin), table.members(), count, ones.data(), kInfinity);
    });
    table.copy_to_rows(shares.row(first));
  });
  return shares;
}

double Mixture::bic(const DataView& x) const { return bic_of(x, score_samples(x)); }

State Mixture::fitted_state() const {
  State sizes = State::list();
  for (const MixtureSize& size : candidates_) {
    sizes.push(State::map()
                   .set("n_components", size.n_components)
                   .set("criterion", size.criterion)
                   .set("collapsed", size.collapsed));
  }
  return LatentDensity::fitted_state().set("candidates", std::move(sizes));
}

void Mixture::restore_fitted(const State& fitted) {
  LatentDensity::restore_fitted(fitted);
  for (const State& size : fitted["candidates"].items())
    candidates_.push_back(
        {size["n_components"].integer(), size["criterion"].real(), size["collapsed"].boolean()});
}

}  // namespace patrec
