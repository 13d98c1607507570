#pragma once

#include "patrec/rank_transformer.hpp"

namespace patrec::automatic {

/// The forms in which members read a table. All but the first have no gaps.
enum class View : std::uint8_t {
  raw,
  standard,  ///< standardised numbers with the mean for a gap, and flags for categories and for common gaps
  ranks,     ///< the same with normal scores
  bins,      ///< codes of quantile bins and of categories; a gap is the last
  unflagged  ///< `standard` without the flags for gaps, which would make a rare gap look novel
};
inline constexpr const char* kViewNames[] = {"raw", "standard", "ranks", "bins", "unflagged"};

/// Turns any table into its views. It never sees the labels, so it is fitted once for all folds.
class Encoder {
 public:
  Encoder(const DataView& x, const Schema& schema, const FitContext& context);
  Encoder(const State& state, Index cols);
  State state() const;

  Index width(View view) const;
  /// From `cols` raw values to `width(view)`.
  void encode(View view, const double* row, double* out) const;
  Matrix encode(View view, const DataView& x) const;

 private:
  struct Source {
    Index column = 0;
    double mean = 0;
    double deviation = 0;  ///< 0 for a column of categories
    Vector categories;     ///< the codes of the common ones, ascending
    bool flags_gaps = false;
    Vector shares = {};  ///< of those categories, which stand for a gap as the mean does among numbers
  };

  void find_widths();

  Index cols_;
  std::vector<Source> sources_;  ///< without columns that say nothing
  std::unique_ptr<const RankTransformer> ranks_;
  Index unflagged_width_ = 0;
  Index flags_ = 0;
};

}  // namespace patrec::automatic
