#include "neighbors/filter/byte_filter.hpp"

#include "neighbors/filter/shortlist.hpp"

namespace patrec {
namespace {

using kernels::kMarkRows;

constexpr Index kFewestFilteredRows = 256;
constexpr Index kFewestFilteredValues = 3U << 13U;
/// A block's codes stay in the second-level cache, and its products in the first.
constexpr Index kBlockCodes = 1U << 18U;
constexpr Index kMostBlockRows = 1024;
constexpr Index kPointsAtOnce = 48;

}  // namespace

bool ByteFilter::serves(const MetricSpace& space, Index rows) {
  return space.norm().kind == kernels::Norm::Kind::euclidean && space.cols() <= kernels::kMostFilterColumns &&
         rows >= kFewestFilteredRows && rows * space.cols() >= kFewestFilteredValues;
}

ByteFilter::ByteFilter(const MetricSpace& space, Index size, RowSource stored,
                       std::optional<StoredRows>& kept)
    : size_(size) {
  const Index cols = space.cols();
  const auto read = [&](Index begin, Index count, double* out) {
    stored(begin, count, out);
    space.complete(MetricSpace::Role::indexed, out, count);
  };
  choose_frame(read, cols);
  sketch_ = Sketch::of(size_, read, centre_, scale_);
  codes_.emplace(size_, kernels::CodeFrame{centre_.data(), scale_, cols},
                 sketch_ ? CodedPoints::Layout::rows : CodedPoints::Layout::panels);
  if (sketch_)
    sketch_codes_.emplace(size_, kernels::CodeFrame{nullptr, 1, sketch_->cols()},
                          CodedPoints::Layout::panels);

  const Index step = sketch_ ? kPointsAtOnce : std::min(round_up(1 + 2048 / cols, 8), kPointsAtOnce);
  WorkerScratch<> scratch(codes_->scratch_size());
  const auto code = [&](Index begin, Index count, double* points, int worker) {
    space.complete(MetricSpace::Role::indexed, points, count);
    for (Index r = 0; r < count; ++r) codes_->set(begin + r, points + r * cols, scratch[worker]);
    if (!sketch_) return;
    const Matrix sketches = sketch_->sketches_of(points, count);
    for (Index r = 0; r < count; ++r) sketch_codes_->set(begin + r, sketches.row(r), scratch[worker]);
  };
  const StoredRows::Reader reader{step, code};
  kept.emplace(size, space.stored_cols(), cols, stored, &reader);
}

void ByteFilter::choose_frame(RowSource points, Index cols) {
  const Matrix sample = spaced_rows(size_, cols, points, 63);
  centre_ = sampled_medians(sample.rows(), cols, [&](Index row, Index col) { return sample(row, col); });
  Vector sizes;
  for (Index r = 0; r < sample.rows(); ++r) {
    double size = 0;
    for (Index j = 0; j < cols; ++j) size = std::max(size, std::abs(sample(r, j) / 2 - centre_[j] / 2));
    if (size > 0) sizes.push_back(size);
  }
  std::sort(sizes.begin(), sizes.end());
  if (!sizes.empty()) scale_ = std::min(unit_scale(sizes[sizes.size() / 2]), 0x1p200);
}

/// One reading of the codes, for many queries.
class ByteFilter::Pass {
 public:
  Pass(const ByteFilter& filter, Measurer& measurer, Span<Gatherer> gatherers)
      : filter_(filter),
        measurer_(measurer),
        gatherers_(gatherers),
        queries_(*filter.codes_, gatherers.size()),
        lists_(gatherers.size()),
        marked_(filter.sketch_ ? *filter.sketch_codes_ : *filter.codes_),
        at_once_(kernels::filters().marked_queries(marked_.view().row_bytes)),
        products_(std::min(at_once_, gatherers.size()) * kMostBlockRows) {
    for (Index q = 0; q < gatherers.size(); ++q) {
      queries_.set(q, gatherers[q].query);
      lists_[q].start(gatherers[q], queries_[q].terms, filter.scale_);
    }
    if (filter.sketch_) sketch_queries();
  }

