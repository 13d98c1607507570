#include "density/gaussian/low_rank.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "density/gaussian/operations.hpp"
#include "kernels/gaussian.hpp"
#include "linalg/large.hpp"
#include "linalg/linalg.hpp"
#include "linalg/views.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

using linalg::as_array;
using linalg::multiply;
using linalg::Transpose;
using Spread = LowRankGaussians::Spread;

// With fewer columns the whole matrix is quick too, and it is the better at gaps.
constexpr Index kLeastColumns = 100;

// The rows whose outer products add up to the covariance off its diagonal.
Matrix loadings_of(const Spread& spread) {
  Matrix loadings = linalg::zeros(spread.deviations.shape());
  parallel_blocks(loadings.rows(), 1, 4 * static_cast<double>(loadings.cols()), [&](Index i, Index, int) {
    as_array(loadings).row(i) = as_array(spread.deviations).row(i) * std::sqrt(spread.shares[i]);
  });
  return loadings;
}

Vector unexplained_variances(Vector variances, const Spread& spread) {
  for (Index i = 0; i < spread.deviations.rows(); ++i) {
    as_array(variances) -= spread.shares[i] * as_array(spread.deviations).row(i).square();
  }
  return variances;
}

Vector logarithms_of(Vector values) {
  as_array(values) = as_array(values).log();
  return values;
}

Matrix inverse_of_lower(const Matrix& lower) {
  Matrix inverse = linalg::zeros(lower.shape());
  linalg::invert_lower(lower.data(), lower.rows(), inverse.data());
  return inverse;
}

void subtract(Matrix& from, const Matrix& amounts) { as_array(from) -= as_array(amounts); }

// A row that is too far away to have any density keeps the weights alone.
void make_posterior(double* log_densities, const Vector& log_weights) {
  double* end = log_densities + log_weights.size();
  const bool is_lost = *std::max_element(log_densities, end) == -kInfinity;
  std::transform(log_densities, end, log_weights.begin(), log_densities,
                 [&](double density, double weight) { return is_lost ? weight : density + weight; });
  const double top = *std::max_element(log_densities, end);
  std::transform(log_densities, end, log_densities, [&](double joint) { return std::exp(joint - top); });
  const double total = std::accumulate(log_densities, end, 0.0);
  std::transform(log_densities, end, log_densities, [&](double share) { return share / total; });
}

}  // namespace

bool LowRankGaussians::suits(Index n_rows, Index cols) { return cols >= std::max(2 * n_rows, kLeastColumns); }

bool LowRankGaussians::suits(const Moments& moments, Index n_rows) {
  Index varying = 0;
  for (Index j = 0; j < moments.dims(); ++j) {
    Index k = 0;
    while (k < moments.count() && moments.scatter(k, j) == 0) ++k;
    if (k < moments.count()) ++varying;
  }
  return !moments.has_gaps() && (varying == 0 || varying >= n_rows);
}

LowRankGaussians::LowRankGaussians(GaussianParameters diagonal, Spread spread)
    : diagonal_(std::move(diagonal)),
      spread_(std::move(spread)),
      unexplained_(unexplained_variances(diagonal_.variances(0), spread_)),
      log_unexplained_(logarithms_of(unexplained_)),
      factor_(factor_without({})),
      projection_(projection()) {}

std::optional<LowRankGaussians::Projection> LowRankGaussians::projection() const {
  constexpr double kMostCancelled = 1e6;
  if (!(as_array(factor_.loadings).square().sum() < kMostCancelled)) return std::nullopt;
  Matrix axes = multiply(factor_.inverse_root, factor_.loadings);
  factor_.scale(axes);
  const Vector centre(diagonal_.means.row(0), diagonal_.means.row(1));
  const Matrix means = centred(diagonal_.means, centre.data());
  return Projection{LinearMap(axes, centre), means, multiply(means, axes, Transpose::second)};
}

LowRankGaussians LowRankGaussians::regularised(GaussianParameters& diagonal, Spread spread,
                                               const FitContext& context, Repairs& repairs) {
  for (const Index j : constant_columns(context)) {
    for (Index i = 0; i < spread.deviations.rows(); ++i) spread.deviations(i, j) = 0;
  }
  Vector variances = diagonal.variances(0);
  if (floor_variances(variances.data(), 1, context, diagonal.ignored)) repairs.floored = {0};
  const Vector unexplained = unexplained_variances(variances, spread);
  const std::vector<Index> used = other_columns(diagonal.ignored, diagonal.dims());
  const auto is_collinear = [&](Index j) { return unexplained[j] <= kCollinearShare * variances[j]; };
  if (std::any_of(used.begin(), used.end(), is_collinear)) {
    add_ridge(variances.data(), 1, context, diagonal.ignored);
    repairs.singular = {0};
  }
  for (Index k = 0; k < diagonal.count(); ++k)
    std::copy(variances.begin(), variances.end(), diagonal.covariances.row(k));
  return {diagonal, std::move(spread)};
}

