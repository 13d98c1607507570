#pragma once

#include "density/parzen/window.hpp"
#include "model/bounds.hpp"
#include "runtime/function_ref.hpp"

namespace patrec {

/// Bounded support by the method of images: the density at a point is the unbounded one summed over
/// the point's mirror images, so it integrates to 1 even where a window spans the whole interval.
class Reflection {
 public:
  /// `widest_factor` is the largest local factor. Throws if a point would have too many images.
  Reflection(const Matrix& bounds, Index cols, const Window& window, double widest_factor);

  bool is_bounded() const { return !intervals_.empty(); }
  bool has_images() const { return !mirrors_.empty(); }
  /// The most images that are summed for a point, itself included.
  double n_images() const { return n_images_; }
  bool contains(const double* row) const {
    for (Index j = 0; j < length(intervals_); ++j) {
      if (!intervals_[j].contains(row[j])) return false;
    }
    return true;
  }
  /// Moves a row to each of its images in turn, calls `visit` there, and puts it back. It skips those that
  /// `is_beyond` rules out by their squared distance from the bounds, in radii.
  void for_each_image(double* row, FunctionRef<bool(double)> is_beyond, FunctionRef<void()> visit) const {
    if (has_images()) visit_images(0, 0, row, is_beyond, visit);
  }
  /// Mirrors a row until it is inside.
  void fold(double* row) const;

 private:
  struct Mirrors {
    Index col;
    double slope;
    Index depth;  ///< images beyond each finite side
  };

  void visit_images(Index axis, double squared_gap, double* row, FunctionRef<bool(double)> is_beyond,
                    FunctionRef<void()> visit) const;

  std::vector<Interval> intervals_;
  std::vector<Mirrors> mirrors_;
  double n_images_ = 1;
  bool gaps_add_up_;
};

}  // namespace patrec
