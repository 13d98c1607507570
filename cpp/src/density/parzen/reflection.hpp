#pragma once

#include "density/parzen/window_tree.hpp"
#include "model/bounds.hpp"

namespace patrec {

/// Bounded support by the method of images: the density at a point is the unbounded one summed over
/// the point's mirror images, so it integrates to 1 even where a window spans the whole interval.
class Reflection {
 public:
  /// `widest_factor` is the largest local factor. Throws if a point would have too many images.
  Reflection(const Matrix& bounds, Index cols, const Window& window, double widest_factor);

  /// The most images that are summed for a point, itself included.
  double n_images() const { return n_images_; }
  bool contains(const double* row) const;
  /// Extends a finished sum by the images of its point.
  void add_images(const WindowTree& tree, WindowSum& sum, double* scratch) const;
  /// Mirrors a row until it is inside.
  void fold(double* row) const;

 private:
  struct Mirrors {
    Index col;
    Interval sides;  ///< in the window's coordinates
    Index depth;     ///< images beyond each finite side
  };

  void add_images(Index axis, double squared_gap, const WindowTree& tree, WindowSum& sum,
                  double* scratch) const;

  std::vector<Interval> intervals_;
  std::vector<Mirrors> mirrors_;
  double n_images_ = 1;
  bool gaps_add_up_;
};

}  // namespace patrec
