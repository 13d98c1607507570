#include "density/gaussian/shrinkage.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/large.hpp"
#include "linalg/linalg.hpp"
#include "model/pack.hpp"
#include "patrec/gaussian.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

double square(double value) { return value * value; }

// The mean of the variances, in units of the scales.
double level_of(const Vector& variances, Span<const double> scales) {
  double total = 0;
  double count = 0;
  for (Index j = 0; j < scales.size(); ++j) {
    if (!(scales[j] > 0)) continue;
    total += variances[j] / scales[j] / scales[j];
    ++count;
  }
  return count > 0 ? total / count : 0;
}

// Weighted sums over rows, where z is a row's offset from the mean in units of the scales, and zero
// in its gaps.
struct FourthPowers {
  double whole = 0;     ///< of the squared norm of z z'
  double diagonal = 0;  ///< of that of its diagonal
  double gaps = 0;      ///< of the share of the columns that are gaps
};

// Returns the weight of the gaps.
double zero_gaps(const DataView& rows, double* tile) {
  double weight = 0;
  for (Index j = 0; j < rows.cols(); ++j, tile += kTileRows) {
    for (Index r = 0; r < rows.rows(); ++r) {
      if (!std::isnan(tile[r])) continue;
      tile[r] = 0;
      weight += rows.weight(r);
    }
  }
  return weight;
}

FourthPowers sum_fourth_powers(const DataView& rows, const double* mean, const Vector& inverse_scales) {
  const Index dims = rows.cols();
  WorkerScratch<> scratch(dims * kTileRows);
  const auto add = [&](FourthPowers& total, Index begin, Index count, int worker) {
    double* tile = scratch[worker];
    const DataView block = rows.slice(begin, count);
    if (pack_tile(block, mean, tile, Missing::allow))
      total.gaps += zero_gaps(block, tile) / static_cast<double>(dims);
    double squares[kTileRows] = {};
    double fourths[kTileRows] = {};
    for (Index j = 0; j < dims; ++j) {
      for (Index r = 0; r < kTileRows; ++r) {
        const double z2 = square(tile[j * kTileRows + r] * inverse_scales[j]);
        squares[r] += z2;
        fourths[r] += z2 * z2;
      }
    }
    for (Index r = 0; r < count; ++r) {
      total.whole += block.weight(r) * square(squares[r]);
      total.diagonal += block.weight(r) * fourths[r];
    }
  };
  return parallel_reduce(
      rows.rows(), kTileRows, 6.0 * static_cast<double>(dims), sizeof(FourthPowers),
      [] { return FourthPowers{}; }, add,
      [](FourthPowers& into, const FourthPowers& from) {
        into = {into.whole + from.whole, into.diagonal + from.diagonal, into.gaps + from.gaps};
      });
}

// The squared norm of full covariance k, in units of the scales.
double squared_covariance_norm(const GaussianParameters& parameters, Index k, const DataView& rows,
                               const Vector& inverse_scales) {
  const Index dims = parameters.dims();
  if (!parameters.has_matrices()) {
    // The rows' products with each other have the norm of the columns'.
    Matrix root = scatter_root(rows, {}, parameters.means.row(k));
    const double unit = 1 / std::sqrt(rows.total_weight());
    for (Index r = 0; r < root.rows(); ++r) {
      for (Index j = 0; j < dims; ++j) root(r, j) *= unit * inverse_scales[j];
    }
    const Matrix gram = linalg::multiply(root, root, linalg::Transpose::second);
    return std::inner_product(gram.begin(), gram.end(), gram.begin(), 0.0);
  }
  const double* covariance = parameters.covariance(k);
  double norm = 0;
  for (Index i = 0; i < dims; ++i) {
    linalg::check_interrupt_at(i);
    for (Index j = 0; j <= i; ++j) {
      norm += (j < i ? 2 : 1) * square(covariance[i * dims + j] * inverse_scales[i] * inverse_scales[j]);
    }
  }
  return norm;
}

}  // namespace