  void run() {
    const Index most =
        std::clamp(kBlockCodes / length(filter_.centre_) / kMarkRows * kMarkRows, kMarkRows, kMostBlockRows);
    // Blocks start small, since a query's reach shrinks only between them.
    for (Index begin = 0, end = 0; begin < filter_.size_; begin = end) {
      end = std::min(begin + std::clamp(begin, kMarkRows, most), filter_.size_);
      crowded_.clear();
      for (Index q = 0; q < gatherers_.size(); q += at_once_)
        test(begin, end, q, std::min(at_once_, gatherers_.size() - q));
      measurer_.measure_all(begin, end, crowded_);
      check_interrupt();
    }
    for (Shortlist& list : lists_) {
      list.finish(measurer_);
      check_interrupt();
    }
  }

 private:
  void sketch_queries() {
    const Index cols = length(filter_.centre_);
    sketches_.emplace(*filter_.sketch_codes_, gatherers_.size());
    for (Index first = 0; first < gatherers_.size(); first += kPointsAtOnce) {
      Matrix points(std::min(kPointsAtOnce, gatherers_.size() - first), cols);
      for (Index r = 0; r < points.rows(); ++r) std::copy_n(gatherers_[first + r].query, cols, points.row(r));
      const Matrix sketches = filter_.sketch_->sketches_of(points.data(), points.rows());
      for (Index r = 0; r < points.rows(); ++r) sketches_->set(first + r, sketches.row(r));
    }
  }

  void test(Index begin, Index end, Index first, Index count) {
    const kernels::FilterKernels& kernel = kernels::filters();
    const kernels::CodedRows codes = filter_.codes_->view();
    const Index rows = round_up(end - begin, kMarkRows);
    for (Index q = first; q < first + count; ++q) {
      queries_.aim(q, lists_[q].reach());
      if (sketches_) sketches_->aim(q, lists_[q].reach());
    }
    std::uint64_t marks[kernels::kMostMarkedQueries * kMostBlockRows / kMarkRows];
    kernel.mark(marked_.view(), &(sketches_ ? *sketches_ : queries_)[first], count,
                {begin, rows, products_.data(), marks});
    // Where the codes cannot tell rows apart, it is quicker to measure them all at once. Early on many
    // pass by right.
    const Index k = gatherers_[first].goal().k;
    const Index crowd = rows / 8 + 4 * k * rows / std::max<Index>(begin, 1);
    for (Index i = 0; i < count; ++i) {
      const kernels::FilterBlock own{begin, rows, &products_[i * rows], marks + i * rows / kMarkRows};
      std::uint16_t listed[kMostBlockRows];
      Index passed = kernel.list(own, listed);
      if (sketches_) passed = kernel.refine(codes, queries_[first + i], own, listed, passed);
      if (passed > crowd) {
        crowded_.push_back(&gatherers_[first + i]);
      } else if (passed > 0) {
        lists_[first + i].take(codes, own, {listed, passed}, measurer_);
      }
    }
  }

  const ByteFilter& filter_;
  Measurer& measurer_;
  Span<Gatherer> gatherers_;
  CodedQueries queries_;
  std::optional<CodedQueries> sketches_;
  std::vector<Shortlist> lists_;
  const CodedPoints& marked_;  ///< the codes that are tested first
  Index at_once_;
  Buffer<std::int32_t> products_;
  std::vector<Gatherer*> crowded_;
};

void ByteFilter::search(Measurer& measurer, Span<Gatherer> gatherers) const {
  if (8 * gatherers[0].goal().k < size_) return Pass(*this, measurer, gatherers).run();
  std::vector<Gatherer*> all;
  all.reserve(gatherers.size());
  for (Gatherer& gatherer : gatherers) all.push_back(&gatherer);
  measurer.measure_all(0, size_, all);
}

}  // namespace patrec
