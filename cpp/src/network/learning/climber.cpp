// A network on the common EM loop.

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "em/loop.hpp"
#include "network/learning/expectation.hpp"
#include "network/learning/learner.hpp"

namespace patrec::network {
namespace {

/// Calls `visit(position, unit, is_positive)` for each statistic. A change times the unit is in rows,
/// whatever the units of the variables.
template <class Visit>
void for_each_statistic(const Graph& graph, const Vector& statistics, const Visit& visit) {
  const std::vector<Index> starts = statistic_starts(graph);
  for (Index v = 0; v < graph.size(); ++v) {
    const Index dims = moment_dims(graph[v]);
    for (Index cell = starts[v]; cell < starts[v + 1]; cell += moment_cell_size(dims)) {
      const double weight = statistics[cell];
      const Index scatter = cell + 1 + dims;
      const auto inverse_root = [&](Index i) {
        const double own = statistics[scatter + i * dims + i];
        return own > 0 ? std::sqrt(weight / own) : 0;
      };
      visit(cell, 1.0, true);
      for (Index i = 0; i < dims; ++i) {
        visit(cell + 1 + i, weight * inverse_root(i), false);
        for (Index j = 0; j < dims; ++j)
          visit(scatter + i * dims + j, inverse_root(i) * inverse_root(j), i == j);
      }
    }
  }
}

class NetworkClimber : public em::Climber {
 public:
  // Leaves have no statistics, so with them every row goes through inference.
  NetworkClimber(const Learner& learner, const DataView& x, const Gaps& gaps)
      : learner_(learner),
        graph_(learner.graph),
        total_weight_(x.total_weight()),
        rows_(graph_.leaves().empty() ? x.select_rows(gaps.incomplete_rows) : x),
        complete_(count_families(graph_,
                                 graph_.leaves().empty() ? x.select_rows(gaps.complete_rows) : x.slice(0, 0),
                                 Missing::reject)) {}

  double step() override {
    Expectation expectation = expect(graph_, rows_, learner_.options.memory_limit);
    const double log_likelihood = expectation.log_likelihood + log_likelihood_of(graph_, complete_);
    const double objective = (log_likelihood + learner_.log_prior()) / total_weight_;
    result_.history.push_back(log_likelihood / total_weight_);
    result_.statistics = std::move(expectation.statistics);
    merge_families(graph_, result_.statistics, complete_);
    learner_.maximise(result_.statistics);
    refit_leaves(std::move(expectation.leaf_shares));
    return objective;
  }

  void mark_path(int point) override { path_[point] = result_.statistics; }

  double path_stride() const override {
    if (!graph_.leaves().empty()) return 1;
    double steps = 0;
    double bends = 0;
    for_each_statistic(graph_, result_.statistics, [&](Index i, double unit, bool /*is_positive*/) {
      steps += std::pow(unit * first_step(i), 2);
      bends += std::pow(unit * bend(i), 2);
    });
    return bends > 0 ? std::max(std::sqrt(steps / bends), 1.0) : 1;
  }

  std::optional<double> leap(double stride, double least) override {
    // What must stay positive falls no further than this in one leap.
    constexpr double kLeastShare = 0.1;
    EmResult before = result_;
    Vector ahead(before.statistics.size());
    for_each_statistic(graph_, before.statistics, [&](Index i, double /*unit*/, bool is_positive) {
      ahead[i] = path_[0][i] + stride * (2 * first_step(i) + stride * bend(i));
      if (is_positive) ahead[i] = std::max(ahead[i], kLeastShare * before.statistics[i]);
    });
    learner_.maximise(ahead);
    const double objective = step();
    if (objective >= least) return objective;
    result_ = std::move(before);
    learner_.maximise(result_.statistics);
    return {};
  }

  Index n_parameters() const override { return std::max<Index>(graph_.n_parameters(), 1); }
  EmResult& result() { return result_; }

 private:
  double first_step(Index i) const { return path_[1][i] - path_[0][i]; }
  double bend(Index i) const { return result_.statistics[i] - path_[1][i] - first_step(i); }

  void refit_leaves(std::vector<Matrix> shares) {
    for (Index i = 0; i < length(shares); ++i) {
      const Index leaf = graph_.leaves()[i];
      if (!learner_.is_learned[leaf] ||
          (!leaf_shares_.empty() && shares[i].values() == leaf_shares_[i].values()))
        continue;
      fit_leaf(graph_, leaf, rows_, [&](Index c, Index row) { return shares[i](c, row); });
    }
    leaf_shares_ = std::move(shares);
  }

  const Learner& learner_;
  Graph& graph_;
  double total_weight_;
  DataView rows_;
  Vector complete_;  ///< the statistics of the other rows
  std::array<Vector, 2> path_;
  std::vector<Matrix> leaf_shares_;
  EmResult result_;
};

}  // namespace

EmResult run_em(const Learner& learner, const DataView& x, const Gaps& gaps) {
  NetworkClimber climber(learner, x, gaps);
  const bool has_converged = em::climb(climber, {learner.options.max_iter, learner.options.tol}).converged;
  climber.result().has_converged = has_converged;
  return std::move(climber.result());
}

}  // namespace patrec::network
