#include <cmath>
#include <numeric>

#include "kernels/linear_svm.hpp"
#include "model/constant.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "svm/dual_solver.hpp"
#include "svm/expansion.hpp"
#include "svm/float_products.hpp"
#include "svm/hyperplanes.hpp"
#include "svm/landmarks.hpp"
#include "svm/machines.hpp"

namespace patrec {
namespace {

// Machines with more rows than this need the whole cache, and have enough work for all threads.
constexpr Index kLargeMachine = 6000;

/// One fitted machine, with only the rows that support it.
struct FittedMachine {
  std::vector<Index> rows;
  svm::DualSolution solution;
};

/// The training rows, and what each of them costs.
struct TrainingSet {
  DataView rows;
  const Labels& labels;
  std::vector<std::vector<Index>> by_class;  ///< without rows that cost nothing
  Vector costs;
  double float_error = kInfinity;

  /// Whether the machines of a class could share the kernel among its rows.
  bool shares_classes(Machine machine) const {
    return float_error < svm::kOutputError && by_class.size() > 2 && machine.negative != Machine::kRest;
  }
  Index size_of(Machine machine) const {
    if (machine.negative == Machine::kRest) return rows.rows();
    return length(by_class[machine.positive]) + length(by_class[machine.negative]);
  }
};

FittedMachine fit_machine(const TrainingSet& set, Machine machine, const svm::KernelSpace& space,
                          const SVCOptions& options, svm::ClassPair classes,
                          svm::KernelMatrix::Memory& memory) {
  std::vector<Index> rows = set.by_class[machine.positive];
  const Index positives = length(rows);
  for (Index k = 0; k < length(set.by_class); ++k) {
    if (k == machine.negative || (machine.negative == Machine::kRest && k != machine.positive)) {
      rows.insert(rows.end(), set.by_class[k].begin(), set.by_class[k].end());
    }
  }
  FittedMachine fitted;
  if (positives == 0 || positives == length(rows)) {
    fitted.solution.intercept = positives > 0 ? 1 : -1;
    return fitted;
  }
  if (!set.shares_classes(machine)) std::sort(rows.begin(), rows.end());
  Vector signed_costs;
  for (const Index row : rows) {
    signed_costs.push_back(set.labels.codes[row] == machine.positive ? set.costs[row] : -set.costs[row]);
  }
  const Index limit =
      options.max_iter >= 0 ? options.max_iter : std::max<Index>(10'000'000, 100 * length(rows));
  fitted.solution =
      svm::solve_dual(space, set.rows.select_rows(rows), signed_costs,
                      {options.tol, limit, options.shrinking, set.float_error, classes}, memory);
  Vector supporting;
  for (Index i = 0; i < length(rows); ++i) {
    if (fitted.solution.coefficients[i] == 0) continue;
    fitted.rows.push_back(rows[i]);
    supporting.push_back(fitted.solution.coefficients[i]);
  }
  fitted.solution.coefficients = std::move(supporting);
  return fitted;
}

std::vector<FittedMachine> fit_all(const TrainingSet& set, const std::vector<Machine>& machines,
                                   const svm::KernelSpace& space, const SVCOptions& options) {
  Index largest = 0;
  for (const Machine& machine : machines) largest = std::max(largest, set.size_of(machine));
  const bool side_by_side = largest <= kLargeMachine && length(machines) >= loop_threads();
  const Index workers = side_by_side ? max_workers() : 1;
  auto capacity = static_cast<Index>(std::min(options.cache_size, 1e9) * (1U << 20U) / sizeof(double));
  std::vector<svm::ClassKernel> within(set.by_class.size());
  Index shared = 0;
  for (Index c = 0; c < length(within); ++c) {
    within[c].size = length(set.by_class[c]);
    shared += ceil_div(within[c].size * within[c].stride(), 2);
  }
  // They may take the room that is left when each worker's whole matrix, of floats, and its tiles have
  // theirs.
  const bool shares =
      set.shares_classes(machines[0]) &&
      shared + workers * round_up(largest, kTileRows) * (largest / 2 + space.cols + 2) <= capacity;
  if (shares) capacity -= shared;
  std::vector<svm::KernelMatrix::Memory> memories;
  memories.reserve(workers);
  for (Index worker = 0; worker < workers; ++worker) memories.emplace_back(space, capacity / workers);
  std::vector<FittedMachine> fitted(machines.size());
  const double cost =
      static_cast<double>(length(machines) * largest) * static_cast<double>(largest) * space.value_cost;
  svm::fit_each_machine(length(machines), side_by_side, cost, [&](Index m, int worker) {
    const svm::ClassPair classes =
        shares ? svm::ClassPair{&within[machines[m].positive], &within[machines[m].negative]}
               : svm::ClassPair{};
    fitted[m] = fit_machine(set, machines[m], space, options, classes, memories[worker]);
  });
  return fitted;
}

/// Lists each supporting row once, by its place in the training set, with its coefficients.
SupportVectors pool_vectors(const TrainingSet& set, const std::vector<Machine>& machines,
                            const std::vector<FittedMachine>& fitted, bool by_pairs) {
  std::vector<Index> places(set.rows.rows(), -1);
  for (const FittedMachine& machine : fitted) {
    for (const Index row : machine.rows) places[row] = 0;
  }
  SupportVectors vectors;
  for (const std::vector<Index>& rows : set.by_class) {
    Index& count = vectors.counts.emplace_back(0);
    for (const Index row : rows) {
      if (places[row] < 0) continue;
      places[row] = length(vectors.rows);
      vectors.rows.push_back(row);
      ++count;
    }
  }
  vectors.coefficients = Matrix(by_pairs ? length(set.by_class) - 1 : length(machines), length(vectors.rows));
  for (Index m = 0; m < length(machines); ++m) {
    for (Index i = 0; i < length(fitted[m].rows); ++i) {
      const double coefficient = fitted[m].solution.coefficients[i];
      const Index against = coefficient > 0 ? machines[m].negative - 1 : machines[m].positive;
      vectors.coefficients(by_pairs ? against : m, places[fitted[m].rows[i]]) = coefficient;
    }
  }
  return vectors;
}

/// The variance of all cells together, from that of each column.
double pooled_variance(const Vector& means, const Vector& variances) {
  const auto cols = static_cast<double>(means.size());
  double shift = 0;
  for (const double mean : means) shift += (mean - means[0]) / cols;
  double variance = 0;
  for (Index j = 0; j < length(means); ++j) {
    const double distance = means[j] - means[0] - shift;
    variance += (variances[j] + distance * distance) / cols;
  }
  return variance;
}

void require_positive_entries(const char* name, const Vector& values) {
  for (const double value : values)
    require(value > 0 && std::isfinite(value), name, " must be finite and above 0");
}

}  // namespace

SVC::SVC(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(std::move(options)) {
  options_.validate();
}

Traits SVC::traits() const {
  Traits traits{Missing::reject, options_.kernel != SvmKernel::precomputed, true};
  traits.columns_are_rows = options_.kernel == SvmKernel::precomputed;
  traits.needs_context = !traits.columns_are_rows;
  return traits;
}

void SVC::prepare(const DataView& x, const FitContext& context) {
  n_training_rows_ = x.source_rows();
  mean_.clear();
  scale_.clear();
  if (options_.kernel == SvmKernel::precomputed) {
    require(x.cols() == x.source_rows(), "a precomputed kernel must be a square matrix; X has ",
            x.source_rows(), " rows and ", x.cols(), " columns");
    // Packing refuses gaps and infinities, for which the solver's own reads do not look.
    WorkerScratch<> scratch(x.cols());
    parallel_blocks(x.rows(), 1, 2 * static_cast<double>(x.cols()), [&](Index row, Index, int worker) {
      pack_rows(x.slice(row, 1), nullptr, scratch[worker], x.cols(), Missing::reject);
    });
    return;
  }
  FitContext columns = x.is_sparse() ? sparse_moments(x) : context;
  for (Index j = 0; j < x.cols(); ++j) {
    if (is_constant_but_for_rounding(columns, j)) columns.variance[j] = 0;
    if (!(columns.variance[j] < 1e290))
      fail(x.column_label(j), " of X is too large to square; scale it down");
  }
  if (options_.standardize) {
    if (!x.is_sparse()) mean_ = std::exchange(columns.mean, Vector(x.cols()));
    for (Index j = 0; j < x.cols(); ++j) {
      const bool varies = columns.variance[j] > 0;
      scale_.push_back(varies ? std::sqrt(columns.variance[j]) : 1);
      // Distances are those of centred rows even where sparse ones stay as they are.
      columns.mean[j] = options_.kernel == SvmKernel::rbf ? 0 : columns.mean[j] / scale_[j];
      columns.variance[j] = varies ? 1 : 0;
    }
  }
  const auto cols = static_cast<double>(x.cols());
  if (const double* given = std::get_if<double>(&options_.gamma)) {
    gamma_ = *given;
  } else if (std::get<GammaRule>(options_.gamma) == GammaRule::automatic) {
    gamma_ = 1 / cols;
  } else {
    const double variance = pooled_variance(columns.mean, columns.variance);
    gamma_ = variance > 1e-300 ? 1 / (cols * variance) : 1;
  }
}

svm::KernelSpace SVC::space_around(const DataView& rows) const {
  svm::KernelSpace space{options_.kernel, gamma_,       options_.coef0,
                         options_.degree, n_features(), rows.is_sparse(),
                         mean_,           {},           40};
  if (options_.kernel == SvmKernel::precomputed) {
    space.value_cost = 100;  // scattered reads
    return space;
  }
  for (const double scale : scale_) space.factors.push_back(1 / scale);
  if (rows.is_sparse()) {
    space.value_cost +=
        60 + 4 * static_cast<double>(rows.sparse_layout().stored) / static_cast<double>(rows.source_rows());
    return space;
  }
  space.value_cost += 2 * static_cast<double>(n_features());
  // Neither of these machines depends on the origin, but their dot products cancel about a distant one.
  const bool is_linear_as_given = options_.kernel == SvmKernel::linear && mean_.empty();
  if (options_.kernel == SvmKernel::rbf || is_linear_as_given) space.centre = svm::central_point(rows);
  return space;
}

void SVC::fit_machines(const DataView& x, const Labels& y) {
  const SparseRows sparse = x.is_sparse() ? SparseRows::of(x) : SparseRows{};
  TrainingSet set{x.is_sparse() ? sparse.view() : x, y, std::vector<std::vector<Index>>(n_classes()),
                  Vector(x.rows())};
  for (Index row = 0; row < x.rows(); ++row) {
    set.costs[row] = options_.C * class_factors()[y.codes[row]] * x.weight(row);
    if (set.costs[row] > 0) set.by_class[y.codes[row]].push_back(row);
  }
  const std::vector<Machine> sides = machines();
  const svm::KernelSpace space = space_around(set.rows);
  if (holds_floats(x)) set.float_error = svm::float_error(space, x);
  const std::vector<FittedMachine> fitted = fit_all(set, sides, space, options_);

  Vector intercepts;
  std::vector<Index> steps;
  Index unfinished = 0;
  squared_norms_.clear();
  for (const FittedMachine& machine : fitted) {
    intercepts.push_back(machine.solution.intercept);
    steps.push_back(machine.solution.steps);
    squared_norms_.push_back(machine.solution.squared_norm);
    unfinished += static_cast<Index>(!machine.solution.converged);
  }
  if (unfinished > 0) {
    add_note(Note::Kind::not_converged,
             concat(unfinished, " of ", length(sides), " machines did not converge in ",
                    *std::max_element(steps.begin(), steps.end()), " steps; ",
                    options_.kernel == SvmKernel::precomputed ? "check that the kernel matrix is symmetric"
                                                              : "scale the columns (standardize=True)",
                    ", lower C, or raise tol or max_iter"));
  }
  set_solutions(intercepts, steps);

  SupportVectors vectors = pool_vectors(set, sides, fitted, uses_pairs());
  const DataView supporting = set.rows.select_rows(vectors.rows);
  if (x.is_sparse()) {
    SparseRows kept = SparseRows::of(supporting);
    vectors.offsets = std::move(kept.offsets);
    vectors.indices = std::move(kept.indices);
    vectors.values = std::move(kept.values);
  } else if (options_.kernel != SvmKernel::precomputed) {
    vectors.dense = copy_rows(supporting, Missing::reject);
  }
  for (Index& row : vectors.rows) row = x.source_row(row);
  adopt(std::move(vectors));
  if (hyperplanes_ == nullptr || !mean_.empty()) return;
  // The solver saw centred rows, and the hyperplanes will see them as they are.
  for (Index m = 0; m < n_machines(); ++m) {
    intercepts[m] -=
        kernels::linear_svm().dot(hyperplanes_->weights().row(m), space.centre.data(), n_features());
  }
  set_solutions(std::move(intercepts), std::move(steps));
}

void SVC::adopt(SupportVectors vectors) {
  vectors_ = std::make_shared<const SupportVectors>(std::move(vectors));
  expansion_ = nullptr;
  hyperplanes_ = nullptr;
  landmarks_ = std::make_shared<svm::Landmarks>();
  if (vectors_->rows.empty()) return;
  if (options_.kernel == SvmKernel::linear && vectors_->offsets.empty()) {
    Matrix normals = weights();
    for (Index m = 0; m < n_machines(); ++m) {
      for (Index j = 0; j < length(scale_); ++j) normals(m, j) /= scale_[j];
    }
    hyperplanes_ = std::make_shared<const svm::Hyperplanes>(std::move(normals), mean_);
    return;
  }
  const DataView rows =
      options_.kernel == SvmKernel::precomputed ? DataView() : svm::view_of(*vectors_, n_features());
  expansion_ = std::make_shared<const svm::Expansion>(space_around(rows), vectors_, uses_pairs());
}

ScoringPlan SVC::output_plan() const {
  if (hyperplanes_) return hyperplanes_->plan();
  return expansion_ ? expansion_->plan() : ScoringPlan{};
}

void SVC::add_outputs(const DataView& rows, double* out, double* scratch) const {
  if (hyperplanes_) hyperplanes_->add_outputs(rows, out, scratch);
  if (expansion_) expansion_->add_outputs(rows, out, scratch);
}

void SVC::write_closeness(const DataView& rows, const ScoreBlock& out) const {
  if (options_.kernel == SvmKernel::precomputed || vectors_->rows.empty()) {
    // All that such a row tells is its kernel value with each support vector.
    for (Index c = 0, first = 0; c < n_classes(); first += vectors_->counts[c++]) {
      for (Index r = 0; r < rows.rows(); ++r) {
        double& highest = out.closeness[c * out.stride + r] = -kInfinity;
        for (Index v = first; v < first + vectors_->counts[c]; ++v)
          highest = std::max(highest, rows.at(r, vectors_->rows[v]));
      }
    }
    return;
  }
  landmarks_->write_closeness(rows, n_classes(), out, [&] {
    std::vector<std::int32_t> classes;
    for (std::int32_t c = 0; c < n_classes(); ++c) classes.insert(classes.end(), vectors_->counts[c], c);
    Vector variances = scale_;
    for (double& variance : variances) variance *= variance;
    return svm::Landmarks::indexed(svm::view_of(*vectors_, n_features()), std::move(classes), variances);
  });
}

Matrix SVC::decision_function(const DataView& x) const {
  return options_.decision_function_shape == MultiClass::ovo ? machine_outputs(x) : class_outputs(x);
}

const SupportVectors& SVC::support_vectors() const {
  require_fitted();
  return *vectors_;
}

Matrix SVC::kernel_weights() const {
  Matrix weights(n_machines(), length(support_vectors().rows));
  svm::for_each_weight(*vectors_, uses_pairs(),
                       [&](Index m, Index vector, double weight) { weights(m, vector) = weight; });
  return weights;
}

Matrix SVC::weights() const {
  const SupportVectors& vectors = support_vectors();
  require(options_.kernel == SvmKernel::linear, "only a linear kernel has a weight for each column");
  Matrix normals(n_machines(), n_features());
  // A machine's multipliers add up to zero, so any origin serves; a near one keeps the most digits.
  const Vector origin = vectors.dense.empty() ? Vector() : svm::central_point(vectors.dense);
  svm::for_each_weight(vectors, uses_pairs(), [&](Index m, Index vector, double weight) {
    double* const normal = normals.row(m);
    if (vectors.offsets.empty()) {
      const double* const row = vectors.dense.row(vector);
      for (Index j = 0; j < n_features(); ++j) normal[j] += weight * (row[j] - origin[j]);
      return;
    }
    for (Index k = vectors.offsets[vector]; k < vectors.offsets[vector + 1]; ++k) {
      normal[vectors.indices[k]] += weight * vectors.values[k];
    }
  });
  for (Index m = 0; m < n_machines(); ++m) {
    for (Index j = 0; j < length(scale_); ++j) normals(m, j) /= scale_[j];
  }
  return normals;
}

Vector SVC::margins() const {
  require_fitted();
  Vector widths;
  for (const double squared_norm : squared_norms_)
    widths.push_back(2 / std::sqrt(std::max(squared_norm, 0.0)));
  return widths;
}

Vector SVC::dual_objectives() const {
  Vector objectives;
  for (const double squared_norm : squared_norms_) objectives.push_back(-squared_norm / 2);
  svm::for_each_weight(support_vectors(), uses_pairs(),
                       [&](Index m, Index, double weight) { objectives[m] += std::abs(weight); });
  return objectives;
}

State SVC::fitted_state() const {
  State fitted = MarginClassifier::fitted_state();
  fitted.set("n_training_rows", n_training_rows_).set("gamma", gamma_).set("squared_norms", squared_norms_);
  if (!mean_.empty()) fitted.set("mean", mean_);
  if (!scale_.empty()) fitted.set("scale", scale_);
  fitted.set("support", vectors_->rows)
      .set("n_support", vectors_->counts)
      .set("dual_coef", vectors_->coefficients);
  if (!vectors_->offsets.empty()) {
    State sparse;
    sparse.set("offsets", vectors_->offsets)
        .set("indices", vectors_->indices)
        .set("values", vectors_->values);
    fitted.set("sparse_vectors", std::move(sparse));
  } else if (options_.kernel != SvmKernel::precomputed) {
    fitted.set("vectors", vectors_->dense);
  }
  return fitted;
}

void SVC::restore_fitted(const State& fitted) {
  MarginClassifier::restore_fitted(fitted);
  n_training_rows_ = fitted["n_training_rows"].integer();
  gamma_ = fitted["gamma"].real();
  require(gamma_ >= 0 && std::isfinite(gamma_), "gamma must be finite and not negative; got ", gamma_);
  squared_norms_ = fitted["squared_norms"].vector(n_machines());
  if (fitted.has("mean")) mean_ = fitted["mean"].vector(n_features());
  if (fitted.has("scale")) scale_ = fitted["scale"].vector(n_features());
  require_finite("mean", mean_);
  require_positive_entries("scale", scale_);

  SupportVectors vectors;
  vectors.rows = fitted["support"].vector<Index>();
  const Index count = length(vectors.rows);
  const bool is_precomputed = options_.kernel == SvmKernel::precomputed;
  for (const Index row : vectors.rows) {
    require(row >= 0 && (!is_precomputed || row < n_features()), "support names row ", row,
            ", which cannot exist");
  }
  vectors.counts = fitted["n_support"].vector<Index>(n_classes());
  require(std::all_of(vectors.counts.begin(), vectors.counts.end(),
                      [&](Index n) { return n >= 0 && n <= count; }) &&
              std::accumulate(vectors.counts.begin(), vectors.counts.end(), Index{0}) == count,
          "n_support must add up to the number of support vectors");
  vectors.coefficients = fitted["dual_coef"].array({uses_pairs() ? n_classes() - 1 : n_machines(), count});
  require_finite("dual_coef", vectors.coefficients);
  if (!is_precomputed && fitted.has("sparse_vectors")) {
    const State& sparse = fitted["sparse_vectors"];
    vectors.offsets = sparse["offsets"].vector<Index>(count + 1);
    vectors.indices = sparse["indices"].vector<Index>();
    vectors.values = sparse["values"].vector(length(vectors.indices));
    svm::view_of(vectors, n_features());  // checks every offset and index
  } else if (!is_precomputed) {
    vectors.dense = fitted["vectors"].array({count, n_features()});
    require_finite("vectors", vectors.dense);
  }
  adopt(std::move(vectors));
}

}  // namespace patrec
