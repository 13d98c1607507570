#include "density/gaussian/linear_map.hpp"

#include <algorithm>
#include <cmath>

#include "density/gaussian/scoring_tile.hpp"
#include "kernels/gaussian.hpp"
#include "linalg/large.hpp"
#include "model/pack.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

// Wider tiles would push each other out of the cache.
constexpr Index kWidestFetchedInput = 1024;

Index panel_position(Index k, Index j, Index dims) {
  const Index lane = k % kernels::kPanelHeight;
  return (k - lane) * dims + j * kernels::kPanelHeight + lane;
}

// The next tile of a row-major source.
kernels::Upcoming rows_after(const DataView& rows) {
  if (!rows.is_strided() || rows.has_row_selection() || rows.rows() < kTileRows) return {};
  const Column first = rows.column(0);
  const Index next = rows.source_row(0) + kTileRows;
  if (first.stride != rows.cols() * size_of(first.dtype) || first.stride > kWidestFetchedInput ||
      next + kTileRows >= rows.source_rows())
    return {};
  return {static_cast<const char*>(first.data) + next * first.stride, kTileRows * first.stride};
}

}  // namespace

struct LinearMap::Rounded {
  explicit Rounded(const LinearMap& map) : offsets(map.offsets_) {
    const Index dims = length(map.centre_);
    const auto entry = [&](Index k, Index j) { return map.panels_[panel_position(k, j, dims)]; };
    Vector scales(dims);
    for (Index k = 0; k < map.outputs_; ++k) {
      for (Index j = 0; j < dims; ++j) scales[j] += entry(k, j) * entry(k, j);
    }
    for (double& scale : scales) scale = std::sqrt(scale);
    frame = FloatFrame(map.centre_, scales);
    if (!frame.is_in_range()) return;
    double longest = 0;
    for (Index k = 0; k < map.outputs_; ++k) {
      double square = 0;
      for (Index j = 0; j < dims; ++j) {
        offsets[k] += entry(k, j) * (frame.centre()[j] - map.centre_[j]);
        square += scales[j] > 0 ? std::pow(entry(k, j) / scales[j], 2) : 0;
      }
      longest = std::max(longest, std::sqrt(square));
    }
    // No partial sum exceeds the product of the two lengths, and each run of sums has only its share of that.
    const auto run = static_cast<double>(std::min(dims, kernels::kRunLength));
    error_by_length = kFloatRounding * longest * (1 + 0.85 * run / std::sqrt(dims));
    panels.assign(map.panels_.begin(), map.panels_.end());
  }

  FloatFrame frame;
  Vector offsets;
  std::vector<float> panels;
  double error_by_length = 0;
};

LinearMap::LinearMap(const Matrix& matrix, Vector centre, Vector offsets)
    : outputs_(matrix.rows()),
      centre_(std::move(centre)),
      offsets_(std::move(offsets)),
      rounded_(std::make_shared<Lazy<Rounded>>()) {
  using kernels::kPanelHeight;
  const Index dims = matrix.cols();
  centre_.resize(dims);
  offsets_.resize(round_up(outputs_, kPanelHeight));
  panels_.resize(length(offsets_) * dims);
  for (Index k = 0; k < outputs_; ++k) {
    linalg::check_interrupt_at(k);
    for (Index j = 0; j < dims; ++j) panels_[panel_position(k, j, dims)] = matrix(k, j);
  }
}

Matrix LinearMap::matrix() const {
  const Index dims = length(centre_);
  Matrix entries(outputs_, dims);
  for (Index at = 0; at < entries.size(); ++at)
    entries[at] = panels_[panel_position(at / dims, at % dims, dims)];
  return entries;
}

LinearMap::Outcome LinearMap::apply_block(const DataView& rows, double* out, Index stride, double* tile,
                                          Missing missing) const {
  const bool has_gaps = pack_tile_to_score(rows, centre_.data(), tile, missing);
  if (has_gaps) {
    std::replace_if(
        tile, tile + rows.cols() * kTileRows, [](double value) { return std::isnan(value); }, 0.0);
  }
  return {kernels::gaussian().project(tile, rows.rows(), length(centre_), outputs_, panels_.data(),
                                      offsets_.data(), out, stride, rows_after(rows)),
          has_gaps};
}

bool LinearMap::apply_rounded(const DataView& rows, const double* log_priors, double* out, Index stride,
                              double* tile, ExactScores exact) const {
  if (!may_round(rows)) return false;
  const Rounded& rounded = rounded_->get([&] { return Rounded(*this); });
  if (rounded.panels.empty()) return false;
  auto* const floats = reinterpret_cast<float*>(tile);
  double errors[kTileRows];
  rounded.frame.pack(rows, floats, errors);
  for (Index r = 0; r < rows.rows(); ++r) errors[r] *= rounded.error_by_length;
  const double limit = log_priors != nullptr ? kHopelessError : kHarmlessError / 2;
  if (std::none_of(errors, errors + rows.rows(), [&](double error) { return error <= limit; })) return false;
  kernels::float_gaussian().project(floats, rows.rows(), rows.cols(), outputs_, rounded.panels.data(),
                                    rounded.offsets.data(), out, stride, rows_after(rows));
  const kernels::ClassTile scores{out, stride, outputs_, rows.rows()};
  double best[kTileRows];
  double next[kTileRows];
  if (log_priors != nullptr) kernels::decision().best_two(scores, log_priors, best, next);
  std::vector<Index> doubtful;
  for (Index r = 0; r < rows.rows(); ++r) {
    if (log_priors != nullptr ? is_in_doubt(best[r] - next[r], errors[r]) : !(errors[r] <= limit))
      doubtful.push_back(r);
  }
  score_again(rows, doubtful, scores, exact);
  return true;
}

Matrix LinearMap::apply(const DataView& x, Precision precision, const Mend& mend) const {
  Matrix result = linalg::zeros({x.rows(), outputs_});
  apply(x, precision, result, mend);
  return result;
}

void LinearMap::apply(const DataView& x, Precision precision, Span<double> result, const Mend& mend) const {
  require(result.size() == x.rows() * outputs_, "the output has room for ", result.size(),
          " values, but there are ", x.rows() * outputs_);
  WorkerScratch<> scratch((x.cols() + outputs_) * kTileRows);
  const auto row_cost = static_cast<double>(2 * x.cols() * (outputs_ + 2));
  parallel_blocks(x.rows(), kTileRows, row_cost, [&](Index begin, Index count, int worker) {
    double* block = scratch[worker];
    double* tile = block + outputs_ * kTileRows;
    const DataView rows = x.slice(begin, count);
    bool has_gaps = false;
    const auto exact = [&](const DataView& some, double* out) {
      has_gaps = apply_block(some, out, kTileRows, tile, mend ? Missing::allow : Missing::reject).has_gaps;
    };
    if (precision == Precision::full || !apply_rounded(rows, nullptr, block, kTileRows, tile, exact))
      exact(rows, block);
    kernels::decision().copy_to_rows({block, kTileRows, outputs_, count}, result.data() + begin * outputs_);
    if (has_gaps) mend(rows, result.data() + begin * outputs_);
  });
}

Matrix top_rows(const Matrix& matrix, Index count) {
  return linalg::copy_of(matrix.data(), {count, matrix.cols()});
}

}  // namespace patrec
