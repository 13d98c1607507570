#pragma once

#include <vector>

#include "kernels/filter.hpp"
#include "runtime/buffer.hpp"

namespace patrec {

/// The byte codes of some points, for kernels/filter.hpp.
class CodedPoints {
 public:
  enum class Layout : std::uint8_t { panels, rows };

  /// The frame's centre must outlive this.
  CodedPoints(Index size, kernels::CodeFrame frame, Layout layout);

  /// The doubles of scratch that coding a point takes.
  Index scratch_size() const { return round_up(frame_.cols, 16); }
  /// May be called from many threads, once for each row.
  void set(Index row, const double* point, double* scratch);
  const kernels::CodeFrame& frame() const { return frame_; }
  kernels::CodedRows view() const {
    return {bytes_.data(), row_bytes_, terms_.data(), &terms_[padded_], &terms_[2 * padded_]};
  }

 private:
  kernels::CodeFrame frame_;
  Layout layout_;
  Index padded_;
  Index row_bytes_;
  Buffer<std::uint8_t> bytes_;
  Buffer<float> terms_;
};

/// Queries in the frame of some coded points.
class CodedQueries {
 public:
  CodedQueries(const CodedPoints& points, Index count);

  void set(Index query, const double* point);
  /// Lets every point within this distance of the query, in the frame's scale, pass.
  void aim(Index query, double distance);
  const kernels::CodedQuery& operator[](Index query) const { return queries_[query]; }

 private:
  kernels::CodeFrame frame_;
  Index stride_;
  Buffer<std::uint8_t> bytes_;
  Buffer<> scratch_;
  std::vector<kernels::CodedQuery> queries_;
};

}  // namespace patrec
