#pragma once

#include "patrec/classifier.hpp"
#include "patrec/steps.hpp"

namespace patrec {

struct Fence;
using Steps = std::vector<std::shared_ptr<const Model>>;

struct PATREC_API PipelineOptions {
  PATREC_OPTIONS(PipelineOptions);
  Steps steps;
  PATREC_OPTION_FORM(steps);
  std::shared_ptr<const Classifier> classifier;
  PATREC_OPTION_FORM(classifier);
  /// What `decide` and a Workspace follow, in each term that their own rule leaves empty.
  PATREC_OPTION(DecisionRule, rule, {}, any_value());
};

/// Steps, a classifier and a decision rule as one classifier. Its claims come from rows that were held out
/// of every step that learns, so one that reads the labels does not flatter them.
///
/// Rows must be dense. Columns of categories go round the steps, each of which must then work by column.
/// Gaps are taken if they pass through the steps to a classifier that takes them, or to an LDA step, which
/// fills them in.
///
/// Log densities and novelty are those of the steps' outputs. So that no step hides a gross error, a row is
/// also novel if the first step that learns gets a value ten ranges beyond those of its fit. A column's range
/// counts as at least the median of all.
///
/// The classifier's priors, loss and calibration become the pipeline's own. Priors in the rule replace them,
/// and so does a loss that is not for actions.
class PATREC_API Pipeline : public ModelKind<Pipeline, Classifier> {
 public:
  using Options = PipelineOptions;
  static constexpr const char* kKind = "pipeline";
  struct Step {
    Step(const Model& step) : model(step.clone_model()) {}
    std::shared_ptr<const Model> model;
  };

  /// `Pipeline({Standardizer(), Whitener()}, GaussianClassifier(), rule)`. The parts are copied.
  Pipeline(std::initializer_list<Step> steps, const Classifier& classifier, DecisionRule rule = {});
  explicit Pipeline(Options options);
  /// Joins parts that are fitted already, and keeps the classifier's claims. No step may have read labels.
  static Pipeline from_fitted(const Options& parts);

  const Options& options() const { return options_; }
  void set_rule(DecisionRule rule);
  /// As they were fitted. The classifier has no priors, loss or calibration of its own.
  const Steps& steps() const;
  const std::shared_ptr<const Classifier>& classifier() const;
  /// What the steps hand to the classifier.
  Matrix transform(const DataView& x) const;
  /// Whether the classifier reads the pipeline's own columns, each changed alone.
  bool works_by_column() const;

  DecisionRule completed(DecisionRule rule) const override;
  Traits traits() const override;
  ScoreKind score_kind() const override { return last().score_kind(); }
  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const override;
  void score_in_sequences(const DataView& x, Span<const std::int32_t> groups,
                          const ScoreBlock& out) const override;
  LeaveOut leaves_out() const override;
  void score_left_out(const DataView& x, Span<const std::int32_t> classes, const Vector& weights,
                      const ScoreBlock& out) const override;
  bool has_formal_priors() const override;
  std::vector<Index> category_counts() const override;
  std::vector<ConstantColumn> constant_columns() const override;
  Matrix typical_rows(Index class_number) const override;

 protected:
  void fit_rows(const DataView& x, const Labels& y, const FitContext& context) override;
  Vector default_priors() const override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  struct Fitted;

  const Fitted& fitted() const;
  /// The fitted classifier if there is one, and otherwise that of the options.
  const Classifier& last() const;
  std::shared_ptr<const Classifier> fit_classifier(const DataView& rows, const Labels& y) const;
  void fit_classifier_alone(const DataView& x, const Labels& y);
  void adopt(Steps steps, std::shared_ptr<const Classifier> classifier, std::vector<Index> bypassed,
             Fence fence);
  void mark_strays(const double* strays, Index count, const ScoreBlock& out) const;

  Options options_;
  std::shared_ptr<const Fitted> fitted_;
};

}  // namespace patrec
