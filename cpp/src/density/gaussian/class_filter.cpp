#include "density/gaussian/class_filter.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/contenders.hpp"
#include "linalg/views.hpp"
#include "model/pack.hpp"
#include "runtime/buffer.hpp"
#include "runtime/constants.hpp"

namespace patrec {
namespace {

// Coding a row costs about as much as scoring it under this many classes.
constexpr Index kFewestFilteredClasses = 128;
// A class that is scored alone costs as much as this many in a product of matrices.
constexpr Index kCostOfSurvivor = 16;
// Up to here no rough score overflows float32.
constexpr double kLargestError = 1e20;

using Floats = Eigen::Array<float, 1, Eigen::Dynamic>;

}  // namespace

bool ClassFilter::suits(const DataView& rows, Index n_classes) {
  return n_classes >= kFewestFilteredClasses && rows.rows() >= 4 && rows.cols() >= kernels::kCodeLine &&
         rows.cols() <= kernels::kMostFilterColumns;
}

ClassFilter::ClassFilter(Matrix slopes, Vector centre, Vector offsets)
    : centre_(std::move(centre)),
      scales_(centre_.size()),
      slopes_(std::move(slopes)),
      offsets_(std::move(offsets)) {
  using kernels::kCodePanel;
  const Index dims = slopes_.cols();
  const Index row_bytes = round_up(dims, 4);
  const Index room = round_up(slopes_.rows(), kernels::kMarkRows);
  auto scales = linalg::as_array(scales_);
  for (Index k = 0; k < slopes_.rows(); ++k) scales = scales.max(linalg::as_array(slopes_).row(k).abs());
  linalg::as_array(slopes_).rowwise() /= (scales > 0).select(scales, 1);
  panels_.resize(room * row_bytes + kernels::kPanelSlack);
  steps_ = radii_ = norms_ = std::vector<float>(room);
  Vector scratch(round_up(dims, kCodePanel));
  for (Index k = 0; k < slopes_.rows(); ++k) {
    std::uint8_t* codes = &panels_[(k - k % kCodePanel) * row_bytes + k % kCodePanel * 4];
    const kernels::CodeTerms terms = kernels::filters().code_row(slopes_.row(k), {nullptr, 1, dims},
                                                                 scratch.data(), codes, 4 * kCodePanel);
    steps_[k] = terms.step;
    widest_radius_ = std::max<double>(widest_radius_, terms.radius);
    longest_slope_ = std::max<double>(longest_slope_, std::sqrt(terms.norm));
  }
}

// With codes a' and z' within radii r and s of a slope a and a row z, a . z is within |a'| s + r (|z'| + s)
// of a' . z'.
bool ClassFilter::score(const DataView& rows, const ScoreBlock& out) const {
  constexpr Index kBatch = kernels::kMostMarkedQueries;
  const kernels::FilterKernels& kernel = kernels::filters();
  const Index dims = slopes_.cols();
  const Index classes = slopes_.rows();
  const Index room = length(steps_);
  const Index line = round_up(dims, kernels::kCodeLine);
  const linalg::RowArray exact_bases =
      linalg::as_array(offsets_) + Eigen::Map<const linalg::RowArray>(out.rounds_under, classes);
  Floats bases = Floats::Constant(room, -std::numeric_limits<float>::infinity());
  bases.head(classes) = exact_bases.cast<float>();
  const double rounding =
      kernels::kFilterMargin * exact_bases.isFinite().select(exact_bases.abs(), 0).maxCoeff();
  const Buffer<> points(kBatch * dims + line);
  const Buffer<std::uint8_t> bytes(kBatch * line);
  const Buffer<std::int32_t> products(kBatch * room);
  const Buffer<std::uint64_t> marks(kBatch * room / kernels::kMarkRows);
  std::fill_n(bytes.data(), kBatch * line, 0);
  for (Index k = 0; k < classes; ++k) std::fill_n(out.values + k * out.stride, kTileRows, -kInfinity);

  Floats estimates(room);
  std::vector<std::int32_t> listed(room);
  Index allowed = rows.rows() * classes / kCostOfSurvivor;
  for (Index first = 0; first < rows.rows(); first += kBatch) {
    const Index count = std::min(kBatch, rows.rows() - first);
    if (pack_rows(rows.slice(first, count), centre_.data(), points.data(), dims, Missing::allow))
      return false;
    Eigen::Map<linalg::Rows> z(points.data(), count, dims);
    z.rowwise() *= linalg::as_array(scales_);
    kernels::CodedQuery queries[kBatch];
    for (Index q = 0; q < count; ++q) {
      queries[q] = {&bytes[q * line],
                    kernel.code_query(&z(q, 0), {nullptr, 1, dims}, &points[kBatch * dims], &bytes[q * line]),
                    0};
    }
    kernel.mark({panels_.data(), round_up(dims, 4), steps_.data(), radii_.data(), norms_.data()}, queries,
                count, {0, room, products.data(), marks.data()});
    for (Index q = 0; q < count; ++q) {
      const kernels::CodeTerms& terms = queries[q].terms;
      const double error =
          longest_slope_ * terms.radius + widest_radius_ * (std::sqrt(terms.norm) + terms.radius) + rounding;
      if (!(error < kLargestError)) return false;
      const Index left =
          kernels::contenders().list({&products[q * room], steps_.data(), bases.data(), room, terms.step},
                                     static_cast<float>(2 * error), estimates.data(), listed.data());
      allowed -= left;
      if (allowed < 0) return false;
      for (Index i = 0; i < left; ++i) {
        const Index k = listed[i];
        out.values[k * out.stride + first + q] =
            left == 1 ? 0 : offsets_[k] + (linalg::as_array(slopes_).row(k) * z.row(q)).sum();
      }
    }
  }
  return true;
}

}  // namespace patrec
