#pragma once

#include "patrec/classifier.hpp"

namespace patrec {

namespace svm {
class Expansion;
class Hyperplanes;
class Landmarks;
struct KernelSpace;
}  // namespace svm

/// The two sides of one binary machine. Its output is positive on the side of class `positive`.
struct Machine {
  static constexpr std::int32_t kRest = -1;

  std::int32_t positive = 0;
  std::int32_t negative = kRest;  ///< a class number, or all the other classes
};

/// What both support vector classifiers take.
struct PATREC_API MarginOptions {
  PATREC_OPTIONS(MarginOptions);
  PATREC_OPTION(double, C, 1, above(0).or_infinite());
  Vector class_weight;    ///< a factor on C by class number; empty for 1
  bool balanced = false;  ///< instead, the factors that give every class the same total weight
  PATREC_OPTION_FORM(class_weight);
  /// Fits a sigmoid to each machine's held-out outputs, which gives `predict_proba`. `decide` does not need
  /// it.
  PATREC_OPTION(bool, probability, false, any_value());
  PATREC_OPTION(std::uint64_t, random_state, 0, any_value());
  PATREC_OPTION_CHECK();
};

/// Binary machines that together choose among any number of classes. Two classes have one machine,
/// positive for the second. More have one for each class, or one for each pair in the order
/// (0, 1), (0, 2), ..., (1, 2), ..., positive for the first.
class PATREC_API MarginClassifier : public Classifier {
 public:
  using Classifier::Classifier;

  Index n_machines() const { return length(intercepts_); }
  std::vector<Machine> machines() const;
  const Vector& intercepts() const { return intercepts_; }
  /// The factor on C of each class.
  const Vector& class_factors() const { return class_factors_; }
  /// The solver's steps, by machine.
  const std::vector<Index>& iterations() const { return iterations_; }
  bool converged() const;
  /// The log odds of a machine are slope * output + offset. Empty without `probability`.
  const Vector& sigmoid_slopes() const { return slopes_; }
  const Vector& sigmoid_offsets() const { return offsets_; }

  /// The output of every machine: rows x machines.
  Matrix machine_outputs(const DataView& x) const;
  /// The same, except that pairs are summed up by class: its votes, plus less than a third of a
  /// vote that grows with its outputs.
  Matrix class_outputs(const DataView& x) const;
  /// `class_outputs`, unless the options ask for those of the pairs.
  virtual Matrix decision_function(const DataView& x) const { return class_outputs(x); }

  ScoreKind score_kind() const override;
  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const override;

 protected:
  virtual const MarginOptions& margin_options() const = 0;
  virtual bool prefers_pairs() const { return false; }
  virtual bool breaks_ties() const { return false; }
  /// Settles what the folds of a calibration share with the whole fit.
  virtual void prepare(const DataView& /*x*/, const FitContext& /*context*/) {}
  /// Fits the machines and calls `set_solutions`.
  virtual void fit_machines(const DataView& x, const Labels& y) = 0;
  virtual ScoringPlan output_plan() const = 0;
  /// Adds the output of machine m for row r, without its intercept, to `out[m * stride + r]`. The stride
  /// is 1 for one row, and otherwise their number rounded up to a multiple of 4.
  virtual void add_outputs(const DataView& rows, double* out, double* scratch) const = 0;
  /// Fills in `out.closeness`.
  virtual void write_closeness(const DataView& rows, const ScoreBlock& out) const = 0;

  /// Whether a class had training rows that count.
  bool is_present(Index class_number) const;
  bool uses_pairs() const { return prefers_pairs() && n_classes() > 2; }
  void set_solutions(Vector intercepts, std::vector<Index> iterations);

  /// The class frequencies times their factors, so that those move posteriors as they move outputs.
  Vector default_priors() const override;
  void fit_rows(const DataView& x, const Labels& y, const FitContext& context) override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  void fit_sigmoids(const DataView& x, const Labels& y, Span<const std::int32_t> groups);
  Matrix collect(const DataView& x, bool by_class) const;
  void output_block(const DataView& rows, double* out, double* scratch) const;
  void count_votes(double* outputs, Index rows, bool graded, const ScoreBlock& out) const;
  void couple_odds(const double* outputs, Index rows, const ScoreBlock& out) const;
  void score_outputs(const DataView& rows, const ScoreBlock& out, double* scratch) const;

