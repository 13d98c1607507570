#pragma once

#include "density/gaussian/class_gaussians.hpp"

namespace patrec {

/// Log densities of some queries under full covariances of fewer rows than columns, for any shrinkage above
/// zero. In units of its target a shrunk covariance has the axes of the rows' scatter, so one decomposition
/// serves all.
class SpanScores {
 public:
  /// The rows are complete, and `moments` are their diagonal ones.
  SpanScores(const DataView& x, const Labels& y, const Moments& moments, const ShrunkStructure& recipe,
             const FitContext& context, const DataView& queries);

  /// A row for each class and a column for each query; -infinity for a class without rows.
  Matrix log_densities(double shrinkage) const;

 private:
  /// One covariance, and the classes that have it.
  struct Part {
    std::vector<Index> classes;
    double columns = 0;
    double log_volume = 0;  ///< of the target
    Vector values;          ///< of the scatter along each axis
    Matrix places;          ///< of the queries, then of the means, on axes of those squared lengths
    Matrix distances;       ///< squared, classes x queries
  };

  static Part part_of(Matrix root, const Vector& target, const Matrix& means, std::vector<Index> classes,
                      const Matrix& queries);

  Index n_classes_;
  Index n_queries_;
  std::vector<Part> parts_;
};

}  // namespace patrec