LowRankGaussians::Factor LowRankGaussians::factor_without(const std::vector<Index>& gaps) const {
  Factor factor{Vector(diagonal_.dims()), loadings_of(spread_), {}, {}};
  as_array(factor.scales) = as_array(unexplained_).rsqrt();
  Vector volumes = log_unexplained_;
  for (const std::vector<Index>* left_out : {&diagonal_.ignored, &gaps}) {
    for (const Index j : *left_out) {
      factor.scales[j] = 0;
      volumes[j] = -kLogTwoPi;
    }
  }
  factor.log_normaliser = -(as_array(volumes) + kLogTwoPi).sum() / 2;
  factor.scale(factor.loadings);
  Matrix root = multiply(factor.loadings, factor.loadings, Transpose::second);
  for (Index i = 0; i < root.rows(); ++i) root(i, i) += 1;
  require(std::isfinite(factor.log_normaliser) && linalg::cholesky(root.data(), root.rows()),
          "the covariance must be positive definite");
  factor.inverse_root = inverse_of_lower(root);
  for (Index i = 0; i < root.rows(); ++i) {
    factor.log_normaliser -= std::log(root(i, i));
    root(i, i) += 1;
  }
  factor.inverse_shift = inverse_of_lower(root);
  return factor;
}

void LowRankGaussians::Factor::scale(Matrix& rows) const {
  parallel_blocks(rows.rows(), 1, 4 * static_cast<double>(scales.size()), [&](Index r, Index, int) {
    double* row = rows.row(r);
    for (Index j = 0; j < length(scales); ++j) row[j] = scales[j] == 0 ? 0 : row[j] * scales[j];
  });
}

void LowRankGaussians::Factor::deflate(Matrix& rows, const Matrix& first, const Matrix& second) const {
  const Matrix along = multiply(multiply(rows, loadings, Transpose::second), first, Transpose::second);
  subtract(rows, multiply(multiply(along, second), loadings));
}

Matrix LowRankGaussians::Factor::whiten(Matrix rows) const {
  scale(rows);
  deflate(rows, inverse_root, inverse_shift);
  return rows;
}

Matrix LowRankGaussians::whiten_transposed(Matrix rows) const {
  factor_.deflate(rows, factor_.inverse_shift, factor_.inverse_root);
  factor_.scale(rows);
  return rows;
}

LowRankGaussians LowRankGaussians::on_principal_axes() const {
  const Vector& shares = spread_.shares;
  // Only equal shares leave the scatter as it is, and only those go with a partial_fit. They may be zero.
  const bool are_equal = std::equal(shares.begin() + 1, shares.end(), shares.begin());
  const Matrix rows = are_equal ? spread_.deviations : loadings_of(spread_);
  Matrix scaled = rows;
  factor_.scale(scaled);
  const Matrix products = multiply(scaled, scaled, Transpose::second);
  const Matrix turn = linalg::symmetric_eigen(products.data(), products.rows()).vectors;
  return {diagonal_, {multiply(turn, rows), are_equal ? shares : Vector(shares.size(), 1.0), true}};
}

Matrix LowRankGaussians::covariance() const {
  require_room_for_covariances(1, diagonal_.dims());
  const Matrix loadings = loadings_of(spread_);
  Matrix matrix = multiply(loadings, loadings, Transpose::first);
  const Vector variances = diagonal_.variances(0);
  for (Index j = 0; j < matrix.rows(); ++j) matrix(j, j) = variances[j];
  return matrix;
}

double LowRankGaussians::row_cost() const {
  return 4 * static_cast<double>(spread_.deviations.size() + diagonal_.means.size());
}

Index LowRankGaussians::scratch_size() const {
  return (diagonal_.dims() + spread_.deviations.rows() + 1) * kTileRows;
}

void LowRankGaussians::for_each_pattern(const DataView& x, bool wants_complete, PatternUse use) const {
  std::map<std::vector<Index>, std::vector<Index>> rows_by_gaps;
  Vector row(x.cols());
  for (Index r = 0; r < x.rows(); ++r) {
    const bool has_gaps = pack_rows(x.slice(r, 1), nullptr, row.data(), x.cols(), Missing::allow);
    std::vector<Index> gaps;
    for (Index j = 0; has_gaps && j < x.cols(); ++j) {
      if (std::isnan(row[j])) gaps.push_back(j);
    }
    if (has_gaps || wants_complete) rows_by_gaps[gaps].push_back(r);
  }
  for (const auto& [gaps, numbers] : rows_by_gaps) {
    check_interrupt();
    const Matrix rows = copy_rows(x.select_rows(numbers), Missing::allow);
    if (gaps.empty()) {
      use(factor_, numbers, rows);
    } else {
      use(factor_without(gaps), numbers, rows);
    }
  }
}

