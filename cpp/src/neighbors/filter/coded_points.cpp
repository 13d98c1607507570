#include "neighbors/filter/coded_points.hpp"

#include <algorithm>

#include "runtime/constants.hpp"
#include "runtime/huge_pages.hpp"

namespace patrec {

CodedPoints::CodedPoints(Index size, kernels::CodeFrame frame, Layout layout)
    : frame_(frame),
      layout_(layout),
      padded_(round_up(size, kernels::kMarkRows)),
      row_bytes_(round_up(frame.cols, layout == Layout::panels ? 4 : kernels::kCodeLine)),
      bytes_(padded_ * row_bytes_ + kernels::kPanelSlack),
      terms_(3 * padded_) {
  prefer_huge_pages(bytes_.data(), padded_ * row_bytes_);
  const Index last_word = padded_ - kernels::kMarkRows;
  std::fill_n(&bytes_[last_word * row_bytes_], kernels::kMarkRows * row_bytes_, std::uint8_t{0});
  for (Index row = size; row < padded_; ++row) {
    terms_[row] = terms_[padded_ + row] = 0;
    terms_[2 * padded_ + row] = static_cast<float>(kInfinity);  // so that padding never passes
  }
}

void CodedPoints::set(Index row, const double* point, double* scratch) {
  const Index together = layout_ == Layout::panels ? kernels::kCodePanel : 1;
  const Index lane = row % together;
  std::uint8_t* const out = &bytes_[(row - lane) * row_bytes_ + 4 * lane];
  if (layout_ == Layout::rows) std::fill(out + frame_.cols, out + row_bytes_, std::uint8_t{0});
  const kernels::CodeTerms terms = kernels::filters().code_row(point, frame_, scratch, out, 4 * together);
  terms_[row] = terms.step;
  terms_[padded_ + row] = terms.radius;
  terms_[2 * padded_ + row] = terms.norm;
}

CodedQueries::CodedQueries(const CodedPoints& points, Index count)
    : frame_(points.frame()),
      stride_(round_up(frame_.cols, kernels::kCodeLine)),
      bytes_(count * stride_),
      scratch_(points.scratch_size()),
      queries_(count) {}

void CodedQueries::set(Index query, const double* point) {
  std::uint8_t* const out = &bytes_[query * stride_];
  std::fill(out + frame_.cols, out + stride_, std::uint8_t{0});
  queries_[query] = {out, kernels::filters().code_query(point, frame_, scratch_.data(), out), 0};
}

void CodedQueries::aim(Index query, double distance) {
  constexpr double kFarthest = 0x1p60;
  const double reach = (distance + queries_[query].terms.radius) * (1 + kernels::kFilterMargin);
  queries_[query].reach = static_cast<float>(reach < kFarthest ? reach : kInfinity);
}

}  // namespace patrec
