#include "neighbors/filter/measurer.hpp"

#include <numeric>

#include "kernels/points.hpp"

namespace patrec {

using kernels::kTreePanel;

Measurer::Measurer(const MetricSpace& space, const StoredRows& rows, Index first_row)
    : space_(space),
      rows_(rows),
      first_row_(first_row),
      cols_(space.cols()),
      block_rows_(std::clamp<Index>(1024 / cols_, 1, 8) * 4 * kTreePanel),
      points_((kTreePanel + kMostRows) * cols_) {
  std::fill_n(points_.data(), kTreePanel * cols_, 0.0);  // a short panel is filled with what is there
}

void Measurer::write_panels(Span<const std::int32_t> rows, double* panels) {
  for (Index first = 0; first < rows.size(); first += kTreePanel) {
    const Index count = std::min(kTreePanel, rows.size() - first);
    for (Index r = 0; r < count; ++r) rows_.read(rows[first + r], 1, &points_[r * cols_]);
    space_.complete(MetricSpace::Role::indexed, points_.data(), count);
    kernels::points().to_panel(points_.data(), cols_, nullptr, panels + first * cols_);
  }
}

kernels::TreeView Measurer::view_of(const double* panels, const std::int32_t* numbers, Index size) const {
  return {size, cols_, 1, panels, numbers, nullptr, nullptr, nullptr, nullptr};
}

void Measurer::measure(Span<const std::int32_t> rows, Gatherer& gatherer) {
  double* const panel = &points_[kTreePanel * cols_];
  write_panels(rows, panel);
  std::int32_t numbers[kMostRows];
  for (Index r = 0; r < rows.size(); ++r) numbers[r] = static_cast<std::int32_t>(first_row_ + rows[r]);
  kernels::neighbors().scan(view_of(panel, numbers, rows.size()), space_.norm(), 0, rows.size(), gatherer);
}

void Measurer::measure_all(Index begin, Index end, Span<Gatherer* const> gatherers) {
  if (gatherers.empty()) return;
  if (block_.data() == nullptr) block_ = Buffer<>(block_rows_ * cols_);
  std::vector<std::int32_t> numbers(block_rows_);
  for (; begin < end; begin += block_rows_) {
    const Index size = std::min(block_rows_, end - begin);
    std::iota(numbers.begin(), numbers.begin() + size, static_cast<std::int32_t>(begin));
    write_panels({numbers.data(), size}, block_.data());
    std::iota(numbers.begin(), numbers.begin() + size, static_cast<std::int32_t>(first_row_ + begin));
    const kernels::TreeView view = view_of(block_.data(), numbers.data(), size);
    for (Gatherer* gatherer : gatherers) kernels::neighbors().scan(view, space_.norm(), 0, size, *gatherer);
    check_interrupt();
  }
}

}  // namespace patrec
