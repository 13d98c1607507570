#include "network/learning/learner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace patrec::network {
namespace {

double pseudo_count(const BayesianNetworkOptions& options, Index table_size) {
  return options.alpha.value_or(0) + options.equivalent_sample_size / static_cast<double>(table_size);
}

/// No state becomes likelier than it is in `given`, if there is such a row.
void admit_unseen_states(Span<double> row, const double* given) {
  constexpr double kUnseenCases = 0.5;
  constexpr double kMostUnseenShare = 0.05;
  // EM only approaches zero.
  constexpr double kNegligibleShare = 1e-6;
  const double total = std::accumulate(row.begin(), row.end(), 0.0);
  const auto is_unseen = [&](double count) { return count < kNegligibleShare * std::min(total, 1.0); };
  const auto n_unseen = static_cast<double>(std::count_if(row.begin(), row.end(), is_unseen));
  for (Index s = 0; s < row.size(); ++s) {
    if (!is_unseen(row[s])) continue;
    row[s] = std::min(kUnseenCases, kMostUnseenShare * total) / n_unseen;
    if (given != nullptr) row[s] = std::min(row[s], given[s] * total);
  }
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

void Learner::maximise(const Vector& statistics, Ties ties) const {
  const std::vector<Index> starts = statistic_starts(graph);
  for (Index v = 0; v < graph.size(); ++v) {
    if (!is_learned[v]) continue;
    const Span<const double> own = family_part(statistics, starts, v);
    if (graph.is_discrete(v)) {
      graph.set_table(v, normalised_rows(own, graph.n_states(v), pseudo_count(options, own.size())));
    } else if (graph[v].kind == VariableKind::gaussian) {
      graph.set_table(v, fit_regressions(own, moment_dims(graph[v]),
                                         context.is_measured() ? context.variance[v] : 0, ties));
    }
  }
}

void Learner::finish(const Vector& statistics, bool tables_count) const {
  if (options.alpha || options.equivalent_sample_size > 0) return maximise(statistics, Ties::widened);
  Vector counts = statistics;
  const std::vector<Index> starts = statistic_starts(graph);
  for (Index v = 0; v < graph.size(); ++v) {
    for (Index row = starts[v]; graph.is_discrete(v) && row < starts[v + 1]; row += graph.n_states(v)) {
      const bool is_given = tables_count && !graph[v].table.empty();
      admit_unseen_states({&counts[row], graph.n_states(v)},
                          is_given ? &graph[v].table[row - starts[v]] : nullptr);
    }
  }
  maximise(counts, Ties::widened);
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