Matrix LowRankGaussians::log_densities(const Factor& factor, const Matrix& rows) const {
  const double* centre = diagonal_.means.data();
  const Matrix means = factor.whiten(centred(diagonal_.means, centre));
  const Matrix whitened = factor.whiten(centred(rows, centre));
  Matrix result(rows.rows(), means.rows());
  for (Index r = 0; r < rows.rows(); ++r) {
    linalg::check_interrupt_before(means.size());
    for (Index k = 0; k < means.rows(); ++k) {
      const double distance = (as_array(whitened).row(r) - as_array(means).row(k)).square().sum();
      result(r, k) =
          std::isnan(distance) ? -kInfinity : factor.log_normaliser - distance / 2;  // NaN from overflow
    }
  }
  return result;
}

void LowRankGaussians::log_densities(const DataView& x, double* out, Index stride, double* scratch) const {
  const Index dims = diagonal_.dims();
  constexpr double kNoOffset = 0;
  const Index rank = spread_.deviations.rows();
  double* projected = scratch + dims * kTileRows;
  double* explained = projected + rank * kTileRows;
  const LinearMap::Outcome outcome =
      projection_ ? projection_->map.apply_block(x, projected, kTileRows, scratch, Missing::allow)
                  : LinearMap::Outcome{false, false};
  const auto& kernel = kernels::gaussian();
  for (Index k = 0; k < diagonal_.count(); ++k) {
    double* scores = out + k * stride;
    std::fill_n(scores, kTileRows, 0.0);
    if (!outcome.is_finite) continue;
    kernel.diagonal_log_densities(scratch, x.rows(), dims, 1, projection_->means.row(k),
                                  factor_.scales.data(), &factor_.log_normaliser, scores, stride);
    kernel.diagonal_log_densities(projected, x.rows(), rank, 1, projection_->projected_means.row(k), nullptr,
                                  &kNoOffset, explained, stride);
    for (Index r = 0; r < x.rows(); ++r) scores[r] -= scores[r] > -kInfinity ? explained[r] : 0;
  }
  if (outcome.is_finite && !outcome.has_gaps) return;
  for_each_pattern(x, !outcome.is_finite,
                   [&](const Factor& factor, const std::vector<Index>& numbers, const Matrix& rows) {
                     const Matrix scores = log_densities(factor, rows);
                     for (Index r = 0; r < scores.rows(); ++r) {
                       for (Index k = 0; k < scores.cols(); ++k) out[k * stride + numbers[r]] = scores(r, k);
                     }
                   });
}

// The regression on the observed columns is the same under every Gaussian, so it can be applied once,
// about the posterior's blend of their means.
Matrix LowRankGaussians::conditional_means(const Factor& factor, const Matrix& rows,
                                           const Vector& log_weights) const {
  Matrix posterior = log_densities(factor, rows);
  for (Index r = 0; r < rows.rows(); ++r) make_posterior(posterior.row(r), log_weights);
  Matrix blend = multiply(posterior, diagonal_.means);
  Matrix to_blend = blend;
  subtract(to_blend, rows);
  factor.scale(to_blend);
  const Matrix along = multiply(multiply(to_blend, factor.loadings, Transpose::second), factor.inverse_root,
                                Transpose::second);
  subtract(blend, multiply(multiply(along, factor.inverse_root), loadings_of(spread_)));
  return blend;
}

Matrix LowRankGaussians::impute(const DataView& x, const Vector& log_weights) const {
  Matrix result(x.rows(), x.cols());
  for_each_pattern(x, true, [&](const Factor& factor, const std::vector<Index>& numbers, const Matrix& rows) {
    const Matrix expected = conditional_means(factor, rows, log_weights);
    for (Index r = 0; r < rows.rows(); ++r) {
      for (Index j = 0; j < rows.cols(); ++j)
        result(numbers[r], j) = std::isnan(rows(r, j)) ? expected(r, j) : rows(r, j);
    }
  });
  return result;
}

State LowRankGaussians::state() const {
  return State::map()
      .set("deviations", spread_.deviations)
      .set("shares", spread_.shares)
      .set("principal", spread_.is_principal);
}

LowRankGaussians LowRankGaussians::from_state(GaussianParameters diagonal, const State& state) {
  require(diagonal.type == CovarianceType::diag,
          "a covariance of low rank must be stored with its variances");
  Spread spread{state["deviations"].array({kAnySize, diagonal.dims()}), {}};
  const Index n_rows = spread.deviations.rows();
  if (n_rows < 1 || n_rows > diagonal.dims()) state["deviations"].reject("from one row to one a column");
  spread.shares = state["shares"].vector(n_rows);
  state.read("principal", spread.is_principal);
  require_finite("deviations", spread.deviations);
  require_finite("shares", spread.shares);
  return {std::move(diagonal), std::move(spread)};
}

}  // namespace patrec