Shrinkage Shrinkage::automatic() {
  Shrinkage shrinkage;
  shrinkage.is_automatic = true;
  return shrinkage;
}

void Shrinkage::validate() const {
  require(!(is_automatic && amount), "shrinkage is either automatic or a fixed amount, not both");
  if (amount)
    require(*amount >= 0 && *amount <= 1, "shrinkage must be from 0 to 1, or 'auto'; got ", *amount);
}

State Shrinkage::state() const { return is_automatic ? State("auto") : State(amount); }

Shrinkage Shrinkage::from_state(const State& entry) {
  if (entry.type() != State::Type::text) return entry.real();
  if (entry.text() != "auto") entry.reject("a number from 0 to 1, or 'auto'");
  return automatic();
}

Vector shrinkage_target(const Vector& variances, Span<const double> scales, const FitContext& context) {
  double level = level_of(variances, scales);
  if (level == 0) level = level_of(context.variance, scales);
  Vector target(variances.size());
  for (Index j = 0; j < scales.size(); ++j) target[j] = level * scales[j] * scales[j];
  return target;
}

void shrink(GaussianParameters& parameters, Index k, double amount, const Vector& target) {
  if (amount == 0 || parameters.type == CovarianceType::spherical) return;
  const Index dims = parameters.dims();
  const Index step = parameters.has_matrices() ? dims + 1 : 1;
  double* covariance = parameters.covariances.row(k);
  linalg::check_interrupt_before(dims * step);
  for (Index i = 0; i <= (dims - 1) * step; ++i) covariance[i] *= 1 - amount;
  for (Index j = 0; j < dims; ++j) covariance[j * step] += amount * target[j];
}

Vector column_ranges(const FitContext& context) {
  // Beyond this a column's range is the way from one class to another, and no scale for a class.
  constexpr double kMostClassRanges = 10;
  Vector ranges(context.mean.size());
  for (Index j = 0; j < length(ranges); ++j) {
    ranges[j] = context.is_constant(j) ? 0 : context.range(j);
    const double widest = context.class_range.empty() ? 0 : context.class_range[j];
    if (widest > 0 && ranges[j] > kMostClassRanges * widest) ranges[j] = 2 * widest;
  }
  return ranges;
}

double ledoit_wolf_amount(CovarianceType type, const GaussianParameters& parameters, Index k,
                          const DataView& rows, Span<const double> scales) {
  if (type == CovarianceType::spherical) return 0;
  const bool is_full = type == CovarianceType::full;
  const Index dims = parameters.dims();
  const Vector variances = parameters.variances(k);
  const double level = level_of(variances, scales);
  Vector inverse_scales(dims);
  for (Index j = 0; j < dims; ++j) inverse_scales[j] = scales[j] > 0 ? 1 / scales[j] : 0;
  double diagonal_norm = 0;  // squared, as are the two below
  double distance = 0;       // from S to the target
  for (Index j = 0; j < dims; ++j) {
    if (inverse_scales[j] == 0) continue;
    const double variance = variances[j] * inverse_scales[j] * inverse_scales[j];
    diagonal_norm += square(variance);
    distance += square(variance - level);
  }
  const double norm = is_full ? squared_covariance_norm(parameters, k, rows, inverse_scales) : diagonal_norm;
  distance += norm - diagonal_norm;
  if (!(distance > 0)) return 0;
  const double weight = rows.total_weight();
  const FourthPowers sums = sum_fourth_powers(rows, parameters.means.row(k), inverse_scales);
  // The shares of the rows that observe a column, and an entry of S.
  const double seen = 1 - sums.gaps / weight;
  const double entry_seen = is_full ? seen * seen : seen;
  if (!(seen > 0)) return 1;
  const double fourths =
      (is_full ? sums.whole : sums.diagonal) / entry_seen + sums.diagonal * (1 / seen - 1 / entry_seen);
  const double sampling_error = (fourths / weight - norm) / (weight * entry_seen);
  return std::clamp(sampling_error / distance, 0.0, 1.0);
}

}  // namespace patrec
