#include "network/learning/learner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "network/learning/regression.hpp"

namespace patrec::network {
namespace {

double pseudo_count(const BayesianNetworkOptions& options, Index table_size) {
  return options.alpha.value_or(0) + options.equivalent_sample_size / static_cast<double>(table_size);
}

void admit_unseen_states(Span<double> row) {
  constexpr double kUnseenCases = 0.5;
  constexpr double kMostUnseenShare = 0.05;
  // EM only approaches zero.
  constexpr double kNegligibleShare = 1e-6;
  const double total = std::accumulate(row.begin(), row.end(), 0.0);
  const auto is_unseen = [&](double count) { return count < kNegligibleShare * std::min(total, 1.0); };
  const auto n_unseen = static_cast<double>(std::count_if(row.begin(), row.end(), is_unseen));
  if (n_unseen > 0)
    std::replace_if(row.begin(), row.end(), is_unseen,
                    std::min(kUnseenCases, kMostUnseenShare * total) / n_unseen);
}

}  // namespace

Vector normalised_rows(Span<const double> counts, Index width, double prior) {
  Vector table(counts.begin(), counts.end());
  for (double& count : table) count += prior;
  for (auto row = table.begin(); row != table.end(); row += width) {
    const double total = std::accumulate(row, row + width, 0.0);
    std::for_each(row, row + width, [&](double& p) { p = total > 0 ? p / total : 1.0 / width; });
  }
  return table;
}

void Learner::maximise(const Vector& statistics) const {
  const std::vector<Index> starts = statistic_starts(graph);
  for (Index v = 0; v < graph.size(); ++v) {
    if (!is_learned[v]) continue;
    const Span<const double> own = family_part(statistics, starts, v);
    if (graph.is_discrete(v)) {
      graph.set_table(v, normalised_rows(own, graph.n_states(v), pseudo_count(options, own.size())));
    } else if (graph[v].kind == VariableKind::gaussian) {
      graph.set_table(
          v, fit_regressions(own, moment_dims(graph[v]), context.is_measured() ? context.variance[v] : 0));
    }
  }
}

void Learner::finish(const Vector& statistics) const {
  if (options.alpha || options.equivalent_sample_size > 0) return maximise(statistics);
  Vector counts = statistics;
  const std::vector<Index> starts = statistic_starts(graph);
  for (Index v = 0; v < graph.size(); ++v) {
    for (Index row = starts[v]; graph.is_discrete(v) && row < starts[v + 1]; row += graph.n_states(v)) {
      admit_unseen_states({&counts[row], graph.n_states(v)});
    }
  }
  maximise(counts);
}

double Learner::log_prior() const {
  double sum = 0;
  for (Index v = 0; v < graph.size(); ++v) {
    const double prior =
        is_learned[v] && graph.is_discrete(v) ? pseudo_count(options, length(graph[v].table)) : 0;
    if (prior == 0) continue;
    for (const double p : graph[v].table) sum += prior * std::log(p);
  }
  return sum;
}

Index Learner::count_empty_rows(const Vector& statistics) const {
  const std::vector<Index> starts = statistic_starts(graph);
  Index empty = 0;
  for (Index v = 0; v < graph.size(); ++v) {
    if (!is_learned[v] || graph[v].kind == VariableKind::density) continue;
    const Index width = (starts[v + 1] - starts[v]) / graph.n_configurations(v);
    for (Index row = starts[v]; row < starts[v + 1]; row += width) {
      empty +=
          std::all_of(&statistics[row], &statistics[row] + width, [](double count) { return count == 0; })
              ? 1
              : 0;
    }
  }
  return empty;
}

}  // namespace patrec::network
