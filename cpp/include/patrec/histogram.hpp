#pragma once

#include "patrec/density.hpp"

namespace patrec {

struct PATREC_API HistogramOptions {
  PATREC_OPTIONS(HistogramOptions);
  static constexpr Index kMostBins = 1000000;

  /// The number of equal bins: one for all columns, or one for each. If there is none, and no
  /// `edges`, Scott's rule chooses.
  PATREC_OPTION(std::vector<Index>, bins, {}, at_least(1).at_most(kMostBins).or_empty());
  /// Ascending edges: one set for all columns, or one for each. They serve unless `bins` has an entry
  /// for each column.
  std::vector<Vector> edges;
  PATREC_OPTION_FORM(edges);
  /// The lower and upper end of equal bins: one row for all columns, or one for each. Where there is
  /// none, or it is infinite, the range of the data serves.
  PATREC_OPTION(Matrix, bounds, {}, any_value());
  /// A weight added to every cell.
  PATREC_OPTION(double, alpha, 0, at_least(0));
  PATREC_OPTION_CHECK();
};

/// A density that is constant in each cell of a grid, and 0 outside it. A bin holds its lower edge,
/// and the last its upper edge too. Only occupied cells are stored, so any number of columns fits.
class PATREC_API Histogram : public ModelKind<Histogram, Density> {
 public:
  using Options = HistogramOptions;
  static constexpr const char* kKind = "histogram";
  static constexpr Index kMostBins = Options::kMostBins;

  explicit Histogram(Options options = {});

  const Options& options() const { return options_; }
  /// The edges of each column. Two equal ones mark a constant column, which is ignored.
  const std::vector<Vector>& edges() const;
  /// The bin numbers of each occupied cell, in lexicographic order.
  const Array<std::int32_t>& cells() const;
  /// The weight of the training rows in each of `cells()`.
  const Vector& counts() const;

  std::vector<Index> ignored_columns() const override;
  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, double* out, double* scratch) const override;
  LeaveOut leaves_out() const override { return LeaveOut::exactly; }
  Vector score_left_out(const DataView& x, const Vector& weights) const override;

 protected:
  void fit_rows(const DataView& x, const FitContext& context) override;
  Matrix draw(Index n_samples, std::uint64_t random_state) const override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  struct Fitted;

  const Fitted& fitted() const;

  Options options_;
  std::shared_ptr<const Fitted> fitted_;
};

}  // namespace patrec
