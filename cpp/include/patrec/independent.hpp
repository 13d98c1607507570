#pragma once

#include "patrec/density.hpp"

namespace patrec {

struct PATREC_API IndependentOptions {
  PATREC_OPTIONS(IndependentOptions);
  std::vector<IndependentPart> parts;  ///< every column belongs to exactly one
  PATREC_OPTION_FORM(parts);
  PATREC_OPTION_CHECK();
};

/// The product of any densities over groups of columns. A part that cannot take gaps is fitted to,
/// and scores, only the rows in which all its columns are observed. If a class of a classifier has no
/// such row, the part is fitted to points that are spread evenly over the columns' ranges.
class PATREC_API Independent : public ModelKind<Independent, Density> {
 public:
  using Options = IndependentOptions;
  static constexpr const char* kKind = "independent";

  explicit Independent(Options options);
  /// A product of densities that are already fitted.
  static Independent from_densities(std::vector<IndependentPart> parts);

  const Options& options() const { return options_; }
  Traits traits() const override;
  /// The fitted density of each part; null if one of its columns was never observed.
  std::vector<std::shared_ptr<const Density>> part_densities() const;

  std::vector<Index> category_counts() const override;
  std::vector<Index> ignored_columns() const override;
  std::vector<IndependentPart> factors() const override;
  std::optional<NormalLaw> normal_law() const override;
  std::optional<Index> free_parameters() const override;
  ScoringPlan scoring_plan() const override { return plan_; }
  void score_block(const DataView& rows, double* out, double* scratch) const override;
  State accumulate(const DataView& x) const override;
  State merge_statistics(const State& first, const State& second) const override;
  State statistics() const override;

 protected:
  void fit_rows(const DataView& x, const FitContext& context) override;
  void update_rows(const DataView& x, const FitContext& context, bool has_earlier_rows) override;
  void finish(const State& statistics, const FitContext& context) override;
  Matrix draw(Index n_samples, std::uint64_t random_state) const override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  struct FittedPart {
    std::shared_ptr<const Density> density;
    bool has_rows = false;
  };

  void require_columns(Index cols) const;
  void adopt(std::vector<FittedPart> fitted);
  /// Gives the parts without rows their stand-ins, gathers the notes, and adopts the parts.
  void conclude(std::vector<FittedPart> fitted, const FitContext& context, const DataView* x);

  Options options_;
  std::vector<FittedPart> fitted_;
  ScoringPlan plan_;
};

}  // namespace patrec
