#pragma once

#include <functional>

#include "patrec/density.hpp"

namespace patrec {

/// Functions of one number, whose means a MaxEntropy density matches. They are code, so a model
/// that holds them has a state but cannot go in a model file.
class PATREC_API FeatureFunctions final : public Model {
 public:
  /// Writes feature k of `x[i]` to `out[k * x.size() + i]`. It may be called from any thread.
  using Evaluator = std::function<void(Span<const double> x, double* out)>;

  explicit FeatureFunctions(std::vector<std::function<double(double)>> functions);
  FeatureFunctions(Index count, Evaluator evaluator);

  Index count() const { return count_; }
  const Evaluator& evaluator() const { return evaluator_; }

  const char* kind() const override { return "feature_functions"; }
  std::unique_ptr<Model> clone_model() const override { return std::make_unique<FeatureFunctions>(*this); }
  State options_state() const override { return {}; }
  State state() const override { return std::shared_ptr<const Model>(clone_model()); }

 protected:
  State fitted_state() const override { return {}; }
  void restore_fitted(const State& /*fitted*/) override {}
  void assign(Model&& other) noexcept override { *this = static_cast<FeatureFunctions&&>(other); }

 private:
  Index count_;
  Evaluator evaluator_;
};

struct PATREC_API MaxEntropyOptions {
  PATREC_OPTIONS(MaxEntropyOptions);
  static constexpr Index kMostMoments = 16;

  /// How many of E x, E x^2, ... are matched. Not used with `features`.
  PATREC_OPTION(Index, moments, 2, at_least(0).at_most(kMostMoments));
  /// Lower and upper ends, which may be infinite: one row for all columns, or one for each.
  PATREC_OPTION(Matrix, bounds, {}, any_value());
  /// Instead of `bounds`, the finite set of values that x can take.
  PATREC_OPTION(Vector, support, {}, finite_numbers());
  std::shared_ptr<const FeatureFunctions> features;
  PATREC_OPTION_FORM(features);
  PATREC_OPTION_CHECK();

  Index n_constraints() const { return features ? features->count() : moments; }
};

/// The density of greatest entropy with given means of some functions f_k of a column:
/// log p(x) = c_0 + c_1 f_1(x) + ... The means do not tie columns together, so over several
/// columns it is the product of such densities.
class PATREC_API MaxEntropy : public ModelKind<MaxEntropy, Density> {
 public:
  using Options = MaxEntropyOptions;
  static constexpr const char* kKind = "max_entropy";
  static constexpr Index kMostMoments = Options::kMostMoments;

  explicit MaxEntropy(Options options = {});
  /// The density of one column with E x, E x^2, ..., or the means of the features, as given.
  static MaxEntropy from_moments(const Vector& moments, Options options = {});

  const Options& options() const { return options_; }
  /// In nats, summed over the columns.
  double entropy() const;
  /// For each column, the means that are matched.
  Matrix moments() const;
  /// For each column, c_0, c_1, ...; all 0 for a constant column, which is ignored.
  Matrix coefficients() const;

  Traits traits() const override;
  std::vector<Index> ignored_columns() const override;
  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, double* out, double* scratch) const override;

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
