#pragma once

#include "patrec/classifier.hpp"

namespace patrec {

struct PATREC_API AutoClassifierOptions {
  PATREC_OPTIONS(AutoClassifierOptions);
  /// Chooses the rows on which the members are tried, where the table is too large to try all.
  PATREC_OPTION(std::uint64_t, random_state, 0, any_value());
};

/// One of the models that an AutoClassifier tried.
struct AutoMember {
  std::string name;
  double weight = 0;         ///< on its calibrated log-likelihoods; at 0 it is not kept
  double held_out_loss = 0;  ///< its own mean log loss, once calibrated
};

/// A classifier for any table, without tuning: the product of powers of the library's own classifiers,
/// weighted on held-out rows. Members that would be slow on a table of its size are left out. Call
/// `set_columns` before fitting to say which columns hold category codes; NaN is a gap.
class PATREC_API AutoClassifier : public ModelKind<AutoClassifier, Classifier> {
 public:
  using Options = AutoClassifierOptions;
  static constexpr const char* kKind = "auto_classifier";

  explicit AutoClassifier(Options options = {}, DecisionOptions decision = {});

  const Options& options() const { return options_; }
  std::vector<AutoMember> members() const;

  Traits traits() const override { return {Missing::allow}; }
  ScoreKind score_kind() const override { return ScoreKind::log_posterior; }
  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const override;
  std::vector<ConstantColumn> constant_columns() const override;

 protected:
  void fit_rows(const DataView& x, const Labels& y, const FitContext& context) override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  struct Stack;

  Options options_;
  std::shared_ptr<const Stack> stack_;
};

}  // namespace patrec
