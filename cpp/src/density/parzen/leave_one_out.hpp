#pragma once

#include "density/parzen/distinct_rows.hpp"
#include "density/parzen/window_shape.hpp"
#include "neighbors/panels.hpp"

namespace patrec {

/// Searches for the window radius with the best leave-one-out score: the mean log density for one
/// class, and the mean log posterior of the truth for several. Large data is thinned first, so
/// the cost does not grow with the rows.
class LeaveOneOut {
 public:
  struct Choice {
    double radius;
    Vector query_scores;
  };

  /// No class is empty. Columns are measured in `units`; a unit of 0 makes its column ignored.
  LeaveOneOut(Span<const DistinctRows> classes, const Vector& units, const WindowShape& shape);

  /// False if no class has two distinct rows.
  bool is_possible() const { return !queries_.empty(); }
  /// The radius is for all the rows, not for the thinned ones.
  Choice search() const;
  /// Whether one choice for these classes, in any units, beats another by two standard errors.
  bool is_clearly_better(const Choice& choice, const Choice& other) const;

 private:
  struct Query {
    Index position;
    Index class_number;
    double share;
  };

  void choose_queries();
  double widest_radius() const;
  Choice best_of(double widest, double octaves_apart, Index count) const;
  /// Queries by radii.
  Matrix scores(const Vector& radii) const;
  void score_query(const Query& query, double* squared_distances, const Vector& radii, double* out) const;
  Index n_classes() const { return length(class_begin_) - 1; }

  WindowShape shape_;
  /// The rows class after class, each padded to whole panels with weightless copies.
  Panels<double> points_;
  Vector weights_;
  std::vector<std::int32_t> groups_;  ///< whose rows are left out together; may be empty
  std::vector<Index> class_begin_{0};
  std::vector<Query> queries_;
  double kept_share_ = 1;
};

}  // namespace patrec
