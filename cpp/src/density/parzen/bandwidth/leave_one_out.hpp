#pragma once

#include "density/parzen/window.hpp"
#include "neighbors/panels.hpp"
#include "runtime/constants.hpp"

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

  /// No class is empty. Radii are in the window's coordinates. A row is left out with all that equal it,
  /// unless `keeps_equal_rows`; then only one observation is. Below each of `least_radii` the window stops
  /// narrowing in one column.
  LeaveOneOut(Span<const DistinctRows> classes, const Window& window, bool keeps_equal_rows,
              const Vector& least_radii, Index most_queries);

  /// False if no class has a row besides the one that is left out.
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
    bool leaves_group;
  };

  void choose_queries(const Vector& row_weights, Index most_queries);
  double widest_radius() const;
  Choice best_of(const std::vector<Query>& queries, double widest, double octaves_apart, Index count) const;
  /// Queries by radii.
  Matrix scores(const std::vector<Query>& queries, const Vector& radii) const;
  void score_query(const Query& query, double* squared_distances, const Vector& radii, double* out) const;
  Vector equal_weights(const Query& query, const double* squared_distances) const;
  double log_volume(double radius) const;
  double density_score(double log_sum, double nearest, double radius) const;
  Index n_classes() const { return length(class_begin_) - 1; }

  WindowShape shape_;
  double deviation_;
  /// The rows class after class, each padded to whole panels with weightless copies.
  Panels<double> points_;
  Vector weights_;
  std::vector<std::int32_t> groups_;  ///< whose rows are left out together; may be empty
  std::vector<Index> class_begin_{0};
  std::vector<Query> queries_;
  double log_volume_;
  Vector log_least_radii_;
  double kept_share_ = 1;
  double log_mean_weight_ = 0;
  /// The weight of one observation, if equal rows are kept, and otherwise infinite.
  double left_out_weight_ = kInfinity;
};

}  // namespace patrec
