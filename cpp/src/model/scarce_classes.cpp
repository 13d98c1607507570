// Whether a class has too few rows for its covariances, and what the others can lend it.

#include <algorithm>
#include <string_view>

#include "model/constant.hpp"
#include "model/pack.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

// Copies span no new direction, but a great many show that a class does not vary in one.
constexpr Index kCopiesForOneRow = 32;
constexpr double kNegligibleWeight = 1e-5;

std::vector<RowCensus> count_rows(const DataView& x, Span<const std::int32_t> codes, Index n_classes,
                                  Index ample) {
  std::vector<RowCensus> censuses(n_classes, {ample});
  Vector cells(x.cols());
  Vector heaviest(n_classes);
  for (Index r = 0; x.is_weighted() && r < x.rows(); ++r)
    heaviest[codes[r]] = std::max(heaviest[codes[r]], x.weight(r));
  const auto counts = [&, is_weighted = x.is_weighted()](Index r) {
    return !is_weighted || x.weight(r) >= kNegligibleWeight * heaviest[codes[r]];
  };
  Index r = 0;
  for (Index open = n_classes; open > 0 && r < x.rows(); ++r) {
    RowCensus& own = censuses[codes[r]];
    if (!counts(r) || ++own.rows > kCopiesForOneRow * ample || length(own.hashes) >= ample) continue;
    check_interrupt();
    pack_rows(x.slice(r, 1), nullptr, cells.data(), x.cols(), Missing::allow);
    const std::string_view bytes(reinterpret_cast<const char*>(cells.data()), cells.size() * sizeof(double));
    own.add(std::hash<std::string_view>()(bytes));
    open -= length(own.hashes) == ample ? 1 : 0;
  }
  for (const Index rows = x.rows(); r < rows; ++r) censuses[codes[r]].rows += counts(r) ? 1 : 0;
  return censuses;
}

// A column that seldom leaves one value, as a pixel at the rim, may do so far more in a new row. So none
// counts as filling less of its range than the columns do on average, or than if it left in every row.
void widen_rare_columns(FitContext& context) {
  Vector filled(context.grids.size());
  double total = 0;
  double count = 0;
  for (Index j = 0; j < length(filled); ++j) {
    const Grid& grid = context.grids[j];
    if (grid.step == 0) continue;
    total += filled[j] = context.variance[j] / (grid.high - grid.low) / (grid.high - grid.low);
    ++count;
  }
  for (Index j = 0; j < length(filled); ++j) {
    if (!(filled[j] > 0)) continue;
    const Grid& grid = context.grids[j];
    const double from_end = std::min(context.mean[j] - grid.low, grid.high - context.mean[j]);
    const double rarity = 1 + context.variance[j] / (from_end * from_end);
    context.lent_variance[j] *= std::clamp(total / count / filled[j], 1.0, rarity);
  }
}

}  // namespace

void RowCensus::add(std::size_t hash) {
  const auto place = std::lower_bound(hashes.begin(), hashes.end(), hash);
  if (length(hashes) < ample && (place == hashes.end() || *place != hash)) hashes.insert(place, hash);
}

double RowCensus::different_rows() const {
  return static_cast<double>(length(hashes) >= ample ? rows
                                                     : std::max(length(hashes), rows / kCopiesForOneRow));
}

void FitContext::merge_class_rows(const FitContext& other) {
  if (class_rows.size() != other.class_rows.size()) class_rows.clear();
  if (censuses.size() != other.censuses.size() || class_rows.empty()) censuses.clear();
  for (Index c = 0; c < length(class_rows); ++c) class_rows[c] += other.class_rows[c];
  for (Index c = 0; c < length(censuses); ++c) {
    RowCensus both = other.censuses[c];
    both.ample = censuses[c].ample;
    both.rows += censuses[c].rows;
    for (const std::size_t hash : censuses[c].hashes) both.add(hash);
    class_rows[c] = both.different_rows();
    censuses[c] = std::move(both);
  }
}

void FitContext::count_classes(const DataView& x, Span<const std::int32_t> codes, Index n_classes,
                               Index covariances) {
  censuses = count_rows(x, codes, n_classes, 3 * covariances * x.cols());
  for (const RowCensus& census : censuses) class_rows.push_back(census.different_rows());
  if (!is_measured()) return;
  std::vector<std::vector<Index>> rows(n_classes);
  for (Index r = 0; r < x.rows(); ++r) rows[codes[r]].push_back(r);
  classes.resize(n_classes);
  for (Index c = 0; c < n_classes; ++c) {
    if (rows[c].empty()) continue;
    classes[c] = describe(x.select_rows(std::move(rows[c])), Missing::allow);
    classes[c].keep_only_moments();
  }
}

void FitContext::keep_only_moments() {
  minimum = maximum = mean;
  grids.clear();
}

void FitContext::lend_if_scarce(Index covariances, Index widest) {
  double dims = 0;
  for (Index j = 0; j < length(mean); ++j) dims += is_constant_but_for_rounding(*this, j) ? 0 : 1;
  if (widest > 0) dims = std::min(dims, static_cast<double>(widest));
  // With d + 2 rows a new row's expected distance is still infinite, and a fold has fewer than the fit. The
  // cap leaves a textbook's four points in a plane alone.
  const double too_few = static_cast<double>(covariances) * std::min(1.125 * dims + 2, 1.25 * dims);
  const auto is_scarce = [&](double rows) { return rows > 0 && rows <= too_few; };
  if (!is_measured() || classes.size() != class_rows.size() ||
      std::none_of(class_rows.begin(), class_rows.end(), is_scarce))
    return;
  lent_variance.resize(mean.size());
  for (Index j = 0; j < length(mean); ++j) {
    double squares = 0;
    double freedom = 0;
    for (Index c = 0; c < length(classes); ++c) {
      if (!classes[c].is_measured() || !(classes[c].observed_weight[j] > 0)) continue;
      // No class counts for more than ample rows, or the largest would speak for all.
      const double rows =
          std::min(class_rows[c], 3 * dims) * (classes[c].observed_weight[j] / classes[c].total_weight);
      squares += rows * classes[c].variance[j];
      freedom += std::max(rows - 1, 0.0);
    }
    // Fewer rows than this show no variance, and half the table's makes up for them.
    constexpr double kLeastFreedom = 4;
    const double lacking = std::max(kLeastFreedom - freedom, 0.0);
    lent_variance[j] = (squares + lacking * variance[j] / 2) / (freedom + lacking);
  }
  widen_rare_columns(*this);
}

}  // namespace patrec
