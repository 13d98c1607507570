#pragma once

#include "patrec/model.hpp"

namespace patrec {

struct PATREC_API RankTransformerOptions {
  PATREC_OPTIONS(RankTransformerOptions);
  /// The most values of a column that are kept. Scores between them are interpolated.
  PATREC_OPTION(Index, n_quantiles, 256, at_least(2));
};

/// Replaces each value by its normal score: the standard normal quantile of its mid-rank among the training
/// rows. Values beyond those get the score of the nearest, and gaps stay gaps.
class PATREC_API RankTransformer : public ModelKind<RankTransformer, Model> {
 public:
  using Options = RankTransformerOptions;
  static constexpr const char* kKind = "rank_transformer";

  explicit RankTransformer(Options options = {});

  void fit(const DataView& x);
  Matrix transform(const DataView& x) const;
  Matrix inverse_transform(const DataView& scores) const;
  /// Of one value. A column that no training row observed gives 0.
  double score(Index column, double value) const;

  const Options& options() const { return options_; }
  Traits traits() const override { return {Missing::allow, false, false}; }
  std::optional<StepTraits> step_traits() const override {
    return StepTraits{StepTraits::Source::rows, true};
  }
  void fit_as_step(const DataView& x, const Labels& /*y*/) override { fit(x); }
  std::shared_ptr<const RowMap> row_map() const override;

 protected:
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  class Map;
  struct Knots {
    Vector values;
    Vector scores;
  };

  Matrix interpolated(const DataView& x, Vector Knots::* from, Vector Knots::* to) const;

  Options options_;
  std::shared_ptr<const std::vector<Knots>> columns_;
};

}  // namespace patrec
