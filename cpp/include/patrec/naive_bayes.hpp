#pragma once

#include "patrec/bayes_classifier.hpp"

namespace patrec {

class GaussianBank;

struct PATREC_API NaiveBayesOptions {
  PATREC_OPTIONS(NaiveBayesOptions);
  /// None, one for all columns, or one for each. A column without a density is categorical if the
  /// schema gives it categories and Gaussian if not. One for all leaves columns with categories
  /// categorical.
  Densities densities;
  PATREC_OPTION_FORM(densities);
  PATREC_OPTION_CHECK();
};

/// Why each row favours one class over another: log P(class_number | x) - log P(against | x) is `prior` plus
/// the sum of the row's `contributions`.
struct Explanation {
  std::vector<std::int32_t> class_number;
  std::vector<std::int32_t> against;
  Vector prior;
  Matrix contributions;  ///< rows x columns; 0 for a gap or an unseen category
};

/// Bayes' rule over columns that are independent within each class, each with a density of its own
/// kind. Gaps and unseen categories are integrated out. Call `set_columns` before fitting to say which
/// columns hold category codes.
class PATREC_API NaiveBayes : public ModelKind<NaiveBayes, Classifier> {
 public:
  using Options = NaiveBayesOptions;
  static constexpr const char* kKind = "naive_bayes";

  explicit NaiveBayes(Options options = {}, DecisionOptions decision = {});

  const Options& options() const { return options_; }
  Traits traits() const override { return {Missing::allow, false, false}; }

  /// One class's density of each column; null where there is none, for want of rows.
  Densities column_densities(Index class_number) const;
  /// Compares two classes: by default the decided one and the most probable of the others.
  Explanation explain(const DataView& x, std::optional<Index> class_number = {},
                      std::optional<Index> against = {}) const;

  std::shared_ptr<const Density> class_density(Index class_number) const override;
  ScoringPlan scoring_plan() const override { return plan_; }
  void score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const override;
  std::vector<ConstantColumn> constant_columns() const override;
  std::vector<Index> category_counts() const override;

 protected:
  void fit_rows(const DataView& x, const Labels& y, const FitContext& context) override;
  void update_rows(const DataView& x, const Labels& y, const FitContext& context,
                   bool has_earlier_rows) override;
  State accumulate(const DataView& x, const Labels& y) const override;
  State merge_statistics(const State& first, const State& second) const override;
  void finish(const State& statistics, const FitContext& context) override;
  void renumber_classes(const ClassChange& change, const FitContext& context) override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  /// Categorical columns share a classifier, and so do Gaussian ones. Any other has its own.
  struct Group {
    std::shared_ptr<const Classifier> classifier;
    std::vector<Index> columns;
    std::shared_ptr<const GaussianBank> gaussians{};  ///< scores in the classifier's place, if it can

    ScoringPlan scoring_plan() const;
    void score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const;
  };

  std::vector<Group> unfitted_groups(Index cols) const;
  template <class Fit>
  void fit_groups(std::vector<Group> groups, const Fit& fit);
  void adopt(std::vector<Group> groups);

  Options options_;
  std::vector<Group> groups_;
  ScoringPlan plan_;
};

}  // namespace patrec