  Vector class_factors_;
  Vector intercepts_;
  std::vector<Index> iterations_;
  Vector slopes_;
  Vector offsets_;
};

enum class SvmKernel : std::uint8_t {
  linear,      ///< x'z
  poly,        ///< (gamma x'z + coef0)^degree
  rbf,         ///< exp(-gamma |x - z|^2)
  sigmoid,     ///< tanh(gamma x'z + coef0)
  precomputed  ///< a row holds its kernel values against every training row
};

enum class GammaRule : std::uint8_t {
  scale,     ///< 1 / (columns * the weighted variance of all cells)
  automatic  ///< 1 / columns
};

enum class MultiClass : std::uint8_t { ovo, ovr };

struct PATREC_API SVCOptions : MarginOptions {
  PATREC_OPTIONS(SVCOptions);
  PATREC_OPTIONS_OF(MarginOptions::);
  PATREC_OPTION(SvmKernel, kernel, SvmKernel::rbf, one_of("linear poly rbf sigmoid precomputed"));
  PATREC_OPTION(Index, degree, 3, at_least(0));
  std::variant<GammaRule, double> gamma = GammaRule::scale;
  PATREC_OPTION_FORM(gamma);
  PATREC_OPTION(double, coef0, 0, finite_numbers());
  PATREC_OPTION(bool, shrinking, true, any_value());
  /// The largest violation of the optimality conditions that may remain.
  PATREC_OPTION(double, tol, 1e-3, above(0));
  /// Megabytes, for all threads together; it never changes the result.
  PATREC_OPTION(double, cache_size, 200, above(0));
  /// Steps a machine; -1 for the larger of 10^7 and 100 a row.
  PATREC_OPTION(Index, max_iter, -1, at_least(-1));
  /// Equal votes go to the larger outputs, not to the first class.
  PATREC_OPTION(bool, break_ties, false, any_value());
  PATREC_OPTION(MultiClass, multi_class, MultiClass::ovo, one_of("ovo ovr"));
  PATREC_OPTION(MultiClass, decision_function_shape, MultiClass::ovr, one_of("ovo ovr"));
  /// Kernels see each column less its mean, over its deviation. Sparse rows are only scaled.
  PATREC_OPTION(bool, standardize, false, any_value());
  PATREC_OPTION_CHECK();
};

/// Support vectors, in order of class and then of row. A precomputed kernel leaves both the dense
/// and the sparse form empty.
struct SupportVectors {
  std::vector<Index> rows;    ///< their numbers in the training data
  std::vector<Index> counts;  ///< how many each class has
  Matrix dense;
  // After a fit on sparse data: compressed rows.
  std::vector<Index> offsets;
  std::vector<Index> indices;
  Vector values;
  /// Each one's multiplier, signed by its side: machines x vectors. For pairs it is
  /// (classes - 1) x vectors, and row k is against the k-th of the vector's other classes.
  Matrix coefficients;
};

/// The soft-margin support vector classifier with a kernel.
class PATREC_API SVC : public ModelKind<SVC, MarginClassifier> {
 public:
  using Options = SVCOptions;
  static constexpr const char* kKind = "svc";

  explicit SVC(Options options = {}, DecisionOptions decision = {});

  const Options& options() const { return options_; }
  Traits traits() const override;

  /// Applies at once, since the machines do not depend on it.
  void set_break_ties(bool break_ties) { options_.break_ties = break_ties; }

  Matrix decision_function(const DataView& x) const override;

  const SupportVectors& support_vectors() const;
  /// The weight of every support vector in every machine: machines x vectors.
  Matrix kernel_weights() const;
  /// The normal of each hyperplane of a linear kernel, over the columns as the kernel sees them.
  Matrix weights() const;
  /// 2 / |w| for each machine, in the kernel's feature space.
  Vector margins() const;
  /// sum(alpha) - |w|^2 / 2 for each machine.
  Vector dual_objectives() const;
  double gamma() const { return gamma_; }
  Index n_training_rows() const { return n_training_rows_; }
  /// What `standardize` subtracts and divides by; empty where it does not.
  const Vector& mean() const { return mean_; }
  const Vector& scale() const { return scale_; }

