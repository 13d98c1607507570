#pragma once

#include "em/assignment.hpp"
#include "em/sequences.hpp"

namespace patrec::em {

/// Shares rows out along a Markov chain, with the sequences in parallel. The first row of the chances is for
/// a sequence's first state, and row 1 + i for the state after i. A sequence has the weight of its first row.
/// Every method takes log densities, and overwrites them.
class ForwardBackward final : public Assignment {
 public:
  explicit ForwardBackward(Sequences sequences)
      : Assignment(sequences.rows), sequences_(std::move(sequences)) {}

  const Sequences& sequences() const { return sequences_; }

  /// A row that no path can produce counts as a gap, and makes the log-likelihood -infinity.
  double share_out(const Matrix& chances, Table& table, Matrix& counts) const override;
  /// The log density of each row, given the earlier rows of its sequence.
  Vector log_densities(const Matrix& chances, Table& table) const;

  // These two throw at a sequence that no path can produce.

  /// Leaves each state's probability, given the whole sequence.
  void posteriors(const Matrix& chances, Table& table) const;
  /// The states of the likeliest path.
  std::vector<std::int64_t> best_paths(const Matrix& chances, Table& table) const;

 private:
  /// Goes backward too unless `counts` is null.
  Vector sweep(const Matrix& chances, Table& table, Matrix* counts) const;
  [[noreturn]] void refuse_row(Index row) const;

  Sequences sequences_;
};

}  // namespace patrec::em
