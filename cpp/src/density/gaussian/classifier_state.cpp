#include "density/gaussian/classifier_state.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "density/gaussian/gapped_tile.hpp"
#include "density/gaussian/operations.hpp"
#include "density/gaussian/rounded_bank.hpp"
#include "linalg/large.hpp"
#include "linalg/linalg.hpp"
#include "linalg/views.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

// With so few classes, a distance from each mean is as quick as the discriminants and a term in common.
constexpr Index kFewClasses = 8;
// Linear discriminants lose as many digits as the means' squared distances from their centre have.
constexpr double kLinearReach = 1e6;
// Distances between means that all lie far apart lose about as many, so this multiple of the least
// of them is within reach too.
constexpr double kRelativeReach = 100;
// Beyond this a covariance is all but singular, and says nothing of new rows.
constexpr double kMostLeverage = 0.999;

double squared_length(const Matrix& rows, Index k) {
  return std::inner_product(rows.row(k), rows.row(k + 1), rows.row(k), 0.0);
}

double least_squared_distance(const Matrix& points) {
  const Matrix products = linalg::multiply(points, points, linalg::Transpose::second);
  double least = kInfinity;
  for (Index a = 0; a < points.rows(); ++a) {
    for (Index b = 0; b < a; ++b)
      least = std::min(least, products(a, a) + products(b, b) - 2 * products(a, b));
  }
  return least;
}

}  // namespace

const std::vector<LowRankGaussians>& GaussianClassifierBase::Fitted::roots() const {
  if (low_ranks[0].spread().is_principal) return low_ranks;
  return principal_low_ranks_.get([&] {
    std::vector<LowRankGaussians> turned;
    turned.reserve(low_ranks.size());
    for (const LowRankGaussians& own : low_ranks) turned.push_back(own.on_principal_axes());
    return turned;
  });
}

bool GaussianClassifierBase::Fitted::is_empty(Index k) const {
  return std::binary_search(empty_classes.begin(), empty_classes.end(), k);
}

void GaussianClassifierBase::Fitted::require_class(Index k) const {
  require(k >= 0 && k < parameters.count(), "a class number must be from 0 to ", parameters.count() - 1,
          "; got ", k);
}

Matrix GaussianClassifierBase::Fitted::whiten(Matrix rows) const {
  return has_low_rank() ? low_ranks[0].whiten(std::move(rows)) : bank.whiten(rows);
}

Matrix GaussianClassifierBase::Fitted::whiten_transposed(Matrix rows) const {
  return has_low_rank() ? low_ranks[0].whiten_transposed(std::move(rows)) : bank.whiten_transposed(rows);
}

Vector GaussianClassifierBase::Fitted::centre() const {
  const Index count = parameters.count();
  return linalg::multiply(Matrix::filled({1, count}, 1 / static_cast<double>(count)), parameters.means)
      .values();
}

// With one covariance, log-likelihoods differ from these by a constant a row. Nothing if the
// classes lie too far apart for that form to be accurate.
void GaussianClassifierBase::Fitted::find_linear_discriminants() {
  Matrix whitened = whiten(centred(parameters.means, centre().data()));
  const double reach =
      std::max(kLinearReach, has_low_rank() ? kRelativeReach * least_squared_distance(whitened) : 0);
  offsets.resize(parameters.count());
  for (Index k = 0; k < parameters.count(); ++k) {
    offsets[k] = -squared_length(whitened, k) / 2;
    if (!(-2 * offsets[k] < reach)) return;
  }
  slopes = whiten_transposed(std::move(whitened));
}

void GaussianClassifierBase::Fitted::prepare_scoring(const Vector& class_weights) {
  for (Index k = 0; k < length(class_weights); ++k) {
    if (!(class_weights[k] > 0)) empty_classes.push_back(k);
  }
  if (settings.structure.shared && slopes.empty()) find_linear_discriminants();
  if (!slopes.empty()) linear = LinearMap(slopes, centre(), offsets);
  if (has_low_rank()) return;
  slopes = {};
  if (linear && parameters.count() > kFewClasses) first_class_ = bank.first();
}

// The mean whitened square of the rows' deviations, raised to what it would be had each been left out.
double GaussianClassifierBase::Fitted::squared_length_of_noise(double freedom) const {
  double sum = 0;
  if (has_low_rank()) {
    sum = linalg::as_array(whiten(low_ranks[0].spread().deviations)).square().sum();
  } else if (parameters.has_matrices()) {
    const Index dims = parameters.dims();
    const Matrix scatter = linalg::copy_of(moments->reduced(Scatter::pooled).scatter.data(), {dims, dims});
    sum = linalg::as_array(whiten(linalg::transposed(whiten(scatter)))).matrix().trace();
  } else {
    const Vector variances = parameters.variances(0);
    const auto spread = linalg::as_array(variances);
    return (spread > 0).select(linalg::as_array(moments->scatter).colwise().sum() / spread, 0).sum() /
           freedom;
  }
  const double leverage = (1 - settings.shrinkages[0]) / moments->total_weight() * sum / freedom;
  return leverage < kMostLeverage ? sum / freedom / (1 - leverage) : 0;
}

// A mean of n rows is off by 1 / n of a row's squared length, so in many columns a class of few rows would
// lose its own new rows to larger classes.
void GaussianClassifierBase::Fitted::allow_for_errors_of_means() {
  const Vector& counts = moments->weights;
  const double most = *std::max_element(counts.begin(), counts.end());
  double freedom = 0;
  bool are_unequal = false;
  for (const double count : counts) {
    freedom += std::max(count - 1, 0.0);
    are_unequal = are_unequal || (count > 0 && count < most);
  }
  if (!are_unequal || freedom < 1) return;
  const double noise = squared_length_of_noise(freedom);
  for (const double count : counts) allowances.push_back(noise / 2 * (1 / std::max(count, 1.0) - 1 / most));
}

