#pragma once

#include "neighbors/index.hpp"
#include "runtime/lazy.hpp"

namespace patrec::svm {

/// The rows that a machine stores, by whose distance it tells how novel a row is.
class Landmarks {
 public:
  struct Rows {
    NeighborIndex index;
    std::vector<std::int32_t> classes;
  };

  /// `variances` scale the columns of dense rows, and may be empty.
  static Rows indexed(const DataView& rows, std::vector<std::int32_t> classes, const Vector& variances);

  /// Writes the closeness of each row to the class of the nearest landmark. `make` is called at the first
  /// use.
  void write_closeness(const DataView& x, Index n_classes, const ScoreBlock& out,
                       FunctionRef<Rows()> make) const;

 private:
  Lazy<Rows> rows_;
};

}  // namespace patrec::svm
