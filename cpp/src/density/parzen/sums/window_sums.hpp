#pragma once

#include <optional>

#include "density/parzen/reflection.hpp"
#include "density/parzen/sums/float_scan.hpp"
#include "density/parzen/sums/lattice.hpp"
#include "density/parzen/sums/line.hpp"
#include "density/parzen/sums/window_tree.hpp"

namespace patrec {

/// A fitted Parzen density. Each point is summed in the quickest way that is precise enough there, which does
/// not depend on the other points.
class WindowSums {
 public:
  /// The bandwidth is not a rule. `factors` is empty unless the windows are adaptive.
  WindowSums(const KernelDensityOptions& options, DistinctRows rows, Bandwidth chosen, Vector factors);
  WindowSums(const WindowSums&) = delete;
  WindowSums& operator=(const WindowSums&) = delete;
  ~WindowSums() = default;

  ScoringPlan plan() const;
  /// `leaves_out` scores each row without the training rows that equal it.
  void score_block(const DataView& rows, bool leaves_out, double* out, double* scratch) const;
  Vector score(const DataView& x, bool leaves_out) const;
  /// For one column, which is not ignored.
  const SortedLine& line() const { return *line_; }

  DistinctRows data;
  const double total_weight;
  const Bandwidth bandwidth;
  const Vector local_factors;
  const Window window;
  const Reflection reflection;

 private:
  bool suits_float_scan(const DataView& rows) const;
  // The log of the weighted mean of the kernels at a row and its images. The row is changed and put back.
  std::optional<double> sum_on_lattice(double* row, Index left_out) const;
  double sum_on_line(double* row, Index left_out) const;
  void add_up_in_tree(Span<WindowSum> sums, double* scratch) const;

  bool is_fixed_normal_;
  double tolerance_;
  std::optional<Lattice> lattice_;
  /// Unless the line serves.
  std::optional<WindowTree> tree_;
  std::optional<SortedLine> line_;
  Lazy<FloatScan> float_scan_;
};

}  // namespace patrec