ScoringPlan GaussianClassifierBase::Fitted::scoring_plan() const {
  ScoringPlan plan{kTileRows, parameters.dims() * kTileRows, 0};
  if (!has_low_rank()) plan = {kTileRows, plan.scratch_size + bank.scratch_size(), bank.row_cost()};
  for (const LowRankGaussians& own : low_ranks) {
    plan.scratch_size = std::max(plan.scratch_size, own.scratch_size());
    plan.row_cost += own.row_cost();
  }
  plan.scratch_size += length(allowances);
  return plan;
}

void GaussianClassifierBase::Fitted::log_densities(const DataView& rows, const ScoreBlock& out,
                                                   double* scratch) const {
  double* spare = scratch + rows.cols() * kTileRows;
  if (has_low_rank()) {
    for (Index k = 0; k < length(low_ranks); ++k)
      roots()[k].log_densities(rows, out.values + k * out.stride, out.stride, scratch);
  } else if (out.rounds_under != nullptr) {
    RoundedBank::score(bank, bank.offsets().data(), out.rounds_under, rows, scratch, out.values, out.stride,
                       spare);
  } else {
    score_rows(bank, bank.offsets().data(), rows, scratch, out.values, out.stride, spare);
  }
}

void GaussianClassifierBase::Fitted::discriminants(const DataView& rows, double* out, Index stride,
                                                   double* scratch) const {
  const LinearMap::Outcome outcome = linear->apply_block(rows, out, stride, scratch, Missing::allow);
  if (!outcome.is_finite || (outcome.has_gaps && has_low_rank()))
    return log_densities(rows, {out, stride}, scratch);
  if (!outcome.has_gaps) return;
  pack_tile(rows, nullptr, scratch, Missing::allow);
  GappedTile(bank, scratch, rows.rows(), scratch + rows.cols() * kTileRows)
      .replace_log_densities(bank.offsets().data(), out, stride);
}

// What the first class's score lacks of its log density, every other's lacks too.
void GaussianClassifierBase::Fitted::add_common_term(const DataView& rows, const ScoreBlock& out,
                                                     double* scratch) const {
  double lack[kTileRows];
  double* spare = scratch + rows.cols() * kTileRows;
  if (out.rounds_under != nullptr) {
    RoundedBank::score(*first_class_, bank.offsets().data(), nullptr, rows, scratch, lack, kTileRows, spare);
  } else {
    score_rows(*first_class_, bank.offsets().data(), rows, scratch, lack, kTileRows, spare);
  }
  for (Index r = 0; r < rows.rows(); ++r) lack[r] -= out.values[r] > -kInfinity ? out.values[r] : 0;
  const Eigen::Map<const linalg::RowArray> term(lack, rows.rows());
  for (Index k = 0; k < parameters.count(); ++k)
    Eigen::Map<linalg::RowArray>(out.values + k * out.stride, rows.rows()) += term;
}

bool GaussianClassifierBase::Fitted::finds_best(const DataView& rows, const ScoreBlock& out) const {
  return out.only_best && ClassFilter::suits(rows, parameters.count()) &&
         filter_.get([&] { return ClassFilter(linear->matrix(), centre(), offsets); }).score(rows, out);
}

void GaussianClassifierBase::Fitted::score_gaussians(const DataView& rows, const ScoreBlock& out,
                                                     double* scratch) const {
  if (!linear || (out.needs_density && !first_class_)) {
    log_densities(rows, out, scratch);
  } else if (!finds_best(rows, out)) {
    const auto exact = [&](const DataView& some, double* values) {
      discriminants(some, values, kTileRows, scratch);
    };
    if (out.rounds_under == nullptr ||
        !linear->apply_rounded(rows, out.rounds_under, out.values, out.stride, scratch, exact))
      discriminants(rows, out.values, out.stride, scratch);
    if (out.needs_density) add_common_term(rows, out, scratch);
  }
  for (const Index k : empty_classes) std::fill_n(out.values + k * out.stride, kTileRows, -kInfinity);
}

void GaussianClassifierBase::Fitted::score_block(const DataView& rows, const ScoreBlock& out,
                                                 double* scratch) const {
  if (allowances.empty()) return score_gaussians(rows, out, scratch);
  // Shortcuts go by the best class, which the allowances help to decide.
  ScoreBlock block = out;
  if (out.rounds_under != nullptr) {
    double* leads = scratch + scoring_plan().scratch_size - parameters.count();
    std::transform(allowances.begin(), allowances.end(), out.rounds_under, leads, std::plus<>());
    block.rounds_under = leads;
  }
  score_gaussians(rows, block, scratch);
  // A gap has no error to allow for.
  Eigen::Array<double, 1, kTileRows> shares = Eigen::Array<double, 1, kTileRows>::Ones();
  if (pack_tile(rows, nullptr, scratch, Missing::allow)) {
    const Eigen::Map<const linalg::Rows> tile(scratch, rows.cols(), kTileRows);
    shares -= tile.isNaN().cast<double>().colwise().mean();
  }
  for (Index k = 0; k < parameters.count(); ++k)
    Eigen::Map<linalg::RowArray>(out.values + k * out.stride, rows.rows()) +=
        allowances[k] * shares.head(rows.rows());
}

}  // namespace patrec
