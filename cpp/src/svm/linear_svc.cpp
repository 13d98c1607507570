#include <cmath>

#include "decision/held_out/sample.hpp"
#include "model/sparse_rows.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "svm/hyperplanes.hpp"
#include "svm/landmarks.hpp"
#include "svm/linear_solvers.hpp"
#include "svm/machines.hpp"

namespace patrec {
namespace {

class Trainer {
 public:
  Trainer(const LinearSVC& model, const DataView& x, const Labels& y)
      : model_(model),
        options_(model.options()),
        settings_{options_.tol, options_.max_iter, options_.random_state},
        machines_(model.machines()),
        x_(x),
        y_(y),
        rows_(x, options_.fit_intercept ? options_.intercept_scaling : 0) {}

  double bias() const { return rows_.bias(); }

  /// A bounded sample places a mean well enough.
  Matrix class_means() const {
    const Index most_rows = std::max<Index>(2048, 128 * y_.n_classes());
    std::vector<std::vector<Index>> members(y_.n_classes());
    for (const Index row : held_out::Sample(y_.n_classes(), most_rows).chosen_rows(x_, y_.codes, {}))
      members[y_.codes[row]].push_back(row);
    Matrix means(y_.n_classes(), x_.cols());
    parallel_for(y_.n_classes(), static_cast<double>(most_rows) * rows_.row_cost(), [&](Index c, int) {
      double total = 0;
      for (const Index row : members[c]) total += x_.weight(row);
      for (const Index row : members[c]) rows_.add_without_bias(row, x_.weight(row) / total, means.row(c));
    });
    return means;
  }

  std::vector<svm::LinearSolution> solve_jointly() const {
    Vector costs(x_.rows());
    for (Index row = 0; row < x_.rows(); ++row)
      costs[row] = cost_of(row) * model_.class_factors()[y_.codes[row]];
    auto solutions = svm::solve_jointly(rows_, y_.codes, model_.n_classes(), costs, settings_);
    if (model_.n_classes() == 2) {
      for (Index j = 0; j < rows_.size(); ++j) solutions[1].weights[j] -= solutions[0].weights[j];
      solutions.erase(solutions.begin());
    }
    return solutions;
  }

  std::vector<svm::LinearSolution> solve_each() const {
    if (options_.penalty == Penalty::l1) {
      const svm::LinearColumns columns(rows_);
      return one_by_one(
          true, [&](const Vector& costs) { return svm::solve_with_l1_penalty(columns, costs, settings_); });
    }
    if (options_.loss == MarginLoss::hinge || options_.dual.value_or(prefers_dual())) {
      return solve_duals();
    }
    // Only Newton's method can share one machine among threads.
    return one_by_one(length(machines_) >= 2 * Index{loop_threads()},
                      [&](const Vector& costs) { return svm::solve_by_newton(rows_, costs, settings_); });
  }

 private:
  /// Descent on the dual has one thread, and waits for rows in random order. For a lone machine on sparse
  /// rows Newton's method is therefore faster, unless the columns are nearly empty or the rows so long
  /// that it needs many steps.
  bool prefers_dual() const {
    if (x_.rows() >= x_.cols()) return false;
    if (!x_.is_sparse() || machines_.size() > 1) return true;
    double stiffness = 0;
    for (Index row = 0; row < x_.rows(); ++row) stiffness += cost_of(row) * rows_.squared_norm(row);
    return rows_.stored() < 10 * x_.cols() || stiffness > 10 * static_cast<double>(x_.rows());
  }

  std::vector<svm::LinearSolution> one_by_one(bool side_by_side,
                                              FunctionRef<svm::LinearSolution(const Vector&)> solve) const {
    std::vector<svm::LinearSolution> solutions(machines_.size());
    svm::fit_each_machine(length(machines_), side_by_side, work(), [&](Index m, int) {
      solutions[m] = has_rows(machines_[m]) ? solve(signed_costs(machines_[m]))
                                            : svm::LinearSolution{Vector(rows_.size()), 0, true};
    });
    return solutions;
  }

  std::vector<svm::LinearSolution> solve_duals() const {
    const Index width = svm::machines_at_once(rows_);
    std::vector<svm::LinearSolution> solutions(machines_.size());
    svm::fit_each_machine(ceil_div(length(machines_), width), true, work(), [&](Index group, int) {
      std::vector<Vector> costs;
      for (Index m = group * width; m < std::min((group + 1) * width, length(machines_)); ++m) {
        costs.push_back(has_rows(machines_[m]) ? signed_costs(machines_[m]) : Vector(x_.rows()));
      }
      auto solved =
          svm::solve_by_dual_descent(rows_, costs, options_.loss == MarginLoss::squared_hinge, settings_);
      std::move(solved.begin(), solved.end(), solutions.begin() + group * width);
    });
    return solutions;
  }

