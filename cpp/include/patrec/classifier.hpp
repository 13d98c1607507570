#pragma once

#include "patrec/decision.hpp"
#include "patrec/density.hpp"

namespace patrec {

/// What a classifier's scores mean, which tells the decision layer how to use them.
enum class ScoreKind : std::uint8_t {
  log_likelihood,  ///< log p(x | class): a generative model
  log_posterior,   ///< log P(class | x) under the training frequencies, plus any constant a row
  log_votes,       ///< as log_posterior, but a group pools its rows' shares of the vote
  margin           ///< the largest wins, and there are no posteriors
};

/// Where a classifier writes the scores of a block: that of class c and row r goes to
/// `values[c * stride + r]`. The stride is a multiple of kTileRows; the padding may be overwritten.
struct ScoreBlock {
  double* values = nullptr;
  Index stride = 0;
  /// When false, log-likelihoods may be off by any constant a row.
  bool needs_density = false;
  /// When true they will be calibrated, so margins should vary smoothly and need not be posteriors.
  bool for_calibration = false;
  /// Unless it is null, a model that is not generative writes here, in the same layout, how near each row
  /// lies to the rows of a class, in any unit; or -infinity for the classes of which it cannot tell.
  double* closeness = nullptr;
  /// Unless these log priors are null, float32 rows may be scored in float32 where that leaves the best class
  /// as it is, and the posteriors within 1e-4.
  const double* rounds_under = nullptr;
  /// When true, a class that is not the row's best under those priors may get -infinity.
  bool only_best = false;
};

class Calibrator;
class Classifier;
struct ClassChange;

namespace calibration {
struct Claims;
}
namespace held_out {
class Sample;
}

/// Scratch and a checked rule for deciding one row at a time. Each thread needs its own.
class PATREC_API Workspace {
 public:
  explicit Workspace(const Classifier& classifier, const DecisionRule& rule = {});
  Workspace(Workspace&& other) noexcept;
  Workspace& operator=(Workspace&& other) noexcept;
  ~Workspace();

 private:
  friend class Classifier;
  struct Buffers;
  std::unique_ptr<Buffers> buffers_;
};

/// Scores for each class, and the one decision layer that turns them into posteriors and decisions.
/// Results are in class numbers; `labels()` says what those stand for.
class PATREC_API Classifier : public Model {
 public:
  explicit Classifier(DecisionOptions decision = {});

  /// A class whose rows all weigh zero keeps its number and is never predicted. `groups` numbers each
  /// row's group from 0: rows of a group are held out together, and decisions on groups are calibrated too.
  void fit(const DataView& x, const Labels& y);
  void fit(const DataView& x, const Labels& y, Span<const std::int32_t> groups);
  /// Calibrates anew on rows that the classifier has not seen, numbered by its own classes.
  void calibrate(const DataView& x, const Labels& y, Span<const std::int32_t> groups = {});
  /// Adds rows to what was fitted before. A label that is new becomes a class, in sorted order if the others
  /// are.
  void partial_fit(const DataView& x, const Labels& y);
  /// Drops a class and what its rows taught, except that a shared full covariance stays as it is. Priors and
  /// loss lose their entries. For the classifiers that have `partial_fit`.
  void remove_class(const Value& label);
  /// Gives a fitted classifier just these classes, in this order, and terms that suit them. New ones have no
  /// rows.
  void set_classes(std::vector<Value> classes, DecisionOptions decision);

  /// The class of least risk for each row. Never rejects. This and the posteriors are the model's own Bayes
  /// rule, unless the classifier has a loss; then they follow `decide`.
  std::vector<std::int32_t> predict(const DataView& x) const;
  Matrix predict_proba(const DataView& x) const;
  Matrix predict_log_proba(const DataView& x) const;
  /// The discriminant functions: log p(x | class) + log prior for a generative model.
  Matrix predict_joint_log_proba(const DataView& x) const;
  // The same, into the caller's row-major memory.
  void predict(const DataView& x, Span<std::int32_t> out) const;
  void predict_proba(const DataView& x, Span<double> out) const;
  void predict_log_proba(const DataView& x, Span<double> out) const;
  void predict_joint_log_proba(const DataView& x, Span<double> out) const;

  /// Decides on calibrated posteriors. The first call after a fit tries the classifier on held-out rows.
  /// With `groups`, which numbers each row's group from 0, there is one decision for each group.
  Decisions decide(const DataView& x, const DecisionRule& rule = {},
                   Span<const std::int32_t> groups = {}) const;
  /// The rule that `decide` and a Workspace follow when they are given this one. A Pipeline adds its own.
  virtual DecisionRule completed(DecisionRule rule) const { return rule; }
  /// Decides one row in a workspace that was made for this fitted classifier.
  RowDecision decide_row(Span<const double> row, Workspace& workspace) const;
  /// The share of each class among some rows, by EM on their calibrated posteriors.
  Vector estimate_priors(const DataView& x) const;

