#pragma once

#include "density/discrete/row_reader.hpp"
#include "patrec/classifier.hpp"
#include "runtime/buffer.hpp"
#include "runtime/constants.hpp"

namespace patrec {

/// Log-likelihoods as sums of table rows: a row for each cell, a lane for each class.
///
/// Rows are scaled and subtracted, which the logarithm of zero would turn into NaN. A table that
/// needs it therefore counts zero probabilities in a second set of lanes, and stays finite.
class ScoreTable {
 public:
  ScoreTable() = default;
  /// Zeros. The row `baseline()`, which follows those of the cells, is the score of a row of zeros.
  ScoreTable(Index n_cells, Index n_classes, bool has_zero_probability);

  Index baseline() const { return n_cells_; }
  /// The doubles that `sums` must hold.
  Index width() const { return width_; }

  void add_term(Index cell, Index class_number, double factor, double log_probability) {
    double* row = values_.data() + cell * width_;
    if (log_probability > -kInfinity) {
      row[class_number] += factor * log_probability;
    } else if (has_zero_probability_) {
      row[n_classes_ + class_number] += factor;
    }
  }

  void start_at_zero(double* sums) const;
  void start_at_baseline(double* sums) const;
  void subtract_from_baseline(double* sums) const;
  void add(const double* cells, Index count, double* sums) const;
  /// The entries' columns are cells, and their values factors.
  void add(const Entries& entries, double* sums) const;
  /// Writes the scores of one row, each plus `shared`.
  void write(const double* sums, double shared, const ScoreBlock& out, Index row) const;

 private:
  Index n_cells_ = 0;
  Index n_classes_ = 0;
  Index width_ = 0;
  bool has_zero_probability_ = false;
  Buffer<double> values_;
};

}  // namespace patrec
