#include "density/gaussian/rounding.hpp"

#include <cmath>

#include "kernels/gaussian.hpp"
#include "model/pack.hpp"
#include "runtime/buffer.hpp"

namespace patrec {

bool may_round(const DataView& rows) { return rows.cols() >= kLeastRoundedColumns && holds_floats(rows); }

FloatFrame::FloatFrame(Vector centre, const Vector& scales)
    : centre_(std::move(centre)), origin_(scales.size()), scales_(scales.size()), is_in_range_(true) {
  for (Index j = 0; j < length(scales); ++j) {
    if (scales[j] == 0) continue;
    is_in_range_ = is_in_range_ && scales[j] > 1e-35 && scales[j] < 1e35;
    if (!is_in_range_) return;
    scales_[j] = static_cast<float>(scales[j]);
    // On a grid, so that rows and a model that are shifted together round alike.
    const double grid = std::ldexp(1.0, -std::ilogb(scales[j]) - 10);
    centre_[j] = std::round(centre_[j] / grid) * grid;
  }
}

void FloatFrame::pack(const DataView& rows, float* tile, double* lengths) const {
  constexpr double kNoOffset = 0;
  pack_float_tile(rows, centre_.data(), tile);
  kernels::float_gaussian().diagonal_log_densities(tile, rows.rows(), rows.cols(), 1, origin_.data(),
                                                   scales_.data(), &kNoOffset, lengths, kTileRows);
  for (Index r = 0; r < rows.rows(); ++r) lengths[r] = std::sqrt(-2 * lengths[r]);
}

// An error e in a lead u moves a posterior by less than 0.37 e / u, however the scores are tempered.
bool is_in_doubt(double lead, double error) {
  return !(error <= kHopelessError && lead > (error <= kHarmlessError ? 2 * error : error / kHarmlessError));
}

void score_again(const DataView& rows, const std::vector<Index>& doubtful, const kernels::ClassTile& scores,
                 ExactScores exact) {
  if (doubtful.empty()) return;
  const Buffer<> values(scores.classes * kTileRows);
  exact(rows.select_rows(doubtful), values.data());
  for (Index c = 0; c < scores.classes; ++c) {
    for (Index i = 0; i < length(doubtful); ++i)
      scores.values[c * scores.stride + doubtful[i]] = values[c * kTileRows + i];
  }
}

}  // namespace patrec