  double work() const { return 20 * static_cast<double>(length(machines_) * x_.rows()) * rows_.row_cost(); }
  bool has_rows(Machine machine) const {
    return model_.class_weights()[machine.positive] * model_.class_factors()[machine.positive] > 0;
  }
  double cost_of(Index row) const { return options_.C * x_.weight(row); }

  /// As in liblinear, a class's factor does not apply where its rows are only among the rest.
  Vector signed_costs(Machine machine) const {
    Vector costs(x_.rows());
    for (Index row = 0; row < x_.rows(); ++row) {
      const std::int32_t own = y_.codes[row];
      const double factor =
          own == machine.positive || own == machine.negative ? model_.class_factors()[own] : 1;
      costs[row] = (own == machine.positive ? factor : -factor) * cost_of(row);
    }
    return costs;
  }

  const LinearSVC& model_;
  const LinearSVCOptions& options_;
  svm::LinearSettings settings_;
  std::vector<Machine> machines_;
  const DataView& x_;
  const Labels& y_;
  svm::LinearRows rows_;
};

}  // namespace

/// The mean of each class, which is all that a linear machine stores of its rows.
struct LinearSVC::Centres {
  explicit Centres(Matrix given) : means(std::move(given)) {}

  Matrix means;
  svm::Landmarks landmarks;
};

LinearSVC::LinearSVC(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(std::move(options)) {
  options_.validate();
}

Traits LinearSVC::traits() const { return {Missing::reject, true, false}; }

void LinearSVC::fit_machines(const DataView& x, const Labels& y) {
  const Trainer trainer(*this, x, y);
  const std::vector<svm::LinearSolution> solutions =
      options_.multi_class == LinearMultiClass::ovr ? trainer.solve_each() : trainer.solve_jointly();
  Matrix normals(length(solutions), n_features());
  Vector intercepts;
  std::vector<Index> iterations;
  bool converged = true;
  for (Index m = 0; m < length(solutions); ++m) {
    const Vector& weights = solutions[m].weights;
    require(std::all_of(weights.begin(), weights.end(), [](double weight) { return std::isfinite(weight); }),
            "the weights overflow on this data; scale the columns or lower C");
    std::copy_n(weights.begin(), n_features(), normals.row(m));
    intercepts.push_back(trainer.bias() * weights.back());
    iterations.push_back(solutions[m].iterations);
    converged = converged && solutions[m].converged;
  }
  if (!converged) {
    add_note(Note::Kind::not_converged,
             concat("the solver did not converge in max_iter=", options_.max_iter,
                    " iterations; scale the columns, lower C, or raise tol or max_iter"));
  }
  set_solutions(std::move(intercepts), std::move(iterations));
  centres_ = std::make_shared<Centres>(trainer.class_means());
  hyperplanes_ = std::make_shared<const svm::Hyperplanes>(std::move(normals));
}

void LinearSVC::write_closeness(const DataView& rows, const ScoreBlock& out) const {
  if (!centres_) {
    for (Index c = 0; c < n_classes(); ++c) std::fill_n(out.closeness + c * out.stride, rows.rows(), 0.0);
    return;
  }
  centres_->landmarks.write_closeness(rows, n_classes(), out, [&] {
    std::vector<Index> present;
    for (Index c = 0; c < n_classes(); ++c) {
      if (class_weights()[c] > 0) present.push_back(c);
    }
    const DataView means = DataView(centres_->means).select_rows(present);
    const std::vector<std::int32_t> classes(present.begin(), present.end());
    // So many columns are words, and a sparse index takes a row in the time of its own.
    constexpr Index kMostDenseColumns = 4096;
    if (n_features() <= kMostDenseColumns) return svm::Landmarks::indexed(means, classes, {});
    return svm::Landmarks::indexed(SparseRows::of(means).view(), classes, {});
  });
}

ScoringPlan LinearSVC::output_plan() const { return hyperplanes_->plan(); }

void LinearSVC::add_outputs(const DataView& rows, double* out, double* scratch) const {
  hyperplanes_->add_outputs(rows, out, scratch);
}

const Matrix& LinearSVC::weights() const {
  require_fitted();
  return hyperplanes_->weights();
}

Vector LinearSVC::margins() const {
  const Matrix& normals = weights();
  Vector widths;
  for (Index m = 0; m < normals.rows(); ++m) {
    widths.push_back(2 /
                     std::sqrt(kernels::linear_svm().dot(normals.row(m), normals.row(m), normals.cols())));
  }
  return widths;
}

State LinearSVC::fitted_state() const {
  return MarginClassifier::fitted_state()
      .set("weights", weights())
      .set("means", centres_ ? State(centres_->means) : State());
}

void LinearSVC::restore_fitted(const State& fitted) {
  MarginClassifier::restore_fitted(fitted);
  Matrix normals = fitted["weights"].array({n_machines(), n_features()});
  require_finite("weights", normals);
  if (fitted.has("means"))
    centres_ = std::make_shared<Centres>(fitted["means"].array({n_classes(), n_features()}));
  hyperplanes_ = std::make_shared<const svm::Hyperplanes>(std::move(normals));
}

}  // namespace patrec
