#pragma once

#include "neighbors/filter/coded_points.hpp"
#include "neighbors/filter/measurer.hpp"
#include "neighbors/filter/sketch.hpp"

namespace patrec {

/// Exact Euclidean brute force, in which products of bytes rule most rows out. Where sketches pay, their
/// codes are tested first, and those of the whole points only for the rows that pass.
class ByteFilter {
 public:
  static bool serves(const MetricSpace& space, Index rows);

  /// Stores the rows in `kept`, and codes them in the same pass.
  ByteFilter(const MetricSpace& space, Index size, RowSource stored, std::optional<StoredRows>& kept);
  ByteFilter(const ByteFilter&) = delete;
  ByteFilter& operator=(const ByteFilter&) = delete;

  /// Has the effect of measuring every row for each gatherer.
  void search(Measurer& measurer, Span<Gatherer> gatherers) const;

 private:
  class Pass;

  void choose_frame(RowSource points, Index cols);

  Index size_;
  Vector centre_;
  double scale_ = 1;  ///< a power of two that brings most centred points near length 1
  std::optional<Sketch> sketch_;
  std::optional<CodedPoints> codes_;
  std::optional<CodedPoints> sketch_codes_;
};

}  // namespace patrec
