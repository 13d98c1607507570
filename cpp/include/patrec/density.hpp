#pragma once

#include "patrec/model.hpp"

namespace patrec {

namespace em {
class Family;
}

class ColumnLaw;
class Density;
using Densities = std::vector<std::shared_ptr<const Density>>;

/// A density over some columns of a table.
struct IndependentPart {
  std::shared_ptr<const Density> density;
  std::vector<Index> columns;
};

/// A column that is ignored has a variance of zero.
struct NormalLaw {
  Vector mean;
  Matrix covariance;
};

/// How a density smooths its counts of categories: with one value for all columns, or one for each.
struct CategorySmoothing {
  Vector alpha;
  std::vector<Index> min_categories;  ///< may be empty
};

/// A probability density, or mass function, over rows. Any of them serves in a BayesClassifier.
class PATREC_API Density : public Model {
 public:
  void fit(const DataView& x);
  /// Fits some rows of a larger table, such as one class, in the context of the whole table.
  /// `groups` numbers each row's sequence, for a density whose traits say that it is sequential.
  void fit(const DataView& x, const FitContext& context, Span<const std::int32_t> groups = {});
  /// Adds rows to what was fitted before.
  void partial_fit(const DataView& x);
  /// `context` covers every row of the table so far, these included.
  void partial_fit(const DataView& x, const FitContext& context);

  /// Log densities.
  Vector score_samples(const DataView& x) const;
  void score_samples(const DataView& x, Span<double> out) const;
  Matrix sample(Index n_samples, std::uint64_t random_state = 0) const;
  /// In one column, the probability of each value or less, and its inverse. Gaussians, their mixtures and
  /// Parzen windows have them. The quantiles of 0 and 1 are the ends of the support.
  Vector cdf(const Vector& values) const;
  Vector quantile(const Vector& probabilities) const;
  std::unique_ptr<Density> clone() const { return model_cast<Density>(clone_model()); }

  // Fitting rows that lie in many places: summarise each part, merge in any order, then fit.
  State summarise(const DataView& x) const;
  State merge_summaries(const State& first, const State& second) const;
  void fit_summary(const State& summary);

  State state() const override;
  /// The context of the last fit; unmeasured for a density made from parameters.
  const FitContext& context() const { return context_; }

  // What other models may ask. The defaults say that it does not apply.

  /// The columns that a fit left out for having been constant, in ascending order.
  virtual std::vector<Index> ignored_columns() const { return {}; }
  /// The same with their values, as far as they are known.
  std::vector<ConstantColumn> constant_columns() const;
  /// Rows that show how the density scores its own: the mean of a normal, and otherwise draws. None if it
  /// cannot be sampled.
  virtual Matrix typical_rows() const;
  /// The fitted densities whose product this is. One is null if its columns were never observed.
  virtual std::vector<IndependentPart> factors() const { return {}; }
  /// If the fitted density is normal.
  virtual std::optional<NormalLaw> normal_law() const { return {}; }
  /// For a fitted density over one column, which must outlive the result. By default from `normal_law`.
  virtual std::shared_ptr<const ColumnLaw> column_law() const;
  /// If the density, fitted or not, counts the categories of each column.
  virtual std::optional<CategorySmoothing> category_smoothing() const { return {}; }
  /// How many numbers the fit chose, as BIC counts them.
  virtual std::optional<Index> free_parameters() const { return {}; }
  /// For an unfitted density: `count` of its kind that EM fits to these rows together, which is quicker than
  /// a weighted fit of each. The context must outlive them.
  virtual std::shared_ptr<const em::Family> family(const DataView& /*x*/, const FitContext& /*context*/,
                                                   Index /*count*/) const {
    return nullptr;
  }
  /// The log density of each row, given the earlier rows of its group.
  virtual Vector score_in_sequences(const DataView& x, Span<const std::int32_t> /*groups*/) const {
    return score_samples(x);
  }

  // What a density implements. Composite models call these on their parts; arguments are checked.

  virtual ScoringPlan scoring_plan() const = 0;
  /// Writes the log densities of at most `scoring_plan().block_rows` rows. `out` has room for their
  /// count rounded up to a multiple of kTileRows.
  virtual void score_block(const DataView& rows, double* out, double* scratch) const = 0;
  /// `score_block` for any number of rows, whatever the plan, with the same room in `out`.
  void score_any_block(const DataView& rows, double* out, double* scratch) const;
  /// The log density of each of some training rows under the fit without `weights` of it. Values may have
  /// been hidden since. By default there is no formula, and the density is fitted again.
  virtual LeaveOut leaves_out() const { return LeaveOut::never; }
  virtual Vector score_left_out(const DataView& x, const Vector& /*weights*/) const {
    return score_samples(x);
  }
  /// A copy that is fitted to some of the training rows.
  std::unique_ptr<Density> fitted_on(const DataView& x) const;

  // Accumulate, merge, finish: a density with sufficient statistics overrides these three and
  // `finish`, which gives it partial_fit and summaries. The defaults say that it has none.
  virtual State accumulate(const DataView& x) const;
  virtual State merge_statistics(const State& first, const State& second) const;
  /// Null when there are none.
  virtual State statistics() const;
  void fit_statistics(const State& statistics, const FitContext& context, Index n_features);

 protected:
  /// Runs on a copy, so it may change members freely. Every row has a positive weight.
  virtual void fit_rows(const DataView& x, const FitContext& context) = 0;
  virtual void fit_sequences(const DataView& x, Span<const std::int32_t> /*groups*/,
                             const FitContext& context) {
    fit_rows(x, context);
  }
  /// By default merges and finishes statistics. `has_earlier_rows` is false on the first batch.
  virtual void update_rows(const DataView& x, const FitContext& context, bool has_earlier_rows);
  virtual void finish(const State& statistics, const FitContext& context);
  /// Called on a copy before `fitted_on` fits it, to drop whatever a fit would go on from.
  virtual void forget_rows() {}
  /// By default says that the density cannot be sampled.
  virtual Matrix draw(Index n_samples, std::uint64_t random_state) const;

  /// During a fit, whether another model asked for it, and gave the context.
  bool is_part() const { return is_part_; }
  void set_context(FitContext context) { context_ = std::move(context); }
  void restore_state(const State& state) override;

 private:
  /// Runs `learn` on a copy that has begun a fit in this context.
  template <class Learn>
  void learn_in(const FitContext& context, Index n_features, bool is_part, const Learn& learn);

  FitContext context_;
  bool is_part_ = false;
};

}  // namespace patrec