 protected:
  const MarginOptions& margin_options() const override { return options_; }
  bool prefers_pairs() const override { return options_.multi_class == MultiClass::ovo; }
  bool breaks_ties() const override { return options_.break_ties; }
  void prepare(const DataView& x, const FitContext& context) override;
  void fit_machines(const DataView& x, const Labels& y) override;
  ScoringPlan output_plan() const override;
  void add_outputs(const DataView& rows, double* out, double* scratch) const override;
  void write_closeness(const DataView& rows, const ScoreBlock& out) const override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  svm::KernelSpace space_around(const DataView& rows) const;
  void adopt(SupportVectors vectors);

  Options options_;
  Index n_training_rows_ = 0;
  double gamma_ = 0;
  Vector mean_;
  Vector scale_;
  Vector squared_norms_;
  std::shared_ptr<const SupportVectors> vectors_;
  std::shared_ptr<const svm::Expansion> expansion_;
  std::shared_ptr<const svm::Hyperplanes> hyperplanes_;  ///< stands in for a dense linear expansion
  std::shared_ptr<const svm::Landmarks> landmarks_;
};

enum class Penalty : std::uint8_t { l1, l2 };
enum class MarginLoss : std::uint8_t { hinge, squared_hinge };
enum class LinearMultiClass : std::uint8_t { ovr, crammer_singer };

struct PATREC_API LinearSVCOptions : MarginOptions {
  PATREC_OPTIONS(LinearSVCOptions);
  PATREC_OPTIONS_OF(MarginOptions::);
  PATREC_OPTION(Penalty, penalty, Penalty::l2, one_of("l1 l2"));
  PATREC_OPTION(MarginLoss, loss, MarginLoss::squared_hinge, one_of("hinge squared_hinge"));
  /// For the squared hinge with the l2 penalty: coordinate descent on the dual, or Newton's method
  /// on the primal. Unset, the one that should be faster.
  PATREC_OPTION(std::optional<bool>, dual, {}, any_value().or_auto());
  PATREC_OPTION(double, tol, 1e-4, above(0));
  /// Crammer and Singer's joint problem has its own loss and the l2 penalty.
  PATREC_OPTION(LinearMultiClass, multi_class, LinearMultiClass::ovr, one_of("ovr crammer_singer"));
  PATREC_OPTION(bool, fit_intercept, true, any_value());
  /// The intercept is the penalised weight of a constant column of this value.
  PATREC_OPTION(double, intercept_scaling, 1, above(0));
  PATREC_OPTION(Index, max_iter, 1000, at_least(0));  ///< Newton steps, or passes over the data
  PATREC_OPTION_CHECK();
};

/// The linear support vector classifier, in time linear in the rows, dense or sparse.
class PATREC_API LinearSVC : public ModelKind<LinearSVC, MarginClassifier> {
 public:
  using Options = LinearSVCOptions;
  static constexpr const char* kKind = "linear_svc";

  explicit LinearSVC(Options options = {}, DecisionOptions decision = {});

  const Options& options() const { return options_; }
  Traits traits() const override;

  /// The normal of each hyperplane: machines x columns.
  const Matrix& weights() const;
  /// 2 / |w| for each machine.
  Vector margins() const;

 protected:
  const MarginOptions& margin_options() const override { return options_; }
  void fit_machines(const DataView& x, const Labels& y) override;
  ScoringPlan output_plan() const override;
  void add_outputs(const DataView& rows, double* out, double* scratch) const override;
  void write_closeness(const DataView& rows, const ScoreBlock& out) const override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  struct Centres;

  Options options_;
  std::shared_ptr<const svm::Hyperplanes> hyperplanes_;
  std::shared_ptr<const Centres> centres_;  ///< null in a file of the first format
};

}  // namespace patrec
