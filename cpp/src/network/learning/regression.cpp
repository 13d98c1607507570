#include "network/learning/regression.hpp"

#include <algorithm>
#include <cmath>

#include "density/gaussian/regularise.hpp"
#include "runtime/constants.hpp"

namespace patrec::network {
namespace {

/// Less than this share of a variable's scatter is the rounding error of sums of squares.
constexpr double kExactShare = 1e-13;

/// A view of one moment cell.
struct Scatterings {
  const double* cell;
  Index dims;

  double weight() const { return cell[0]; }
  double mean(Index i) const { return cell[1 + i]; }
  const double* scatter() const { return cell + 1 + dims; }
  double scatter(Index i, Index j) const { return scatter()[i * dims + j]; }
  bool is_constant(Index i) const {
    const double rounding = 4 * kEpsilon * mean(i);
    return !(scatter(i, i) > weight() * rounding * rounding);
  }
  /// The mean of what the slopes leave of the last variable.
  double intercept(const double* slopes) const {
    double rest = mean(dims - 1);
    for (Index i = 0; i + 1 < dims; ++i) rest -= slopes[i] * mean(i);
    return rest;
  }
};

/// Writes the slopes, and returns the scatter that they leave. The matrices are tiny and may be singular, so
/// this eliminates by hand.
double solve_slopes(const Scatterings& rows, double* slopes, Vector& work) {
  const Index d = rows.dims;
  work.assign(rows.scatter(), rows.scatter() + d * d);
  for (Index k = 0; k + 1 < d; ++k) {
    double& pivot = work[k * d + k];
    if (rows.is_constant(k) || !(pivot > kExactShare * rows.scatter(k, k))) pivot = kInfinity;
    for (Index i = k + 1; i < d; ++i) {
      const double factor = work[k * d + i] / pivot;
      for (Index j = i; j < d; ++j) work[i * d + j] -= factor * work[k * d + j];
    }
  }
  for (Index k = d - 2; k >= 0; --k) {
    double rest = work[k * d + d - 1];
    for (Index j = k + 1; j + 1 < d; ++j) rest -= work[k * d + j] * slopes[j];
    slopes[k] = rest / work[k * d + k];
  }
  return work.back();
}

/// `fallback` is the row for too few points. Returns the scatter that the slopes leave.
double fit_regression(const Scatterings& rows, const double* fallback, double scale, double* row,
                      Vector& work) {
  const Index last = rows.dims - 1;
  const double least = kExactShare * std::max(rows.scatter(last, last), rows.weight() * scale);
  const double residual = solve_slopes(rows, row, work);
  const bool is_exact = rows.is_constant(last) || !(residual > least);
  if (is_exact && rows.weight() < static_cast<double>(rows.dims + 1)) {
    std::copy_n(fallback, last + Regression::kExtra, row);
  } else {
    row[last + 1] =
        rows.is_constant(last) ? kVarianceFloor * scale : std::max(residual, least) / rows.weight();
  }
  if (rows.weight() > 0) row[last] = rows.intercept(row);
  return is_exact ? 0 : residual;
}

}  // namespace

Vector fit_regressions(Span<const double> cells, Index dims, double scale, Ties ties) {
  const Index size = moment_cell_size(dims);
  const Index width = dims - 1 + Regression::kExtra;
  const Index count = cells.size() / size;
  Vector merged(count > 1 ? size : 0);
  for (Index k = 0; k < count && count > 1; ++k) merge_moment_cell(merged.data(), &cells[k * size], 1, dims);
  const Scatterings all{count > 1 ? merged.data() : cells.data(), dims};
  if (!(scale > 0)) scale = all.is_constant(dims - 1) ? 1 : all.scatter(dims - 1, dims - 1) / all.weight();

  // Two more rows hold the fit of all together, and what that falls back on.
  Vector table((count + 2) * width);
  Vector work;
  table.back() = scale;
  double* pooled = &table[count > 1 ? count * width : 0];
  fit_regression(all, &table[(count + 1) * width], scale, pooled, work);
  double residuals = 0;
  for (Index k = 0; k < count && count > 1; ++k)
    residuals += fit_regression({&cells[k * size], dims}, pooled, scale, &table[k * width], work);
  for (Index k = 0; k < count && residuals > 0; ++k) {
    const double usual = residuals / all.weight();
    const double rows = std::max(cells[k * size] - static_cast<double>(dims - 1), 1.0);
    double& variance = table[(k + 1) * width - 1];
    if (variance < usual / (rows * rows) || Scatterings{&cells[k * size], dims}.is_constant(dims - 1))
      variance = std::max(variance, usual / (ties == Ties::widened ? rows : rows * rows));
  }
  table.resize(count * width);
  return table;
}

double regression_log_likelihood(Span<const double> cells, Index dims, const Vector& table) {
  const Index last = dims - 1;
  const double* row = table.data();
  double sum = 0;
  for (Index start = 0; start < cells.size();
       start += moment_cell_size(dims), row += last + Regression::kExtra) {
    const Scatterings rows{&cells[start], dims};
    if (!(rows.weight() > 0)) continue;
    double squares = rows.scatter(last, last);
    for (Index i = 0; i < last; ++i) {
      double spread = -2 * rows.scatter(i, last);
      for (Index j = 0; j < last; ++j) spread += row[j] * rows.scatter(i, j);
      squares += row[i] * spread;
    }
    const double bias = rows.intercept(row) - row[last];
    squares = std::max(squares, kExactShare * rows.scatter(last, last)) + rows.weight() * bias * bias;
    sum -= 0.5 * (rows.weight() * (kLogTwoPi + std::log(row[last + 1])) + squares / row[last + 1]);
  }
  return sum;
}

}  // namespace patrec::network
