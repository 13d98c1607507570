#include "model/row_map.hpp"

#include <algorithm>

#include "kernels/products.hpp"
#include "kernels/rows.hpp"
#include "linalg/large.hpp"
#include "model/pack.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

constexpr Index kLineOfDoubles = kernels::kPanelRows<double>;
constexpr Index kMostChunkRows = 24;
constexpr Index kMostChunkCells = Index{1} << 15;

const double* data_or_null(const Vector& values) { return values.empty() ? nullptr : values.data(); }

}  // namespace

AffineRows::AffineRows(Index cols, Vector centre, Vector scale, const Matrix& matrix, Vector offset)
    : RowMap(cols, matrix.empty() ? cols : matrix.rows(), static_cast<double>(4 * cols + 2 * matrix.size())),
      centre_(std::move(centre)),
      scale_(std::move(scale)),
      negated_offset_(std::move(offset)) {
  for (double& value : negated_offset_) value = -value;
  if (std::all_of(scale_.begin(), scale_.end(), [](double unit) { return unit > 1e-60 && unit < 1e60; })) {
    reciprocals_ = scale_;
    for (double& unit : reciprocals_) unit = 1 / unit;
  }
  if (matrix.empty()) return;
  const Index size = round_up(outputs(), kLineOfDoubles) * cols;
  panels_ = Buffer<>(size);
  std::fill_n(panels_.data(), size, 0.0);
  for (Index k = 0; k < outputs(); ++k) {
    double* lane = &panels_[kernels::panel_offset<double>(k, cols)];
    for (Index j = 0; j < cols; ++j) lane[j * kLineOfDoubles] = matrix(k, j);
  }
}

void AffineRows::apply(const RowChunk& rows, double* out) const {
  const auto standardise = kernels::along_rows().standardise;
  const Index end = rows.count * rows.stride;
  const bool has_matrix = panels_.data() != nullptr;
  double* const scaled = has_matrix ? out + end : out;
  for (Index at = 0; at < end; at += rows.stride)
    standardise(rows.cells + at, inputs(), data_or_null(centre_), data_or_null(scale_),
                data_or_null(reciprocals_), scaled + at);
  const Index n_panels = ceil_div(outputs(), kLineOfDoubles);
  if (has_matrix && rows.count == 1) {
    kernels::along_rows().dot(scaled, inputs(), panels_.data(), n_panels, out);
  } else if (has_matrix) {
    kernels::products().dot(
        {scaled, rows.count, rows.stride, panels_.data(), n_panels, inputs(), out, rows.stride});
  }
  for (Index at = 0; !negated_offset_.empty() && at < end; at += rows.stride)
    standardise(out + at, outputs(), negated_offset_.data(), nullptr, nullptr, out + at);
}

std::optional<double> AffineRows::source_of(Index column, double output) const {
  if (panels_.data() != nullptr) return {};
  if (!negated_offset_.empty()) output += negated_offset_[column];
  if (!scale_.empty()) output *= scale_[column];
  return centre_.empty() ? output : output + centre_[column];
}

RowChain::RowChain(Index cols, std::vector<std::shared_ptr<const RowMap>> maps, std::vector<Index> bypassed,
                   Fence fence)
    : maps_(std::move(maps)),
      bypassed_(std::move(bypassed)),
      fence_(std::move(fence)),
      outputs_(cols),
      stride_(cols),
      row_cost_(4 * static_cast<double>(cols)) {
  for (const auto& map : maps_) {
    require(map->inputs() == outputs_, "a step that was fitted on ", map->inputs(), " columns is given ",
            outputs_);
    outputs_ = map->outputs();
    stride_ = std::max(stride_, outputs_);
    row_cost_ += map->row_cost();
  }
  require(fence_.low.empty() ||
              (fence_.map >= 0 && fence_.map < length(maps_) &&
               length(fence_.low) == maps_[fence_.map]->inputs() && fence_.high.size() == fence_.low.size()),
          "the fence must bound each column of a step");
  stride_ = round_up(stride_, kLineOfDoubles);
  chunk_rows_ = std::clamp<Index>(kMostChunkCells / stride_, 1, kMostChunkRows);
}

void RowChain::apply(const DataView& rows, Missing missing, double* out, double* scratch,
                     double* strays) const {
  if (strays != nullptr) std::fill_n(strays, rows.rows(), 0.0);
  for (Index begin = 0; begin < rows.rows(); begin += chunk_rows_) {
    const DataView chunk = rows.slice(begin, std::min(chunk_rows_, rows.rows() - begin));
    double* cells = scratch;
    double* spare = scratch + scratch_size() / 2;
    pack_rows(chunk, nullptr, cells, stride_, missing);
    for (const auto& map : maps_) {
      const bool is_fenced = strays != nullptr && !fence_.low.empty() && &map == &maps_[fence_.map];
      for (Index r = 0; is_fenced && r < chunk.rows(); ++r) {
        if (kernels::along_rows().is_outside(cells + r * stride_, map->inputs(), fence_.low.data(),
                                             fence_.high.data()))
          strays[begin + r] = 1;
      }
      map->apply({cells, chunk.rows(), stride_}, spare);
      std::swap(cells, spare);
    }
    for (Index r = 0; r < chunk.rows(); ++r, out += outputs_) {
      std::copy_n(cells + r * stride_, outputs_, out);
      for (const Index col : bypassed_) out[col] = chunk.at(r, col);
    }
  }
}

void RowChain::apply_in_parallel(const DataView& x, Missing missing, double* out, double* strays) const {
  WorkerScratch<> scratch(scratch_size());
  parallel_blocks(x.rows(), kTileRows, row_cost_, [&](Index begin, Index count, int worker) {
    apply(x.slice(begin, count), missing, out + begin * outputs_, scratch[worker],
          strays != nullptr ? strays + begin : nullptr);
  });
}

Matrix RowChain::applied_to(const DataView& x, Missing missing) const {
  Matrix result = linalg::zeros({x.rows(), outputs_});
  apply_in_parallel(x, missing, result.data());
  return result;
}

std::optional<double> RowChain::source_of(Index column, double output) const {
  std::optional<double> value = output;
  if (std::find(bypassed_.begin(), bypassed_.end(), column) != bypassed_.end()) return value;
  for (auto map = maps_.rbegin(); value && map != maps_.rend(); ++map)
    value = (*map)->source_of(column, *value);
  return value;
}

}  // namespace patrec
