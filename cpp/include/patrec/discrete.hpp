#pragma once

#include <optional>

#include "patrec/density.hpp"

// Options are plain values that extend one another, and are never used through a base.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
namespace patrec {

class CountLaw;
struct CountFit;
struct Tally;

/// A column with more is a key or a measurement, whose table would only fill the memory.
inline constexpr Index kMaxCategories = 1'000'000;

/// A mass function that is fitted by counting. It has partial_fit and summaries.
///
/// Every `alpha` is a pseudo-count that is added to each count: one value, or one for each column.
class PATREC_API CountDensity : public Density {
 public:
  /// The weighted total of each column, or of each category of each column in turn.
  Vector counts() const;
  /// The probabilities, or rates, in the order of `counts()`.
  Vector parameters() const;

  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, double* out, double* scratch) const override;
  State accumulate(const DataView& x) const override;
  State merge_statistics(const State& first, const State& second) const override;
  State statistics() const override;
  std::optional<Index> free_parameters() const override;

 protected:
  virtual std::unique_ptr<CountLaw> law(const FitContext& context) const = 0;
  const CountFit& fitted() const;
  static Traits counting(Traits traits);

  void fit_rows(const DataView& x, const FitContext& context) override;
  void finish(const State& statistics, const FitContext& context) override;
  Matrix draw(Index n_samples, std::uint64_t random_state) const override;
  State fitted_state() const override { return statistics(); }
  void restore_fitted(const State& fitted) override;

 private:
  void adopt(Tally tally, const FitContext& context);

  std::shared_ptr<const CountFit> fit_;
};

struct PATREC_API CountOptions {
  PATREC_OPTIONS(CountOptions);
  PATREC_OPTION(Vector, alpha, {1.0}, at_least(0).or_one_number());
  PATREC_OPTION_CHECK();
};

struct PATREC_API CategoricalOptions : CountOptions {
  PATREC_OPTIONS(CategoricalOptions);
  PATREC_OPTIONS_OF(CountOptions::);
  /// None, one value, or one for each column.
  PATREC_OPTION(std::vector<Index>, min_categories, {}, at_least(1).at_most(kMaxCategories).or_one_number());
};

struct PATREC_API BernoulliOptions : CountOptions {
  PATREC_OPTIONS(BernoulliOptions);
  PATREC_OPTIONS_OF(CountOptions::);
  /// Values above this are 1, the others 0.
  PATREC_OPTION(std::optional<double>, binarize, {}, at_least(0));
};

/// Independent columns of category codes 0, 1, 2, ... A gap (NaN), or a code above those of the
/// training data, is integrated out.
class PATREC_API Categorical : public ModelKind<Categorical, CountDensity> {
 public:
  using Options = CategoricalOptions;
  static constexpr const char* kKind = "categorical";

  explicit Categorical(Options options = {});
  /// From the probabilities of each column's categories.
  static Categorical from_parameters(const std::vector<Vector>& probabilities);

  const Options& options() const { return options_; }
  Traits traits() const override { return counting({Missing::allow, false, true}); }
  std::vector<IndependentPart> factors() const override;
  std::optional<CategorySmoothing> category_smoothing() const override {
    return CategorySmoothing{options_.alpha, options_.min_categories};
  }
  const std::vector<Index>& n_categories() const;
  std::vector<Index> category_counts() const override { return n_categories(); }
  /// The density of one column.
  Categorical marginal(Index column) const;

 protected:
  std::unique_ptr<CountLaw> law(const FitContext& context) const override;

 private:
  Options options_;
};

/// Independent columns of zeros and ones, dense or sparse. Gaps are integrated out.
class PATREC_API Bernoulli : public ModelKind<Bernoulli, CountDensity> {
 public:
  using Options = BernoulliOptions;
  static constexpr const char* kKind = "bernoulli";

  explicit Bernoulli(Options options = {});
  /// From each column's probability of a one.
  static Bernoulli from_parameters(const Vector& probabilities);

  const Options& options() const { return options_; }
  Traits traits() const override { return counting({Missing::allow, true, false}); }

 protected:
  std::unique_ptr<CountLaw> law(const FitContext& context) const override;

 private:
  Options options_;
};

/// A row's counts, dense or sparse, given their total. Samples have the mean total of the training rows.
class PATREC_API Multinomial : public ModelKind<Multinomial, CountDensity> {
 public:
  using Options = CountOptions;
  static constexpr const char* kKind = "multinomial";

  explicit Multinomial(Options options = {});
  /// From each column's share of the events. Samples have `n_trials` events.
  static Multinomial from_parameters(const Vector& probabilities, Index n_trials = 1);

  const Options& options() const { return options_; }
  Traits traits() const override;

 protected:
  std::unique_ptr<CountLaw> law(const FitContext& context) const override;

 private:
  Options options_;
};

/// Independent columns of counts, dense or sparse. A rate is the column's total plus `alpha`, over
/// the weight of its observed rows. Gaps are integrated out.
class PATREC_API Poisson : public ModelKind<Poisson, CountDensity> {
 public:
  using Options = CountOptions;
  static constexpr const char* kKind = "poisson";

  explicit Poisson(Options options = {});
  static Poisson from_parameters(const Vector& rates);

  const Options& options() const { return options_; }
  Traits traits() const override { return counting({Missing::allow, true, true}); }

 protected:
  std::unique_ptr<CountLaw> law(const FitContext& context) const override;

 private:
  Options options_;
};

}  // namespace patrec
// NOLINTEND(bugprone-derived-method-shadowing-base-method)
