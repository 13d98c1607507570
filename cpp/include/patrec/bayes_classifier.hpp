#pragma once

#include "patrec/classifier.hpp"

namespace patrec {

/// A classifier that holds one fitted density for each class. Presets that choose the densities in
/// their own way derive from it.
class PATREC_API DensityClassifier : public Classifier {
 public:
  using Classifier::Classifier;

  Traits traits() const override;
  std::shared_ptr<const Density> class_density(Index class_number) const override;
  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const override;
  LeaveOut leaves_out() const override;
  void score_left_out(const DataView& x, Span<const std::int32_t> classes, const Vector& weights,
                      const ScoreBlock& out) const override;
  std::vector<ConstantColumn> constant_columns() const override;
  std::vector<Index> category_counts() const override;

 protected:
  /// The unfitted density to copy: one for all classes, or one for each.
  virtual Densities prototypes() const = 0;
  /// Fits a copy of its prototype to the rows of each class.
  void fit_densities(const Densities& prototypes, const DataView& x, const Labels& y,
                     const FitContext& whole);
  /// With variances to lend, and a note, if a class is scarce.
  FitContext with_lent_rows(FitContext whole);
  /// Takes fitted densities, null for a class without rows, and gathers their notes.
  void adopt_densities(Densities densities);

  void fit_rows(const DataView& x, const Labels& y, const FitContext& context) override;
  void update_rows(const DataView& x, const Labels& y, const FitContext& whole,
                   bool has_earlier_rows) override;
  State accumulate(const DataView& x, const Labels& y) const override;
  State merge_statistics(const State& first, const State& second) const override;
  void finish(const State& statistics, const FitContext& whole) override;
  void renumber_classes(const ClassChange& change, const FitContext& whole) override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  Densities densities_;
  ScoringPlan plan_;
};

struct PATREC_API BayesClassifierOptions {
  PATREC_OPTIONS(BayesClassifierOptions);
  Densities densities;  ///< one to copy for every class, or one for each class
  PATREC_OPTION_FORM(densities);
};

/// Bayes' rule over any class densities.
class PATREC_API BayesClassifier : public ModelKind<BayesClassifier, DensityClassifier> {
 public:
  using Options = BayesClassifierOptions;
  static constexpr const char* kKind = "bayes_classifier";

  explicit BayesClassifier(const Density& density, DecisionOptions decision = {});
  explicit BayesClassifier(Options options, DecisionOptions decision = {});
  /// A classifier from densities that are already fitted, which are taken at their word. Labels default to 0,
  /// 1, ... and priors to equal ones.
  static BayesClassifier from_densities(Densities densities, std::vector<Value> labels = {},
                                        DecisionOptions decision = {});

  const Options& options() const { return options_; }

 protected:
  Densities prototypes() const override { return options_.densities; }
  void renumber_classes(const ClassChange& change, const FitContext& whole) override;

 private:
  Options options_;
};

}  // namespace patrec
