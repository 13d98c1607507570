#include <cmath>

#include "decision/decider.hpp"
#include "decision/held_out/folds.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "svm/machines.hpp"
#include "svm/sigmoid.hpp"

namespace patrec {
namespace {

constexpr Index kCalibrationFolds = 5;

using Trials = std::vector<std::vector<svm::Trial>>;

/// No more than a class has rows: a fold that holds out only one side of a machine leans against it.
Index count_folds(const Labels& y) {
  Index folds = kCalibrationFolds;
  for (const std::vector<Index>& rows : y.rows_by_class()) {
    if (length(rows) >= 2) folds = std::min(folds, length(rows));
  }
  return folds;
}

/// Tries some rows on each machine that their class takes part in.
void add_trials(const MarginClassifier& model, const DataView& x, const Labels& y,
                const std::vector<Index>& rows, Trials& trials) {
  const std::vector<Machine> machines = model.machines();
  const DataView tried = x.select_rows(rows);
  const Index batch = std::max<Index>(8 * kTileRows, 1'000'000 / length(machines));
  for (Index first = 0; first < length(rows); first += batch) {
    const Matrix outputs = model.machine_outputs(tried.slice(first, std::min(batch, length(rows) - first)));
    for (Index r = 0; r < outputs.rows(); ++r) {
      const Index row = rows[first + r];
      const std::int32_t own = y.codes[row];
      for (Index m = 0; m < length(machines); ++m) {
        const Machine& machine = machines[m];
        if (own == machine.positive || own == machine.negative || machine.negative == Machine::kRest) {
          trials[m].push_back({outputs(r, m), x.weight(row), own == machine.positive});
        }
      }
    }
  }
}

/// The factor on C of each class, given the total weight of its rows.
Vector factors_of(const MarginOptions& options, const Vector& weights) {
  Vector factors = options.class_weight.empty() ? Vector(weights.size(), 1.0) : options.class_weight;
  require(factors.size() == weights.size(), "class_weight has ", factors.size(), " entries, but there are ",
          weights.size(), " classes");
  Index present = 0;
  double total = 0;
  for (Index k = 0; k < length(weights); ++k) {
    present += static_cast<Index>(weights[k] > 0 && factors[k] > 0);
    total += weights[k];
  }
  require(present >= 2, "a support vector machine needs rows of at least 2 classes, but got ", present,
          present == 1 ? " class" : " classes",
          " with a weight above zero; check y, sample_weight and class_weight");
  for (Index k = 0; options.balanced && k < length(weights); ++k) {
    if (weights[k] > 0) factors[k] = total / (static_cast<double>(present) * weights[k]);
  }
  return factors;
}

/// The rows whose outputs are worked out together: fewer than a tile if there are very many machines.
Index rows_at_once(Index n_machines) {
  constexpr Index kOutputs = Index{1} << 20;
  return std::clamp<Index>(kOutputs / n_machines / 16 * 16, 8, kTileRows);
}

/// Room for those outputs, and for a total of each class.
Index outputs_size(Index n_machines, Index n_classes) {
  return (n_machines + n_classes) * rows_at_once(n_machines);
}

/// Adds up `score(output)` for each class: as it is where the class is the first of a pair, and negated
/// where it is the second. Totals lie as far apart as outputs.
template <class Score>
void sum_over_pairs(const double* outputs, Index stride, Index n_classes, const Score& score,
                    double* totals) {
  std::fill_n(totals, n_classes * stride, 0.0);
  for (Index first = 0; first + 1 < n_classes; ++first) {
    const Index size = (n_classes - 1 - first) * stride;
    double* const later = totals + (first + 1) * stride;
    for (Index r = 0; r < stride; ++r) {
      double sum = 0;
      for (Index at = r; at < size; at += stride) {
        const double value = score(outputs[at]);
        sum += value;
        later[at] -= value;
      }
      totals[first * stride + r] += sum;
    }
    outputs += size;
  }
}

Vector finite_vector(const State& entry, Index size) {
  Vector values = entry.vector(size);
  require_finite(entry.name(), values);
  return values;
}

}  // namespace

std::vector<Machine> MarginClassifier::machines() const {
  std::vector<Machine> all;
  svm::for_each_machine(n_classes(), uses_pairs(), [&](Index, Machine machine) { all.push_back(machine); });
  return all;
}

bool MarginClassifier::converged() const {
  return std::none_of(notes().begin(), notes().end(),
                      [](const Note& note) { return note.kind == Note::Kind::not_converged; });
}

bool MarginClassifier::is_present(Index class_number) const {
  return class_weights()[class_number] > 0 && class_factors_[class_number] > 0;
}

Vector MarginClassifier::default_priors() const {
  Vector priors = factors_of(margin_options(), class_weights());
  for (Index k = 0; k < n_classes(); ++k) priors[k] *= class_weights()[k];
  return normalised(priors);
}

void MarginClassifier::set_solutions(Vector intercepts, std::vector<Index> iterations) {
  intercepts_ = std::move(intercepts);
  iterations_ = std::move(iterations);
}

void MarginClassifier::fit_rows(const DataView& x, const Labels& y, const FitContext& context) {
  class_factors_ = factors_of(margin_options(), class_weights());
  prepare(x, context);
  fit_machines(x, y);
  slopes_.clear();
  offsets_.clear();
  const bool needs_only_margins = is_trial() && decision_options().calibration != Calibration::temperature;
  if (margin_options().probability && !needs_only_margins) fit_sigmoids(x, y, training_groups());
}

void MarginClassifier::fit_sigmoids(const DataView& x, const Labels& y, Span<const std::int32_t> groups) {
  Trials trials(n_machines());
  std::vector<bool> was_held_out(x.rows());
  for (const held_out::Fold& fold :
       held_out::deal_folds({x, y.codes, groups, static_cast<double>(x.rows())}, y.codes, count_folds(y))) {
    const auto model = model_cast<MarginClassifier>(clone_model());
    model->fit_machines(x.select_rows(fold.training), y.select_rows(fold.training));
    add_trials(*model, x, y, fold.held_out, trials);
    for (const Index row : fold.held_out) was_held_out[row] = true;
  }
  // The only row of a class can only be tried on machines that have seen it.
  std::vector<Index> lone_rows;
  for (Index row = 0; row < x.rows(); ++row) {
    if (!was_held_out[row]) lone_rows.push_back(row);
  }
  add_trials(*this, x, y, lone_rows, trials);

  slopes_.resize(n_machines());
  offsets_.resize(n_machines());
  const std::vector<Machine> sides = machines();
  std::atomic<Index> useless = 0;
  parallel_for(n_machines(), 1e3 * static_cast<double>(x.rows() * n_classes()), [&](Index m, int) {
    if (!is_present(sides[m].positive) ||
        (sides[m].negative != Machine::kRest && !is_present(sides[m].negative))) {
      return;
    }
    const svm::Sigmoid sigmoid = svm::fit_sigmoid(trials[m]);
    slopes_[m] = sigmoid.slope;
    offsets_[m] = sigmoid.offset;
    if (sigmoid.slope == 0) ++useless;
  });
  if (useless > 0) {
    add_note(Note::Kind::adjusted, concat(useless.load(), " of ", n_machines(),
                                          " machines did no better than chance on held-out rows, so their "
                                          "posteriors are the priors"));
  }
}

ScoreKind MarginClassifier::score_kind() const {
  return margin_options().probability ? ScoreKind::log_posterior : ScoreKind::margin;
}

ScoringPlan MarginClassifier::scoring_plan() const {
  ScoringPlan plan = output_plan();
  plan.scratch_size += outputs_size(n_machines(), n_classes());
  plan.row_cost += static_cast<double>(n_machines()) * (slopes_.empty() && !uses_pairs() ? 10 : 400);
  return plan;
}

void MarginClassifier::output_block(const DataView& rows, double* out, double* scratch) const {
  const Index stride = svm::output_stride(rows.rows());
  if (stride == 1) std::copy(intercepts_.begin(), intercepts_.end(), out);
  for (Index m = 0; stride > 1 && m < n_machines(); ++m)
    std::fill_n(out + m * stride, stride, intercepts_[m]);
  add_outputs(rows, out, scratch);
  const auto is_sound = [](double output) { return std::abs(output) < 1e290; };
  if (std::all_of(out, out + n_machines() * stride, is_sound)) return;
  for (Index r = 0; r < rows.rows(); ++r) {
    for (Index m = 0; m < n_machines(); ++m) {
      if (is_sound(out[m * stride + r])) continue;
      fail("the machine's output overflows on row ", rows.source_row(r),
           " of X; scale it like the training rows");
    }
  }
}

/// `outputs` is followed by room for one more row of values for each class.
void MarginClassifier::count_votes(double* outputs, Index rows, bool graded, const ScoreBlock& out) const {
  const Index stride = svm::output_stride(rows);
  double* const totals = outputs + n_machines() * stride;
  // Class k starts with the votes of the k pairs in which it comes second, and gives up those it loses.
  const auto first_wins = [](double output) { return static_cast<double>(static_cast<int>(output > 0)); };
  sum_over_pairs(outputs, stride, n_classes(), first_wins, totals);
  for (Index k = 0; k < n_classes(); ++k) {
    for (Index r = 0; r < rows; ++r) {
      out.values[k * out.stride + r] = static_cast<double>(k) + totals[k * stride + r];
    }
  }
  if (!graded) return;
  sum_over_pairs(outputs, stride, n_classes(), [](double output) { return output; }, totals);
  for (Index k = 0; k < n_classes(); ++k) {
    for (Index r = 0; r < rows; ++r) {
      const double total = totals[k * stride + r];
      out.values[k * out.stride + r] += total / (3 * (std::abs(total) + 1));
    }
  }
}

/// A class's posterior is 1 / (1 + the sum of the odds against it), which is exact whenever the odds
/// of the pairs agree with each other (Price and others, 1995).
void MarginClassifier::couple_odds(const double* outputs, Index rows, const ScoreBlock& out) const {
  for (Index k = 0; k < n_classes(); ++k) std::fill_n(out.values + k * out.stride, rows, 0.0);
  svm::for_each_machine(n_classes(), uses_pairs(), [&](Index m, Machine machine) {
    const bool is_pair = machine.negative != Machine::kRest;
    if (!is_present(machine.positive) || (is_pair && !is_present(machine.negative))) return;
    // Before a calibration, a margin of 1 stands for odds of about 7.
    const svm::Sigmoid sigmoid =
        out.for_calibration ? svm::Sigmoid{2, 0} : svm::Sigmoid{slopes_[m], offsets_[m]};
    const auto add_odds_against = [&](Index k, double sign) {
      double* const scores = out.values + k * out.stride;
      for (Index r = 0; r < rows; ++r) {
        const double log_odds = std::clamp(
            sigmoid.slope * outputs[m * svm::output_stride(rows) + r] + sigmoid.offset, -1e300, 1e300);
        scores[r] = -svm::log_add_exp(-scores[r], sign * log_odds);
      }
    };
    add_odds_against(machine.positive, -1);
    if (is_pair) add_odds_against(machine.negative, 1);
  });
}

void MarginClassifier::score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const {
  const Index step = rows_at_once(n_machines());
  for (Index first = 0; first < rows.rows(); first += step) {
    score_outputs(rows.slice(first, std::min(step, rows.rows() - first)),
                  {out.values + first, out.stride, false, out.for_calibration}, scratch);
  }
  if (out.closeness != nullptr) write_closeness(rows, out);
}

void MarginClassifier::score_outputs(const DataView& rows, const ScoreBlock& out, double* scratch) const {
  const Index count = rows.rows();
  output_block(rows, scratch, scratch + outputs_size(n_machines(), n_classes()));
  if (out.for_calibration ? uses_pairs() : margin_options().probability) {
    couple_odds(scratch, count, out);
  } else if (uses_pairs()) {
    count_votes(scratch, count, breaks_ties(), out);
  } else {
    svm::for_each_machine(n_classes(), false, [&](Index m, Machine machine) {
      std::copy_n(scratch + m * svm::output_stride(count), count, out.values + machine.positive * out.stride);
      if (machine.negative != Machine::kRest)
        std::fill_n(out.values + machine.negative * out.stride, count, 0.0);
    });
  }
  for (Index k = 0; k < n_classes(); ++k) {
    if (!is_present(k)) std::fill_n(out.values + k * out.stride, count, -kInfinity);
  }
}

Matrix MarginClassifier::machine_outputs(const DataView& x) const { return collect(x, false); }

Matrix MarginClassifier::class_outputs(const DataView& x) const { return collect(x, n_classes() > 2); }

Matrix MarginClassifier::collect(const DataView& x, bool by_class) const {
  const DataView rows = query_rows(x);
  const ScoringPlan plan = scoring_plan();
  Matrix result(rows.rows(), by_class ? n_classes() : n_machines());
  WorkerScratch<> scratch(n_classes() * kTileRows + plan.scratch_size);
  parallel_blocks(
      rows.rows(), rows_at_once(n_machines()), plan.row_cost, [&](Index begin, Index count, int worker) {
        double* const votes = scratch[worker];
        double* const outputs = votes + n_classes() * kTileRows;
        output_block(rows.slice(begin, count), outputs, outputs + outputs_size(n_machines(), n_classes()));
        const Index stride = svm::output_stride(count);
        const bool is_voting = by_class && uses_pairs();
        if (is_voting) count_votes(outputs, count, true, {votes, stride});
        for (Index k = 0; k < result.cols(); ++k) {
          double* const values = (is_voting ? votes : outputs) + k * stride;
          if (by_class && !is_voting && !is_present(k)) std::fill_n(values, count, -kInfinity);
          for (Index r = 0; r < count; ++r) result(begin + r, k) = values[r];
        }
      });
  return result;
}

State MarginClassifier::fitted_state() const {
  State fitted;
  fitted.set("intercepts", intercepts_).set("iterations", iterations_);
  if (margin_options().probability) fitted.set("slopes", slopes_).set("offsets", offsets_);
  return fitted;
}

void MarginClassifier::restore_fitted(const State& fitted) {
  class_factors_ = factors_of(margin_options(), class_weights());
  const Index count = svm::count_machines(n_classes(), uses_pairs());
  set_solutions(finite_vector(fitted["intercepts"], count), fitted["iterations"].vector<Index>(count));
  if (margin_options().probability) {
    slopes_ = finite_vector(fitted["slopes"], count);
    offsets_ = finite_vector(fitted["offsets"], count);
  }
}

}  // namespace patrec
