#include "decision/held_out/relevance.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/parallel.hpp"

namespace patrec::held_out {
namespace {

constexpr Index kQuantileBins = 6;
constexpr Index kMostCategoryBins = 64;
// Columns may tell together what none tells alone.
constexpr double kEqualPart = 0.15;

/// The G statistic of a table of counts, beyond what chance gives.
double dependence_in(const Matrix& counts) {
  Vector by_row(counts.rows());
  Vector by_col(counts.cols());
  for (Index at = 0; at < counts.size(); ++at) {
    by_row[at / counts.cols()] += counts[at];
    by_col[at % counts.cols()] += counts[at];
  }
  const double total = std::accumulate(by_row.begin(), by_row.end(), 0.0);
  double statistic = 0;
  for (Index at = 0; at < counts.size(); ++at) {
    if (counts[at] > 0)
      statistic += 2 * counts[at] *
                   std::log(counts[at] * total / (by_row[at / counts.cols()] * by_col[at % counts.cols()]));
  }
  const auto freedom = [](const Vector& sums) {
    return static_cast<double>(std::count_if(sums.begin(), sums.end(), [](double sum) { return sum > 0; }) -
                               1);
  };
  return total > 0 ? std::max(statistic - freedom(by_row) * freedom(by_col), 0.0) : 0;
}

}  // namespace

Vector column_shares(const Trials& trials, const std::vector<Index>& category_counts) {
  const Matrix& cells = trials.sample.dense;
  const std::vector<std::int32_t>& classes = trials.sample.classes;
  const Index n_classes = *std::max_element(classes.begin(), classes.end()) + 1;
  Vector shares(cells.cols());
  parallel_for(cells.cols(), 100.0 * static_cast<double>(cells.size()), [&](Index col, int) {
    std::vector<std::pair<double, std::int32_t>> values;
    for (const Index row : trials.rows) {
      if (!std::isnan(cells(row, col))) values.emplace_back(cells(row, col), classes[row]);
    }
    std::sort(values.begin(), values.end());
    const bool has_categories = !category_counts.empty() && category_counts[col] > 0;
    const Index bins = has_categories ? kMostCategoryBins : kQuantileBins;
    Matrix counts(bins, n_classes);
    for (Index i = 0, bin = 0; i < length(values); ++i) {
      if (i > 0 && values[i].first != values[i - 1].first) bin = i * bins / length(values);
      ++counts(bin, values[i].second);
    }
    shares[col] = dependence_in(counts);
  });
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  const double equal = 1 / static_cast<double>(shares.size());
  for (double& share : shares)
    share = total > 0 ? kEqualPart * equal + (1 - kEqualPart) * share / total : equal;
  return shares;
}

}  // namespace patrec::held_out
