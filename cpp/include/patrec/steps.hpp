#pragma once

#include "patrec/model.hpp"

// The plain steps of a Pipeline. Whitener, RankTransformer and LinearDiscriminantAnalysis serve as steps too.
namespace patrec {

class PATREC_API PlainStep : public Model {
 public:
  void fit(const DataView& x);
  Matrix transform(const DataView& x) const;
  Index n_outputs() const;

  void fit_as_step(const DataView& x, const Labels& /*y*/) override { fit(x); }
  std::shared_ptr<const RowMap> row_map() const override;

 protected:
  /// Runs on a copy.
  virtual void learn(const FitContext& /*context*/) {}
  /// From the options and what was learned, which it checks against `n_features()`.
  virtual std::shared_ptr<const RowMap> make_map() const = 0;
  State fitted_state() const override { return State::map(); }
  void restore_fitted(const State& /*fitted*/) override { map_ = make_map(); }

 private:
  std::shared_ptr<const RowMap> map_;
};

struct PATREC_API StandardizerOptions {
  PATREC_OPTIONS(StandardizerOptions);
  PATREC_OPTION(bool, with_mean, true, any_value());
  PATREC_OPTION(bool, with_std, true, any_value());
};

/// Gives each column mean zero and variance one. A constant column becomes zero, and gaps stay gaps.
class PATREC_API Standardizer : public ModelKind<Standardizer, PlainStep> {
 public:
  using Options = StandardizerOptions;
  static constexpr const char* kKind = "standardizer";

  explicit Standardizer(Options options = {}) : options_(options) {}

  const Options& options() const { return options_; }
  /// `transform` gives (x - mean) / scale.
  const Vector& mean() const { return mean_; }
  const Vector& scale() const { return scale_; }
  Matrix inverse_transform(const DataView& scores) const;

  Traits traits() const override { return {Missing::allow}; }
  std::optional<StepTraits> step_traits() const override {
    return StepTraits{StepTraits::Source::rows, true};
  }

 protected:
  void learn(const FitContext& context) override;
  std::shared_ptr<const RowMap> make_map() const override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  Options options_;
  Vector mean_;
  Vector scale_;
};

struct PATREC_API NormalizerOptions {
  PATREC_OPTIONS(NormalizerOptions);
  enum class Norm : std::uint8_t { l2, l1, max };
  PATREC_OPTION(Norm, norm, Norm::l2, one_of("l2 l1 max"));
};

/// Scales each row to length one. A row of zeros stays as it is.
class PATREC_API Normalizer : public ModelKind<Normalizer, PlainStep> {
 public:
  using Options = NormalizerOptions;
  static constexpr const char* kKind = "normalizer";

  explicit Normalizer(Options options = {}) : options_(options) {}

  const Options& options() const { return options_; }
  std::optional<StepTraits> step_traits() const override { return StepTraits{StepTraits::Source::nothing}; }

 protected:
  std::shared_ptr<const RowMap> make_map() const override;

 private:
  Options options_;
};

struct PATREC_API AffineMapOptions {
  PATREC_OPTIONS(AffineMapOptions);
  PATREC_OPTION(Vector, centre, {}, finite_numbers());
  PATREC_OPTION(Vector, scale, {}, above(0));
  PATREC_OPTION(Matrix, matrix, {}, finite_numbers());  ///< a row for each output
  PATREC_OPTION(Vector, offset, {}, finite_numbers());
};

/// matrix ((x - centre) / scale) + offset, with numbers that are given, not learned. Any may be left out.
/// Without a matrix, gaps stay gaps.
class PATREC_API AffineMap : public ModelKind<AffineMap, PlainStep> {
 public:
  using Options = AffineMapOptions;
  static constexpr const char* kKind = "affine_map";

  explicit AffineMap(Options options = {});

  const Options& options() const { return options_; }
  Traits traits() const override { return {options_.matrix.empty() ? Missing::allow : Missing::reject}; }
  std::optional<StepTraits> step_traits() const override {
    return StepTraits{StepTraits::Source::nothing, options_.matrix.empty()};
  }

 protected:
  std::shared_ptr<const RowMap> make_map() const override;

 private:
  Options options_;
};

}  // namespace patrec