  Index n_classes() const { return length(schema().labels); }
  const std::vector<Value>& labels() const { return schema().labels; }
  const Vector& priors() const { return priors_; }
  /// The total training weight of each class.
  const Vector& class_weights() const { return class_weights_; }
  /// What scores are divided by; 1 unless the calibration is a temperature.
  double temperature() const;
  const DecisionOptions& decision_options() const { return decision_; }
  /// New priors and loss apply at once; no calibration too, and any other from the next fit.
  void set_decision_options(DecisionOptions decision);
  std::unique_ptr<Classifier> clone() const { return model_cast<Classifier>(clone_model()); }
  /// The density of one class of a generative model, or null for a class without rows.
  virtual std::shared_ptr<const Density> class_density(Index class_number) const;

  // Fitting rows that lie in many places: summarise each part, merge in any order, then fit. Unless
  // the calibration is none, a summary holds a bounded sample of its rows.
  State summarise(const DataView& x, const Labels& y) const;
  State merge_summaries(const State& first, const State& second) const;
  void fit_summary(const State& summary);

  State state() const override;

  // What a classifier implements. Arguments are checked before these are called.

  virtual ScoreKind score_kind() const { return ScoreKind::log_likelihood; }
  virtual ScoringPlan scoring_plan() const = 0;
  /// Scores at most `scoring_plan().block_rows` rows: finite or -infinity, never NaN.
  virtual void score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const = 0;
  /// If the traits say that it is sequential: scores any number of rows, each given the earlier rows of its
  /// group. By default it asks the class densities.
  virtual void score_in_sequences(const DataView& x, Span<const std::int32_t> groups,
                                  const ScoreBlock& out) const;
  /// Scores any number of training rows, each under the fit without `weights` of it in its class. Values may
  /// have been hidden since. By default there is no formula, and the classifier is fitted again.
  virtual LeaveOut leaves_out() const { return LeaveOut::never; }
  virtual void score_left_out(const DataView& x, Span<const std::int32_t> classes, const Vector& weights,
                              const ScoreBlock& out) const;
  /// Copies without a calibration: fitted to some of the training rows, or to all but some.
  std::unique_ptr<Classifier> fitted_on(const DataView& x, const Labels& y,
                                        Span<const std::int32_t> groups) const;
  std::unique_ptr<Classifier> without_rows(const DataView& x, const Labels& y) const;
  /// Whether `default_priors` only define the model's own rule, so that calibrated decisions use the
  /// frequencies.
  virtual bool has_formal_priors() const { return false; }
  /// As for a Density.
  virtual std::vector<ConstantColumn> constant_columns() const { return {}; }
  virtual Matrix typical_rows(Index class_number) const;

 protected:
  /// Runs on a copy, so it may change members freely. Every row has a positive weight; labels(),
  /// class_weights() and priors() are set, and a class may have no rows.
  virtual void fit_rows(const DataView& x, const Labels& y, const FitContext& context) = 0;
  /// During `fit_rows`, the group of each row, for a model that holds rows out itself; or empty.
  Span<const std::int32_t> training_groups() const { return training_groups_; }
  /// For `without_rows`, if the traits promise it.
  virtual void subtract_rows(const DataView& x, const Labels& y);
  /// Used when the options give no priors. By default the class frequencies.
  virtual Vector default_priors() const;

  // Accumulate, merge, finish, as for a Density. `accumulate` and `merge_statistics` may be called
  // on an unfitted model.
  virtual State accumulate(const DataView& x, const Labels& y) const;
  virtual State merge_statistics(const State& first, const State& second) const;
  virtual State statistics() const;
  virtual void finish(const State& statistics, const FitContext& context);
  virtual void update_rows(const DataView& x, const Labels& y, const FitContext& context,
                           bool has_earlier_rows);

  /// For `set_classes`. Runs on a copy whose labels, weights and priors are already the new ones.
  virtual void renumber_classes(const ClassChange& change, const FitContext& context);

  /// Starts a fit, or makes a classifier from parameters: sets columns, classes and priors.
  void begin_classes(Index n_features, std::vector<Value> labels, Vector class_weights);
  const FitContext& context() const { return context_; }
  void restore_state(const State& state) override;
  void restore_derived(const State& state) override;

  /// Whether this is a copy from `fitted_on`, whose scores will only be asked for a calibration.
  bool is_trial() const { return is_trial_; }
  /// Calibrates on a sample of the training rows or, without one, takes the class densities at their word.
  void calibrate_later(const held_out::Sample* sample);
  /// For a model whose scores have changed since the fit.
  void renew_calibration();
  void adopt_claims(calibration::Claims claims);
  /// Null without a calibration.
  const calibration::Claims* claims() const;
  /// The claims that `predict` and the posteriors follow, if any.
  const calibration::Claims* claims_of_predictions() const;

 private:
  friend class Workspace;

  void resolve_priors();
  void fit_grouped_rows(const DataView& x, const Labels& y, Span<const std::int32_t> groups);
  FitContext class_context_of(const DataView& x, const Labels& y) const;

  DecisionOptions decision_;
  FitContext context_;
  Vector class_weights_;
  Vector priors_;
  std::shared_ptr<const Calibrator> calibrator_;
  Span<const std::int32_t> training_groups_;
  bool is_trial_ = false;
};

}  // namespace patrec
