#include "density/parzen/bandwidth/search.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "density/parzen/bandwidth/leave_one_out.hpp"
#include "density/parzen/bandwidth/spread.hpp"
#include "density/parzen/bandwidth/widths.hpp"
#include "linalg/linalg.hpp"

namespace patrec {
namespace {

/// The rows that are left out have helped to make the covariance, which flatters it unless they are many.
constexpr Index kRowsForEachSlantedColumn = 20;
constexpr Index kMostSlantedColumns = 64;
/// A slant is tried if it narrows the window, at equal widths, by this log factor for each column.
constexpr double kLeastLogNarrowing = 0.05;
constexpr Index kMostLevels = 64;

Index count_rows(Span<const DistinctRows> classes) {
  Index rows = 0;
  for (const DistinctRows& data : classes) rows += data.size();
  return rows;
}

std::optional<Matrix> slanted_shape(const Spread& spread, const Vector& units, const Vector& least) {
  const Index cols = length(units);
  Matrix covariance = spread.covariance();
  Matrix correlation(cols, cols);
  for (Index i = 0; i < cols; ++i) {
    // The small excess keeps collinear columns apart.
    covariance(i, i) = std::isnormal(covariance(i, i))
                           ? (1 + 1e-8) * covariance(i, i) + least[i] * least[i] / 3
                           : units[i] * units[i];
    for (Index j = 0; j <= i; ++j) {
      const bool is_ignored = units[i] == 0 || units[j] == 0;
      if (is_ignored) covariance(i, j) = covariance(j, i) = 0;
      correlation(i, j) = i == j ? 1
                          : is_ignored
                              ? 0
                              : covariance(i, j) / std::sqrt(covariance(i, i)) / std::sqrt(covariance(j, j));
    }
  }
  if (!linalg::cholesky(correlation.data(), cols)) return {};
  double log_narrowing = 0;
  for (Index j = 0; j < cols; ++j) log_narrowing -= std::log(correlation(j, j));
  if (log_narrowing < kLeastLogNarrowing * static_cast<double>(count_positive(units))) return {};
  return covariance;
}

/// Whether rows are equal by chance, as on rating scales, and not copies: each column has few values, and the
/// rows fill the cells that those make several times over.
bool are_equal_by_chance(Span<const DistinctRows> classes) {
  double total = 0;
  double observations = 0;
  for (const DistinctRows& data : classes) {
    total += data.total_weight();
    observations += data.effective_size();
  }
  const double most_cells = std::min(observations / 4, 10 * static_cast<double>(count_rows(classes)));
  double cells = 1;
  for (Index j = 0; j < classes[0].rows.cols(); ++j) {
    std::map<double, double> shares;
    for (const DistinctRows& data : classes) {
      for (Index i = 0; i < data.size(); ++i) {
        shares[data.rows(i, j)] += data.weights[i] / total;
        if (length(shares) > kMostLevels) return false;
      }
    }
    double chance_of_a_tie = 0;
    for (const auto& [value, share] : shares) chance_of_a_tie += share * share;
    cells /= chance_of_a_tie;
    if (cells > most_cells) return false;
  }
  return true;
}

}  // namespace

std::vector<Bandwidth> window_shapes(Span<const DistinctRows> classes, const Vector& deviations,
                                     const Vector& least, bool may_slant) {
  const Index dimensions = count_positive(deviations);
  if (dimensions <= 1) return {deviations};
  const Spread spread(classes);
  Vector usual = deviations;
  Vector robust = deviations;
  for (Index j = 0; j < length(deviations); ++j) {
    if (deviations[j] == 0) continue;
    usual[j] = std::max(deviations[j], least[j]);
    // One wild value, such as a code for a gap, makes a deviation so large that its column no longer counts.
    const double central = std::max(spread.central_deviation(j), least[j]);
    robust[j] = std::isnormal(central) && 2 * central < usual[j] ? central : usual[j];
  }
  std::vector<Bandwidth> shapes{robust};
  if (robust != usual) shapes.emplace_back(usual);
  if (may_slant && length(deviations) <= kMostSlantedColumns &&
      count_rows(classes) - classes.size() >= kRowsForEachSlantedColumn * dimensions) {
    if (auto covariance = slanted_shape(spread, robust, least)) shapes.emplace_back(std::move(*covariance));
  }
  return shapes;
}

std::optional<Bandwidth> best_bandwidth(const KernelDensityOptions& options, Span<const DistinctRows> classes,
                                        const std::vector<Bandwidth>& shapes, const Vector& least,
                                        Index most_queries) {
  // If equal rows count for each other, a likelihood has a bound only where every width has; posteriors
  // always do.
  const bool is_bounded =
      count_positive(least) > 0 && count_positive(least) >= count_positive(column_widths(shapes[0]));
  const bool keeps_equal_rows = (classes.size() > 1 || is_bounded) && are_equal_by_chance(classes);
  std::optional<Bandwidth> chosen;
  LeaveOneOut::Choice best{};
  for (const Bandwidth& shape : shapes) {
    const Window window(options, shape, classes[0].medians());
    Vector least_radii = shortfalls(window, least);
    for (double& radius : least_radii) radius *= window.radius();
    const LeaveOneOut leave_one_out(classes, window, keeps_equal_rows, least_radii, most_queries);
    if (!leave_one_out.is_possible()) break;
    LeaveOneOut::Choice choice = leave_one_out.search();
    if (chosen && !leave_one_out.is_clearly_better(choice, best)) continue;
    chosen = stretched(shape, choice.radius / window.radius());
    best = std::move(choice);
  }
  return chosen;
}

}  // namespace patrec
