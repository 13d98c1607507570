#include "density/gaussian/regularise.hpp"

#include <algorithm>
#include <cmath>

#include "density/gaussian/operations.hpp"
#include "kernels/cholesky.hpp"
#include "linalg/large.hpp"
#include "runtime/buffer.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

// A variance below this share of the column's variance over all rows is rounding error.
constexpr double kNegligibleVariance = 1e-20;
// The ridge is the same for every class, so that it favours none, within these shares of a class's
// own variance: classes that lie far apart must not be blurred.
constexpr double kLeastRidge = 1e-9;
constexpr double kGreatestRidge = 1e-3;
constexpr Index kNamesListed = 5;

bool contains(const std::vector<Index>& ascending, Index value) {
  return std::binary_search(ascending.begin(), ascending.end(), value);
}

std::optional<WhiteningFactor> factor_in_place(Matrix matrix) {
  const Index dims = matrix.rows();
  const Buffer<> scratch(kernels::inverse_root_scratch(dims));
  if (!kernels::cholesky().inverse_root(matrix.data(), dims, scratch.data(), check_interrupt)) {
    return std::nullopt;
  }
  double log_determinant = 0;
  for (Index j = 0; j < dims; ++j) log_determinant -= 2 * std::log(matrix(j, j));
  if (!std::isfinite(log_determinant)) return std::nullopt;
  return WhiteningFactor{std::move(matrix), log_determinant};
}

void require_representable(double variance, Index column) {
  if (!std::isnormal(variance)) {
    fail("the variance of column ", column, " is too ", variance < 1 ? "small" : "large",
         " for 64-bit floating point; rescale that column");
  }
}

bool floor_variance(double& variance, double scale, bool was_floored) {
  if (variance <= kNegligibleVariance * scale) {
    variance += kVarianceFloor * scale;
    return true;
  }
  if (!was_floored || variance > kVarianceFloor * scale) return false;
  variance = kVarianceFloor * scale;
  return true;
}

template <class Name>
std::string list_some(const std::vector<Index>& items, const Name& name) {
  std::string text;
  for (Index i = 0; i < std::min(length(items), kNamesListed); ++i)
    text += concat(i > 0 ? ", " : "", name(items[i]));
  return length(items) > kNamesListed ? concat(text, " and ", length(items) - kNamesListed, " more") : text;
}

}  // namespace

bool Repairs::is_singular(Index k) const { return contains(singular, k); }
bool Repairs::concern(Index k) const { return is_singular(k) || contains(floored, k) || lacks(k); }

std::optional<WhiteningFactor> whitening_factor(const double* covariance, Index dims,
                                                const std::vector<Index>& ignored) {
  if (ignored.empty()) return factor_in_place(linalg::copy_of(covariance, {dims, dims}));
  const std::vector<Index> used = other_columns(ignored, dims);
  std::optional<WhiteningFactor> factor = factor_in_place(submatrix(covariance, dims, used, used));
  if (!factor) return factor;
  Matrix whole = linalg::zeros({dims, dims});
  for (Index i = 0; i < length(used); ++i) {
    linalg::check_interrupt_at(i);
    for (Index j = 0; j <= i; ++j) whole(used[i], used[j]) = factor->inverse_root(i, j);
  }
  factor->inverse_root = std::move(whole);
  return factor;
}

// The inverse's diagonal holds the reciprocal of each column's variance given all the others.
bool has_collinear_column(const WhiteningFactor& factor, const double* covariance, double share) {
  const Index dims = factor.inverse_root.rows();
  Vector precision(dims);
  for (Index i = 0; i < dims; ++i) {
    linalg::check_interrupt_at(i);
    const double* row = factor.inverse_root.row(i);
    for (Index j = 0; j <= i; ++j) precision[j] += row[j] * row[j];
  }
  for (Index j = 0; j < dims; ++j) {
    if (!(precision[j] * covariance[j * (dims + 1)] * share < 1)) return true;
  }
  return false;
}

bool floor_variances(double* variances, Index step, const FitContext& context,
                     const std::vector<Index>& ignored, bool was_floored) {
  bool floored = false;
  for (Index j = 0; j < length(context.variance); ++j) {
    if (contains(ignored, j)) continue;
    double& variance = variances[j * step];
    if (floor_variance(variance, context.variance[j], was_floored)) floored = true;
    require_representable(variance, j);
  }
  return floored;
}

bool floor_spherical_variance(double& variance, const FitContext& context, bool was_floored) {
  double total = 0;
  Index varying = 0;
  for (Index j = 0; j < length(context.variance); ++j) {
    if (context.is_constant(j)) continue;
    total += context.variance[j];
    ++varying;
  }
  if (varying == 0) return false;
  const double typical = total / static_cast<double>(varying);
  const bool floored = floor_variance(variance, typical, was_floored);
  require(std::isnormal(variance),
          "the variance is beyond the range of 64-bit floating point; rescale the data");
  return floored;
}

void add_ridge(double* variances, Index step, const FitContext& context, const std::vector<Index>& ignored,
               double strength) {
  for (Index j = 0; j < length(context.variance); ++j) {
    if (contains(ignored, j)) continue;
    double& variance = variances[j * step];
    variance += strength * std::clamp(kVarianceFloor * context.variance[j], kLeastRidge * variance,
                                      kGreatestRidge * variance);
  }
}

WhiteningFactor factor_with_ridge(double* covariance, const FitContext& context,
                                  const std::vector<Index>& ignored, bool& was_singular) {
  const Index dims = length(context.variance);
  std::optional<WhiteningFactor> factor = whitening_factor(covariance, dims, ignored);
  was_singular = was_singular || !factor || has_collinear_column(*factor, covariance);
  if (!was_singular) return std::move(*factor);
  // The first ridge serves unless rounding has left the matrix far from positive semi-definite.
  for (const double strength : {1.0, 1e3, 1e6, 1e9}) {
    add_ridge(covariance, dims + 1, context, ignored, strength);
    factor = whitening_factor(covariance, dims, ignored);
    if (factor) return std::move(*factor);
  }
  fail("a covariance is beyond the range of 64-bit floating point; rescale the data");
}

std::vector<std::string> describe_repairs(const Repairs& repairs, const std::vector<Index>& ignored,
                                          const std::vector<std::string>& names) {
  const auto name = [&](Index k) { return names[k]; };
  std::vector<std::string> notes;
  if (!ignored.empty()) {
    notes.push_back(concat("ignored for being constant: ",
                           list_some(ignored, [](Index j) { return concat("column ", j); })));
  }
  if (!repairs.floored.empty()) {
    notes.push_back(concat("a column does not vary within ", list_some(repairs.floored, name),
                           "; its variance there was raised to ", kVarianceFloor, " of that over all rows"));
  }
  std::vector<Index> raised;
  for (Index k = 0; k < length(repairs.lacked); ++k) {
    if (repairs.lacks(k)) raised.push_back(k);
  }
  if (!raised.empty()) {
    notes.push_back(concat("a variance within ", list_some(raised, name),
                           " was raised to that of rounding, a twelfth of the square of its column's step"));
  }
  if (!repairs.singular.empty()) {
    notes.push_back(
        concat("the covariance of ", list_some(repairs.singular, name),
               " is singular (collinear columns, or too few rows) and was regularised with a small "
               "ridge; shrinkage or a simpler covariance type may generalise better"));
  }
  return notes;
}

}  // namespace patrec
