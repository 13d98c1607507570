#pragma once

#include <memory>

#include "density/parzen/kept_rows.hpp"
#include "density/parzen/sums/boxes.hpp"
#include "density/parzen/sums/line.hpp"

namespace patrec {

/// The moments of the boxes of one column, from one pass over rows in any order. No sum is rounded, so the
/// same rows give the same bits when they come back from a file, sorted and merged.
class WindowTally {
 public:
  /// Null unless the rows are many for the boxes that they span, and their weights are whole numbers. The
  /// window is Gaussian. The arguments outlive the result.
  static std::unique_ptr<const WindowTally> of(const Window& window, const KeptRows& rows, const BoxMap& map);
  WindowTally(const Window& window, const KeptRows& rows, const BoxMap& map, std::int64_t first_step,
              Index boxes);

  Index size() const { return moments_.rows(); }
  BoxPlace place(Index box) const { return {0, first_step_ + box}; }
  /// The first is the box's weight.
  const double* moments(Index box) const { return moments_.row(box); }
  /// If the point's box is empty, all the rows that can matter there; otherwise null.
  const SortedLine* rows_around_void(double point) const;

 private:
  /// The rows near empty boxes.
  struct Rim {
    Rim(const Window& window, DistinctRows distinct, double total_weight)
        : rows(std::move(distinct)), line(window, rows, total_weight, no_factors) {}

    DistinctRows rows;
    Vector no_factors;
    SortedLine line;
  };

  bool is_empty(Index box) const { return box < 0 || box >= size() || moments_(box, 0) == 0; }
  std::unique_ptr<const Rim> make_rim() const;

  const Window& window_;
  const KeptRows& rows_;
  BoxMap map_;
  std::int64_t first_step_;
  Matrix moments_;
  Lazy<std::unique_ptr<const Rim>> rim_;
};

}  // namespace patrec
