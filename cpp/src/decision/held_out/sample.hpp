#pragma once

#include "decision/held_out/folds.hpp"
#include "model/class_change.hpp"
#include "model/sparse_rows.hpp"
#include "patrec/schema.hpp"

namespace patrec::held_out {

/// A copy of some rows, dense or sparse, with what else is known of each.
struct LabelledRows {
  Matrix dense;
  SparseRows sparse;  ///< without offsets if the rows are dense
  std::vector<std::int32_t> classes;
  std::vector<std::int32_t> groups;  ///< empty if there are none
  Vector weights;
  Vector own_weights;  ///< as the rows came; only `Sample::rows` sets them
  Vector draws;        ///< a number from 0 to 1 for each row; a sample keeps the lowest

  Index size() const { return length(classes); }
  DataView unweighted() const { return sparse.offsets.empty() ? DataView(dense) : sparse.view(); }
  /// These rows in any form, with their weights unless those are all 1.
  DataView weighted(const DataView& rows) const;
  DataView view() const { return weighted(unweighted()); }
};

/// A `first_draw` for a part, since parts that are summarised apart must not all sample the same places.
std::uint64_t fingerprint(const DataView& x);

/// A sample of bounded size from the rows that a model has learned, in which rare classes are ample and
/// groups whole, if they are many. It is immutable, and samples of parts join into one of the whole.
class Sample {
 public:
  Sample(Index n_classes, Index capacity) : seen_(n_classes), capacity_(capacity) {}

  /// At most `most_rows` rows like those of `x`, and no more than fill `most_cells`.
  static Index capacity_for(const DataView& x, Index most_rows, Index most_cells);

  /// `classes` and `groups` may be empty. Parts that are sampled apart need different `first_draw`s.
  Sample with_rows(const DataView& x, Codes classes, Codes groups = {}, std::uint64_t first_draw = 0) const;
  Sample joined(const Sample& other) const;
  /// Without the rows of the classes that have gone.
  Sample renumbered(const ClassChange& change) const;
  /// The numbers in `x` of the rows that `with_rows` would keep.
  std::vector<Index> chosen_rows(const DataView& x, Codes classes, Codes groups) const;

  double table_rows() const;
  Index size() const;
  Index capacity() const { return capacity_; }
  /// Weights have their usual size, and restore the classes' shares.
  LabelledRows rows() const;

  State state() const;
  static Sample from_state(const State& state);

 private:
  struct Choice;

  Choice choose(const DataView& x, Codes classes, Codes groups, std::uint64_t first_draw);
  Vector kept_shares() const;
  LabelledRows gather(Index first_chunk, const Vector& shares) const;
  void append(std::shared_ptr<const LabelledRows> chunk);

  /// Each is at least twice as long as the next, so that a stream of single rows copies each only a few
  /// times.
  std::vector<std::shared_ptr<const LabelledRows>> chunks_;
  Vector seen_;  ///< rows of each class
  Index capacity_;
};

}  // namespace patrec::held_out
