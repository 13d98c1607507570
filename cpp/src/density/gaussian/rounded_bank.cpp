#include "density/gaussian/rounded_bank.hpp"

#include <algorithm>
#include <cmath>

#include "density/gaussian/gapped_tile.hpp"
#include "kernels/gaussian.hpp"
#include "linalg/large.hpp"
#include "model/pack.hpp"

namespace patrec {
namespace {

// In a close call, a Gaussian that lies further below the best keeps its rounded score, as it does in a clear
// one.
constexpr double kContendingGap = 40;

}  // namespace

RoundedBank::RoundedBank(const GaussianBank& bank) {
  if (bank.type() == CovarianceType::tied) return;
  const Index dims = bank.dims();
  const auto count = static_cast<double>(bank.count());
  Vector centre(dims);
  Vector scales(dims);
  for (Index k = 0; k < bank.count(); ++k) {
    for (Index j = 0; j < dims; ++j) {
      centre[j] += bank.means_(k, j) / count;
      scales[j] += bank.variances_(k, j) / count;
    }
  }
  for (double& scale : scales) scale = scale > 0 ? 1 / std::sqrt(scale) : 0;
  frame_ = FloatFrame(std::move(centre), scales);
  if (!frame_.is_in_range()) return;
  measure_errors(bank, scales);
  if (!(error_at(static_cast<double>(dims), longest_mean_ + std::sqrt(dims)) <= kHopelessError)) return;
  factors_.assign(bank.factors_.begin(), bank.factors_.end());
  means_.resize(bank.means_.size());
  for (Index at = 0; at < bank.means_.size(); ++at) {
    const double mean = bank.means_[at] - frame_.centre()[at % dims];
    means_[at] = static_cast<float>(bank.has_matrices() ? mean : mean * factors_[at]);
  }
}

// In the frame's units, let g be the usual length of a row of a whitening factor, and t a Gaussian's usual
// deviation. Summing the squares errs in proportion to the squared distance, and so, by g t, does summing
// each whitened coordinate. Rounding the row and the mean errs by g times their lengths.
void RoundedBank::measure_errors(const GaussianBank& bank, const Vector& scales) {
  const auto dims = static_cast<double>(bank.dims());
  double of_products = 0;
  for (Index k = 0; k < bank.count(); ++k) {
    const Vector precisions = bank.precision_diagonal(k);
    double gain = 0;
    double spread = 0;
    double length = 0;
    for (Index j = 0; j < bank.dims(); ++j) {
      if (scales[j] == 0) continue;
      gain += precisions[j] / (scales[j] * scales[j]) / dims;
      spread += bank.variances_(k, j) * scales[j] * scales[j] / dims;
      length += std::pow((bank.means_(k, j) - frame_.centre()[j]) * scales[j], 2);
    }
    of_products = std::max(of_products, 1.5 * std::sqrt(gain * spread));
    error_by_length_ = std::max(error_by_length_, 2 * kFloatRounding * std::sqrt(gain / dims));
    longest_mean_ = std::max(longest_mean_, std::sqrt(length));
  }
  error_by_distance_ = kFloatRounding * (bank.has_matrices() ? of_products + 0.3 * std::sqrt(dims)
                                                             : 1 + 0.6 * std::sqrt(dims));
}

double RoundedBank::error_at(double squared_distance, double length) const {
  return error_by_distance_ * squared_distance +
         error_by_length_ * std::sqrt(squared_distance) * (length + longest_mean_);
}

void RoundedBank::log_densities(const GaussianBank& bank, const double* offsets, const float* tile,
                                const kernels::ClassTile& out, float* scratch) const {
  const auto& kernel = kernels::float_gaussian();
  const Index dims = bank.dims();
  if (!bank.has_matrices()) {
    return kernel.diagonal_log_densities(tile, out.rows, dims, out.classes, means_.data(), factors_.data(),
                                         offsets, out.values, out.stride);
  }
  for (Index k = 0; k < out.classes; ++k) {
    linalg::check_interrupt_before(dims * dims);
    kernel.full_log_density(tile, out.rows, dims, &means_[k * dims], &factors_[k * bank.factors_.cols()],
                            offsets[k], out.values + k * out.stride, scratch);
  }
}

void RoundedBank::exact_log_density(const GaussianBank& bank, Index k, double offset, const double* tile,
                                    Index rows, double* out, double* scratch) {
  const double* mean = bank.means_.row(k);
  const double* factors = bank.factors_.row(k);
  if (!bank.has_matrices())
    return kernels::gaussian().diagonal_log_densities(tile, rows, bank.dims(), 1, mean, factors, &offset, out,
                                                      kTileRows);
  linalg::check_interrupt_before(bank.dims() * bank.dims());
  kernels::gaussian().full_log_density(tile, rows, bank.dims(), mean, factors, offset, out, scratch);
}

void RoundedBank::score(const GaussianBank& bank, const double* offsets, const double* log_priors,
                        const DataView& rows, double* tile, double* out, Index stride, double* scratch) {
  const RoundedBank* rounded =
      may_round(rows) ? &bank.rounded_->get([&] { return RoundedBank(bank); }) : nullptr;
  if (rounded == nullptr || rounded->factors_.empty()) {
    score_rows(bank, offsets, rows, tile, out, stride, scratch);
    return;
  }
  const kernels::ClassTile scores{out, stride, bank.count(), rows.rows()};
  double lengths[kTileRows];
  double best[kTileRows];
  double next[kTileRows];
  rounded->frame_.pack(rows, reinterpret_cast<float*>(tile), lengths);
  rounded->log_densities(bank, offsets, reinterpret_cast<float*>(tile), scores,
                         reinterpret_cast<float*>(scratch));
  kernels::decision().best_two(scores, log_priors, best, next);
  const double peak = *std::max_element(offsets, offsets + bank.count());
  std::vector<Index> doubtful;
  std::vector<Index> close_calls;
  for (Index r = 0; r < rows.rows(); ++r) {
    const double error = rounded->error_at(2 * (peak - best[r]), lengths[r]);
    if (is_in_doubt(best[r] - next[r], error))
      (error <= kHopelessError ? close_calls : doubtful).push_back(r);
  }
  if (!close_calls.empty()) {
    pack_tile(rows.select_rows(close_calls), nullptr, tile, Missing::reject);
    for (Index k = 0; k < bank.count(); ++k) {
      double* own = out + k * stride;
      const double prior = log_priors != nullptr ? log_priors[k] : 0;
      const auto contends = [&](Index r) { return own[r] + prior > best[r] - kContendingGap; };
      if (std::none_of(close_calls.begin(), close_calls.end(), contends)) continue;
      double exact[kTileRows];
      exact_log_density(bank, k, offsets[k], tile, length(close_calls), exact, scratch);
      for (Index i = 0; i < length(close_calls); ++i) {
        if (contends(close_calls[i])) own[close_calls[i]] = exact[i];
      }
    }
  }
  score_again(rows, doubtful, scores, [&](const DataView& some, double* exact) {
    score_rows(bank, offsets, some, tile, exact, kTileRows, scratch);
  });
}

}  // namespace patrec
