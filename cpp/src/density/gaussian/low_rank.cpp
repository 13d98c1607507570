#include "density/gaussian/low_rank.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "density/gaussian/operations.hpp"
#include "linalg/large.hpp"
#include "linalg/linalg.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

using linalg::multiply;
using linalg::Transpose;
using Spread = LowRankGaussians::Spread;

// With fewer columns the whole matrix is quick too, and it is the better at gaps.
constexpr Index kLeastColumns = 100;

// The rows whose outer products add up to the covariance off its diagonal.
Matrix loadings_of(const Spread& spread) {
  Matrix loadings = linalg::copy_of(spread.deviations.data(), spread.deviations.shape());
  for (Index i = 0; i < loadings.rows(); ++i) {
    const double root = std::sqrt(spread.shares[i]);
    for (Index j = 0; j < loadings.cols(); ++j) loadings(i, j) *= root;
  }
  return loadings;
}

Vector unexplained_variances(Vector variances, const Spread& spread) {
  for (Index i = 0; i < spread.deviations.rows(); ++i) {
    const double* row = spread.deviations.row(i);
    for (Index j = 0; j < length(variances); ++j) variances[j] -= spread.shares[i] * row[j] * row[j];
  }
  return variances;
}

Matrix inverse_of_lower(const Matrix& lower) {
  Matrix inverse = linalg::zeros(lower.shape());
  linalg::invert_lower(lower.data(), lower.rows(), inverse.data());
  return inverse;
}

void subtract(Matrix& from, const Matrix& amounts) {
  for (Index i = 0; i < from.size(); ++i) from[i] -= amounts[i];
}

double squared_distance(const double* first, const double* second, Index dims) {
  double sum = 0;
  for (Index j = 0; j < dims; ++j) sum += (first[j] - second[j]) * (first[j] - second[j]);
  return std::isnan(sum) ? kInfinity : sum;  // An overflow may have left NaN.
}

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

bool LowRankGaussians::suits(const DataView& x) { return x.cols() >= std::max(2 * x.rows(), kLeastColumns); }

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
      factor_(factor_without({})) {}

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
  for (const Index j : other_columns(diagonal_.ignored, diagonal_.dims())) {
    if (std::binary_search(gaps.begin(), gaps.end(), j)) continue;
    factor.scales[j] = 1 / std::sqrt(unexplained_[j]);
    factor.log_normaliser -= (kLogTwoPi + std::log(unexplained_[j])) / 2;
  }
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
  for (Index r = 0; r < rows.rows(); ++r) {
    linalg::check_interrupt_at(r);
    double* row = rows.row(r);
    for (Index j = 0; j < length(scales); ++j) row[j] = scales[j] == 0 ? 0 : row[j] * scales[j];
  }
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
  const Matrix products = multiply(factor_.loadings, factor_.loadings, Transpose::second);
  const Matrix turn = linalg::symmetric_eigen(products.data(), products.rows()).vectors;
  const Vector& shares = spread_.shares;
  // Only equal shares leave the scatter as it is, and only those go with a partial_fit.
  if (std::equal(shares.begin() + 1, shares.end(), shares.begin()))
    return {diagonal_, {multiply(turn, spread_.deviations), shares, true}};
  return {diagonal_, {multiply(turn, loadings_of(spread_)), Vector(shares.size(), 1.0), true}};
}

Matrix LowRankGaussians::covariance() const {
  require_room_for_covariances(1, diagonal_.dims());
  const Matrix loadings = loadings_of(spread_);
  Matrix matrix = multiply(loadings, loadings, Transpose::first);
  const Vector variances = diagonal_.variances(0);
  for (Index j = 0; j < matrix.rows(); ++j) matrix(j, j) = variances[j];
  return matrix;
}

Matrix LowRankGaussians::scatter() const {
  require_room_for_covariances(1, diagonal_.dims());
  return multiply(spread_.deviations, spread_.deviations, Transpose::first);
}

double LowRankGaussians::row_cost() const {
  return 4 * static_cast<double>(spread_.deviations.size() + diagonal_.means.size());
}

void LowRankGaussians::for_each_pattern(const DataView& x, PatternUse use) const {
  std::map<std::vector<Index>, std::vector<Index>> rows_by_gaps;
  Vector row(x.cols());
  for (Index r = 0; r < x.rows(); ++r) {
    const bool has_gaps = pack_rows(x.slice(r, 1), nullptr, row.data(), x.cols(), Missing::allow);
    std::vector<Index> gaps;
    for (Index j = 0; has_gaps && j < x.cols(); ++j) {
      if (std::isnan(row[j])) gaps.push_back(j);
    }
    rows_by_gaps[gaps].push_back(r);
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
      result(r, k) = factor.log_normaliser - squared_distance(whitened.row(r), means.row(k), rows.cols()) / 2;
    }
  }
  return result;
}

void LowRankGaussians::log_densities(const DataView& x, double* out, Index stride) const {
  for (Index k = 0; k < diagonal_.count(); ++k) std::fill_n(out + k * stride, kTileRows, 0.0);
  for_each_pattern(x, [&](const Factor& factor, const std::vector<Index>& numbers, const Matrix& rows) {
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
  for_each_pattern(x, [&](const Factor& factor, const std::vector<Index>& numbers, const Matrix& rows) {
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
