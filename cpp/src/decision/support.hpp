#pragma once

#include <map>
#include <mutex>

#include "decision/held_out/trials.hpp"
#include "runtime/function_ref.hpp"

// What a log density cannot tell about a row: that it has a value which the training rows rule out, and
// how it ranks among rows with other gaps.
namespace patrec {

/// The values that a model's training rows allow, beyond what its scores say.
struct Support {
  struct Findings {
    double gap_share = 0;
    bool has_moved = false;         ///< in a column that was constant
    bool has_new_category = false;  ///< in a closed column
  };

  /// Turns each category that the model has not seen into a gap.
  Findings inspect(Span<double> row, bool may_have_gaps = true) const;
  /// The columns that count in a row's density.
  Index observed_columns(Span<const double> row) const;

  /// Closes the columns in which new categories are rarest, while they arise in no more than this share of
  /// the rows. Returns the tried rows with every category that only they hold marked as unseen, or nothing
  /// if there is none.
  Matrix close_columns(const held_out::Trials& trials, double share);
  /// What held-out rows have shown, as entries of a model's state.
  void write_to(State& state) const;
  void read_from(const State& state, Index cols);

  std::vector<ConstantColumn> constants;
  std::vector<Index> category_counts;  ///< by column; empty if none has categories
  std::vector<Index> closed;           ///< ascending
  /// So many moved constants and new categories prove nothing, as where most columns are nearly always 0.
  Index usual_surprises = 0;
  Vector column_shares = {};  ///< in a row's share of gaps; empty if they are equal
};

/// Turns the log density of a row with gaps into that of an equally typical complete row, by how the density
/// scores its own rows under the same gaps. So units and the number of gaps change no rank.
class GapScale {
 public:
  using Scorer = FunctionRef<Vector(const DataView& rows)>;

  /// The mean and the deviation of the density's own log densities.
  struct Spread {
    double mean = 0;
    double deviation = 0;
  };

  /// `typical_rows` are as `Density::typical_rows` gives them.
  GapScale(Matrix typical_rows, const Support& support, Scorer score);

  bool is_known() const { return !rows_.empty(); }
  double as_if_complete(double log_density, Span<const double> gapped_row, const Support& support,
                        Scorer score) const;

 private:
  /// Patterns of gaps recur. Nobody waits for the lock, so a forked child that finds it held goes on.
  struct Memory {
    std::mutex mutex;
    std::map<std::vector<bool>, Spread> spreads;
  };

  Spread spread_under(Span<const double> gapped_row, const Support& support, Scorer score) const;

  Matrix rows_;
  Spread complete_;
  std::unique_ptr<Memory> memory_ = std::make_unique<Memory>();
};

}  // namespace patrec
