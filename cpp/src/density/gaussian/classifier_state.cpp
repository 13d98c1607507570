#include "density/gaussian/classifier_state.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "density/gaussian/gapped_tile.hpp"
#include "density/gaussian/operations.hpp"
#include "density/gaussian/rounded_bank.hpp"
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

ScoringPlan GaussianClassifierBase::Fitted::scoring_plan() const {
  if (!has_low_rank())
    return {kTileRows, parameters.dims() * kTileRows + bank.scratch_size(), bank.row_cost()};
  ScoringPlan plan{kTileRows, 0, 0};
  for (const LowRankGaussians& own : low_ranks) {
    plan.scratch_size = std::max(plan.scratch_size, own.scratch_size());
    plan.row_cost += own.row_cost();
  }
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

void GaussianClassifierBase::Fitted::score_block(const DataView& rows, const ScoreBlock& out,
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

}  // namespace patrec
