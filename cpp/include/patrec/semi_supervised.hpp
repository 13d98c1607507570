#pragma once

#include "patrec/classifier.hpp"

namespace patrec {

struct PATREC_API SemiSupervisedOptions {
  PATREC_OPTIONS(SemiSupervisedOptions);
  std::shared_ptr<const Classifier> classifier;  ///< generative; its own decision options play no part
  PATREC_OPTION_FORM(classifier);
  std::optional<Value> unlabeled;  ///< a label that stands for none
  PATREC_OPTION_FORM(unlabeled);
  PATREC_OPTION(std::optional<double>, tol, {}, at_least(0));  ///< as for a GaussianMixture
  PATREC_OPTION(Index, max_iter, 300, at_least(1));
  PATREC_OPTION_CHECK();
};

/// The shares of held-out labels that a classifier gets wrong.
struct HeldOutErrors {
  double labelled_only = 0;
  double with_unlabelled = 0;
};

/// A generative classifier that also learns from rows without a label, by EM from its fit to the others.
///
/// Both fits are tried on five folds of the labels. A note says so unless the unlabelled rows lower the
/// error, and they are left out if they raise it by more than a standard error.
class PATREC_API SemiSupervisedClassifier : public ModelKind<SemiSupervisedClassifier, Classifier> {
 public:
  using Options = SemiSupervisedOptions;
  static constexpr const char* kKind = "semi_supervised_classifier";

  explicit SemiSupervisedClassifier(Options options, DecisionOptions decision = {});
  /// Takes over the classifier's decision options, and reads the label -1 as none.
  explicit SemiSupervisedClassifier(const Classifier& classifier);

  /// As `fit`, but a row has no label if its class number is -1, or its label `unlabeled`.
  void fit_partly_labelled(const DataView& x, const Labels& y, Span<const std::int32_t> groups = {});

  const Options& options() const { return options_; }
  /// The fitted classifier, without a calibration.
  std::shared_ptr<const Classifier> classifier() const;
  /// The mean log-likelihood of all rows, and of the labels that they have, before each step of EM. Empty if
  /// only the labelled rows were used.
  const Vector& log_likelihood_history() const { return history_; }
  /// Nothing if every row had a label, or none could be held out.
  const std::optional<HeldOutErrors>& held_out_errors() const { return errors_; }

  Traits traits() const override;
  std::vector<Index> category_counts() const override;
  std::shared_ptr<const Density> class_density(Index class_number) const override;
  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const override;
  std::vector<ConstantColumn> constant_columns() const override;
  Matrix typical_rows(Index class_number) const override;

 protected:
  void fit_rows(const DataView& x, const Labels& y, const FitContext& context) override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  struct Pool;

  void adopt(std::shared_ptr<const Classifier> fitted);
  void learn_from_pool(const DataView& x, const Labels& y);

  Options options_;
  std::shared_ptr<const Classifier> fitted_;
  std::shared_ptr<const Pool> pool_;  ///< only during a fit
  Vector history_;
  std::optional<HeldOutErrors> errors_;
};

}  // namespace patrec
