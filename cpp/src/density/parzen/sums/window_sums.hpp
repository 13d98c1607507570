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
  /// The bandwidth is not a rule. `factors` is empty unless the windows are adaptive. Queries of either type
  /// are served, but only what the expected type needs is built at once.
  WindowSums(const KernelDensityOptions& options, std::shared_ptr<const KeptRows> rows, Bandwidth chosen,
             Vector factors, bool expects_floats = false);
  WindowSums(const WindowSums&) = delete;
  WindowSums& operator=(const WindowSums&) = delete;
  ~WindowSums() = default;

  ScoringPlan plan() const;
  /// `leaves_out` scores each row without the training rows that equal it.
  void score_block(const DataView& rows, bool leaves_out, double* out, double* scratch) const;
  Vector score(const DataView& x, bool leaves_out) const;
  /// For one column, which is not ignored.
  const SortedLine& line() const;
  const DistinctRows& data() const { return kept->distinct(); }

  const std::shared_ptr<const KeptRows> kept;
  const Bandwidth bandwidth;
  const Vector local_factors;
  const Window window;
  const Reflection reflection;

 private:
  WindowTree tree_of(const DistinctRows& rows) const;
  const WindowTree& tree() const;
  const FloatScan& float_scan() const;
  // The log of the weighted mean of the kernels at a row and its images. The row is changed and put back.
  std::optional<double> sum_on_lattice(double* row, Index left_out) const;
  double sum_on_line(double* row, Index left_out) const;
  void add_up_in(const WindowTree& tree, Span<WindowSum> sums, double* scratch) const;

  double rtol_;
  double atol_;
  bool is_on_line_ = false;
  bool suits_floats_ = false;
  std::optional<Lattice> lattice_;
  std::optional<WindowTree> rim_tree_;
  Lazy<WindowTree> tree_;
  Lazy<std::unique_ptr<const SortedLine>> line_;
  Lazy<FloatScan> float_scan_;
};

}  // namespace patrec
