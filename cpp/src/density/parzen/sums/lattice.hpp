#pragma once

#include "density/parzen/sums/region.hpp"
#include "density/parzen/sums/tally.hpp"
#include "density/parzen/sums/translation.hpp"
#include "density/parzen/window.hpp"
#include "runtime/constants.hpp"

namespace patrec {

/// A weighted mean of kernels, and the most by which it can be wrong.
struct BoundedSum {
  double value = 0;
  double error = 0;
};

/// A fast Gauss transform in one or two columns. In each box around the crowded ones, the sum of all windows
/// is one polynomial. Its error is bounded box by box, from the weight that is near, so that the caller can
/// tell where it is also small as a share of the sum.
class Lattice {
 public:
  /// In bandwidths. Windows that are further away are left to the error.
  static constexpr double kReach = kBoxSide * kBoxReach;

  /// For a Gaussian window that ignores no column. With mirror images, it reaches further beyond the rows.
  /// The window and the rows outlive it.
  Lattice(const Window& window, const KeptRows& rows, bool has_images);

  /// True if the rows are too few or too scattered for it to pay.
  bool empty() const { return cells_.empty(); }
  /// The error is infinite where there is no polynomial.
  BoundedSum at(const double* row) const {
    const double across = rows_ == 1 ? 0.0 : row[0];
    const double along = row[rows_ == 1 ? 0 : 1];
    const auto place = map_.place_of(across, along, BoxMap::kFarthest / 2);
    const Index number = place ? region_.find(*place) : -1;
    if (number < 0) return {0, kInfinity};
    const Cell& cell = cells_[number];
    return {evaluate_(&series_[number * block_size()], rows_, cell.frame, across, along), cell.error};
  }
  /// A few rows that give the whole sum at a point of one column, or null if none are known.
  const SortedLine* rows_around(double point) const {
    return tally_ ? tally_->rows_around_void(point) : nullptr;
  }
  /// The rows of two columns without those that lie deep within a crowd; none if no row does.
  const DistinctRows& rim() const { return rim_; }
  /// Whether the rim gives the whole sum at a row, to one part in 1e11.
  bool is_served_by_rim(const double* row) const {
    if (rim_.size() == 0) return false;
    const auto place = map_.place_of(row[0], row[1]);
    return place && near_core_.find(*place) < 0;
  }

 private:
  struct Cell {
    kernels::SeriesFrame frame;
    double error;
  };
  struct Stage;

  Index block_size() const { return rows_ * kernels::kSeriesTerms; }
  Index across(Index steps) const { return rows_ == 1 ? 0 : steps; }
  Region affordable_region(const Boxes& boxes, Index budget, Index margin) const;
  Stage moments(const Boxes& boxes, double total_weight) const;
  Stage moments(const WindowTally& tally, double total_weight) const;
  void find_rim(const Boxes& boxes, const Stage& occupied);
  void spread(Stage stage);
  Stage translated(const Stage& from, Region to, bool is_across) const;

  Index rows_;  ///< of a block of coefficients
  BoxMap map_;
  std::unique_ptr<const WindowTally> tally_;
  Region region_;
  Region near_core_;
  DistinctRows rim_;
  std::vector<Cell> cells_;
  Buffer<> series_;
  decltype(kernels::SeriesKernels::evaluate) evaluate_ = kernels::series().evaluate;
};

}  // namespace patrec
