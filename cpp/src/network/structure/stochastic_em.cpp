// Scores taken on different rows cannot be compared, so a search on data with gaps fills them in.

#include <cmath>
#include <numeric>

#include "network/structure/search.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace patrec::structure {
namespace {

constexpr Index kRounds = 10;
constexpr Index kThoroughRounds = 3;
constexpr Index kComparisonsBetweenInterruptChecks = 4096;
/// Keeps every row possible under the network that fills its gaps.
constexpr double kFillingAlpha = 0.1;
/// About the most cells that heavy rows are spread over.
constexpr double kMaxCopiedCells = 1U << 23U;

/// Each distinct row once, or with gaps once for each unit of its weight, so that its draws vary as
/// those of as many rows would.
class Completion {
 public:
  explicit Completion(const TrainingTable& table) : table_(table) {
    merge_rows();
    const auto cells = table.total_weight() * static_cast<double>(table.n_variables());
    const double copies_per_weight = std::min(kMaxCopiedCells / cells, 1.0);
    for (Pattern& pattern : patterns_) {
      const double copies = length(observed(pattern.row)) == table.n_variables()
                                ? 1
                                : std::ceil(pattern.weight * copies_per_weight);
      pattern.first = length(weights_);
      pattern.copies = std::max<Index>(std::llround(copies), 1);
      weights_.insert(weights_.end(), pattern.copies, pattern.weight / static_cast<double>(pattern.copies));
    }
    cells_ = Matrix(length(weights_), table.n_variables());
  }

  /// The rows, with each gap drawn from the network's posterior given the rest of its row.
  DataView draw(const BayesianNetwork& network, std::uint64_t seed) {
    const Index n = table_.n_variables();
    parallel_blocks(length(patterns_), 16, 2000.0 * n, [&](Index begin, Index count, int /*worker*/) {
      Random seeds(seed, begin);
      for (Index p = begin; p < begin + count; ++p) {
        const Pattern& pattern = patterns_[p];
        const Evidence evidence = observed(pattern.row);
        double* row = cells_.row(pattern.first);
        if (length(evidence) == n) {
          for (Index j = 0; j < n; ++j) row[j] = table_.view().at(pattern.row, j);
          continue;
        }
        const NetworkCases drawn = network.sample_cases(pattern.copies, seeds.bits(), evidence);
        for (Index i = 0; i < drawn.states.size(); ++i)
          row[i] = table_.is_discrete(i % n) ? drawn.states[i] : drawn.values[i];
      }
    });
    return DataView(cells_).with_weights(weights_);
  }

 private:
  struct Pattern {
    Index row;
    double weight;
    Index first = 0;
    Index copies = 0;
  };

  double key(Index row, Index variable) const {
    if (table_.is_discrete(variable)) return table_.codes(variable)[row];
    return table_.is_observed(row, variable) ? table_.values(variable)[row] : -kInfinity;
  }

  bool precedes(Index first, Index second) const {
    for (Index j = 0; j < table_.n_variables(); ++j) {
      if (key(first, j) != key(second, j)) return key(first, j) < key(second, j);
    }
    return false;
  }

  void merge_rows() {
    std::vector<Index> order(table_.rows());
    std::iota(order.begin(), order.end(), 0);
    Index comparisons = 0;
    const auto is_before = [&](Index a, Index b) {
      if (++comparisons % kComparisonsBetweenInterruptChecks == 0) check_interrupt();
      return precedes(a, b);
    };
    std::sort(order.begin(), order.end(), is_before);
    for (const Index row : order) {
      if (patterns_.empty() || is_before(patterns_.back().row, row)) patterns_.push_back({row, 0});
      patterns_.back().weight += table_.weights().empty() ? 1 : table_.weights()[row];
    }
  }

  Evidence observed(Index row) const {
    Evidence evidence;
    for (Index j = 0; j < table_.n_variables(); ++j) {
      if (!table_.is_observed(row, j)) continue;
      evidence.push_back(table_.is_discrete(j) ? Finding{j, table_.codes(j)[row], {}}
                                               : Finding{j, 0, {}, table_.values(j)[row]});
    }
    return evidence;
  }

  const TrainingTable& table_;
  std::vector<Pattern> patterns_;
  Matrix cells_;
  Vector weights_;
};

}  // namespace

Parents search_with_gaps(const TrainingTable& table, const StructureSearchOptions& options,
                         Index memory_limit) {
  StructureSearchOptions greedy = options;
  greedy.patience = greedy.max_restarts = 0;
  Completion completion(table);
  Parents parents = spanning_tree(table, 0);
  BayesianNetwork network = table.fitted_network(parents, kFillingAlpha, Calibration::none, memory_limit);
  for (Index round = 0; round < kRounds; ++round) {
    report_progress("rounds", round, kRounds);
    const TrainingTable completed = table.with_rows(completion.draw(network, round));
    parents = tabu_search(completed, round < kRounds - kThoroughRounds ? greedy : options);
    network = completed.fitted_network(parents, kFillingAlpha, Calibration::none, memory_limit);
  }
  return parents;
}

}  // namespace patrec::structure
