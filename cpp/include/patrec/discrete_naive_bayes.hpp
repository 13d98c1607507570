#pragma once

#include "patrec/classifier.hpp"
#include "patrec/discrete.hpp"

// Options are plain values that extend one another, and are never used through a base.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
namespace patrec {

/// scikit-learn's settings, beside those of the class densities.
struct PATREC_API CountClassifierOptions {
  PATREC_OPTIONS(CountClassifierOptions);
  PATREC_OPTION(bool, force_alpha, true, any_value());  ///< false raises an alpha below 1e-10 to that
  PATREC_OPTION(bool, fit_prior, true, any_value());    ///< false makes the default priors equal
  /// Default priors, in any scale; the decision options' priors come first.
  PATREC_OPTION(Vector, class_prior, {}, at_least(0));
};

/// A BayesClassifier over one discrete family that counts, and scores, all classes in one pass.
/// It takes dense or sparse rows, and has partial_fit and summaries.
class PATREC_API CountClassifier : public Classifier {
 public:
  using Classifier::Classifier;

  /// For each class, the weighted total of each column, or of each category of each column in turn.
  const Matrix& feature_count() const;
  /// The logarithms of the probabilities, in the shape of `feature_count()`.
  const Matrix& feature_log_prob() const;

  std::shared_ptr<const Density> class_density(Index class_number) const override;
  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const override;

 protected:
  virtual const CountClassifierOptions& settings() const = 0;
  virtual std::unique_ptr<CountLaw> law() const = 0;
  /// An unfitted density with this classifier's smoothing.
  virtual std::unique_ptr<Density> prototype() const = 0;
  const CountFit& fitted() const;
  static Traits subtracting(Traits traits);

  void fit_rows(const DataView& x, const Labels& y, const FitContext& context) override;
  void update_rows(const DataView& x, const Labels& y, const FitContext& context,
                   bool has_earlier_rows) override;
  void subtract_rows(const DataView& x, const Labels& y) override;
  Vector default_priors() const override;
  State accumulate(const DataView& x, const Labels& y) const override;
  State merge_statistics(const State& first, const State& second) const override;
  State statistics() const override;
  void finish(const State& statistics, const FitContext& context) override;
  void renumber_classes(const ClassChange& change, const FitContext& context) override;
  State fitted_state() const override { return statistics(); }
  void restore_fitted(const State& fitted) override;

 private:
  void adopt(Tally tally);
  /// The same, but leaves the table of scores to the first prediction.
  void keep(Tally tally);

  std::shared_ptr<const CountFit> fit_;
};

struct PATREC_API CategoricalNBOptions : CategoricalOptions, CountClassifierOptions {
  PATREC_OPTIONS(CategoricalNBOptions);
  PATREC_OPTIONS_OF(CategoricalOptions::);
  PATREC_OPTIONS_OF(CountClassifierOptions::);
};

/// Naive Bayes for category codes. Gaps and unseen codes are integrated out.
class PATREC_API CategoricalNB : public ModelKind<CategoricalNB, CountClassifier> {
 public:
  using Options = CategoricalNBOptions;
  static constexpr const char* kKind = "categorical_nb";

  explicit CategoricalNB(Options options = {}, DecisionOptions decision = {});

  const Options& options() const { return options_; }
  Traits traits() const override { return subtracting({Missing::allow, true, false}); }
  const std::vector<Index>& n_categories() const;
  std::vector<Index> category_counts() const override { return n_categories(); }

 protected:
  const CountClassifierOptions& settings() const override { return options_; }
  std::unique_ptr<CountLaw> law() const override;
  std::unique_ptr<Density> prototype() const override;

 private:
  Options options_;
};

struct PATREC_API BernoulliNBOptions : BernoulliOptions, CountClassifierOptions {
  PATREC_OPTIONS(BernoulliNBOptions);
  PATREC_OPTIONS_OF(BernoulliOptions::);
  PATREC_OPTIONS_OF(CountClassifierOptions::);

  BernoulliNBOptions() { binarize = 0.0; }
};

/// Naive Bayes for features that are present or absent. Gaps are integrated out.
class PATREC_API BernoulliNB : public ModelKind<BernoulliNB, CountClassifier> {
 public:
  using Options = BernoulliNBOptions;
  static constexpr const char* kKind = "bernoulli_nb";

  explicit BernoulliNB(Options options = {}, DecisionOptions decision = {});

  const Options& options() const { return options_; }
  Traits traits() const override { return subtracting({Missing::allow, true, false}); }

 protected:
  const CountClassifierOptions& settings() const override { return options_; }
  std::unique_ptr<CountLaw> law() const override;
  std::unique_ptr<Density> prototype() const override;

 private:
  Options options_;
};

struct PATREC_API MultinomialNBOptions : CountOptions, CountClassifierOptions {
  PATREC_OPTIONS(MultinomialNBOptions);
  PATREC_OPTIONS_OF(CountOptions::);
  PATREC_OPTIONS_OF(CountClassifierOptions::);
};

/// Naive Bayes for counts of events, such as words. Its likelihood is that of one sequence of the
/// events: it lacks the multinomial coefficient, which all classes share.
class PATREC_API MultinomialNB : public ModelKind<MultinomialNB, CountClassifier> {
 public:
  using Options = MultinomialNBOptions;
  static constexpr const char* kKind = "multinomial_nb";

  explicit MultinomialNB(Options options = {}, DecisionOptions decision = {});

  const Options& options() const { return options_; }
  Traits traits() const override { return subtracting({Missing::reject, true, false}); }

 protected:
  const CountClassifierOptions& settings() const override { return options_; }
  std::unique_ptr<CountLaw> law() const override;
  std::unique_ptr<Density> prototype() const override;

 private:
  Options options_;
};

}  // namespace patrec
// NOLINTEND(bugprone-derived-method-shadowing-base-method)
