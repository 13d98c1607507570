#pragma once

#include "kernels/filter.hpp"
#include "patrec/classifier.hpp"

namespace patrec {

/// Finds the greatest of many linear discriminants. Products of bytes, whose error has a bound, rule out most
/// classes, and only those that are left are scored.
class ClassFilter {
 public:
  /// Class k scores `slopes[k] . (x - centre) + offsets[k]`.
  ClassFilter(Matrix slopes, Vector centre, Vector offsets);

  static bool suits(const DataView& rows, Index n_classes);
  /// Fills a block that wants `only_best`. False if the rows have gaps or too few classes were ruled out.
  bool score(const DataView& rows, const ScoreBlock& out) const;

 private:
  Vector centre_;
  Vector scales_;  ///< of the columns, which give all of them slopes of one size
  Matrix slopes_;  ///< in those units
  Vector offsets_;
  std::vector<std::uint8_t> panels_;
  std::vector<float> steps_;
  std::vector<float> radii_;
  std::vector<float> norms_;
  double widest_radius_ = 0;
  double longest_slope_ = 0;
};

}  // namespace patrec
