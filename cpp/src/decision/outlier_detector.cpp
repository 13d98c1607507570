#include "patrec/outlier_detector.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <numeric>

#include "decision/calibration/log_linear.hpp"
#include "decision/support.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/lazy.hpp"
#include "runtime/order.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

using held_out::Trials;

constexpr Index kRowsForThreshold = 16384;
constexpr Index kCellsForThreshold = Index{1} << 22;
// A rate is known to a seventh from this many outliers.
constexpr double kOutliersToSee = 50;
constexpr double kLowest = std::numeric_limits<double>::lowest();

/// The highest score that no more than a share of new rows lie below. The scores are worth so many `cases`,
/// and a new row counts as one more: the lowest.
double threshold_of(const Vector& scores, const Vector& weights, double cases, double share) {
  const std::vector<Index> order = ascending_order(scores);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  double room = share * (cases + 1) * (1 + 1e-12);
  double threshold = -kInfinity;
  for (const Index row : order) {
    room -= cases * (weights[row] / total);
    if (room < 0) break;
    threshold = scores[row];
  }
  return threshold;
}

DataView with_fills(const DataView& x, const Vector& fills, Matrix& cells) {
  if (fills.empty() || !FitContext::describe(x, Missing::allow).has_missing) return x;
  cells = copy_rows(x, Missing::allow);
  for (Index at = 0; at < cells.size(); ++at) {
    if (std::isnan(cells[at]) && !std::isnan(fills[at % x.cols()])) cells[at] = fills[at % x.cols()];
  }
  return cells;
}

/// A few rows with whole weights are a table of counts. Gives each row's number about as often as it
/// occurred, and what each of those weighs; otherwise nothing.
std::vector<Index> repeats_of_counts(const DataView& x, Vector& weights) {
  constexpr Index kMostCountedRows = 512;
  if (x.rows() > kMostCountedRows || !x.is_weighted() || x.is_sparse()) return {};
  const double scale = std::min(static_cast<double>(kRowsForThreshold - x.rows()) / x.total_weight(), 1.0);
  std::vector<Index> repeats;
  weights.resize(x.rows());
  for (Index r = 0; r < x.rows(); ++r) {
    if (x.weight(r) != std::round(x.weight(r))) return {};
    const double count = std::ceil(scale * x.weight(r));
    repeats.resize(repeats.size() + static_cast<std::size_t>(count), r);
    weights[r] = x.weight(r) / count;
  }
  return repeats;
}

std::vector<std::int32_t> flags_of(const Vector& scores, double offset) {
  std::vector<std::int32_t> flags(scores.size());
  for (Index r = 0; r < length(scores); ++r) flags[r] = scores[r] < offset ? -1 : 1;
  return flags;
}

}  // namespace

struct OutlierDetector::Fitted {
  explicit Fitted(std::shared_ptr<const Density> fitted)
      : density(std::move(fitted)), support{density->constant_columns(), density->category_counts(), {}} {}

  /// The rows as the density reads them. `cells` holds them, if they have changed.
  DataView filled(const DataView& x, Matrix& cells) const { return with_fills(x, fills, cells); }
  Vector log_densities(const DataView& x) const {
    Matrix cells;
    return density->score_samples(filled(x, cells));
  }
  bool takes_gaps() const { return !fills.empty() || density->traits().missing == Missing::allow; }
  /// Puts the log densities of some rows on the one scale that the threshold is for.
  void rank_alike(const DataView& x, Vector& scores) const;

  std::shared_ptr<const Density> density;
  Support support;
  /// What stands in each column's gaps under the default windows, which take none; otherwise empty.
  Vector fills;
  /// Training rows in the place of typical ones, for a density that takes gaps and cannot be sampled.
  Matrix stand_ins;
  Lazy<GapScale> gap_scale;
};

void OutlierDetector::Fitted::rank_alike(const DataView& x, Vector& scores) const {
  if (x.is_sparse() || (!takes_gaps() && support.constants.empty())) return;
  const auto score = [&](const DataView& rows) { return log_densities(rows); };
  const ScoringPlan plan = density->scoring_plan();
  WorkerScratch<> scratch(x.cols());
  // A density that takes whole batches stays on this thread.
  const double cost = plan.block_rows > kTileRows ? 0 : plan.row_cost;
  parallel_blocks(x.rows(), kTileRows, cost, [&](Index begin, Index count, int worker) {
    const Span<double> row(scratch[worker], x.cols());
    for (Index r = begin; r < begin + count; ++r) {
      pack_rows(x.slice(r, 1), nullptr, row.data(), x.cols(), Missing::allow);
      const Support::Findings found = support.inspect(row);
      if (found.has_moved || found.has_new_category) scores[r] = -kInfinity;
      if (found.gap_share == 0 || !std::isfinite(scores[r])) continue;
      const GapScale& scale = gap_scale.get(
          [&] { return GapScale(stand_ins.empty() ? density->typical_rows() : stand_ins, support, score); });
      if (scale.is_known()) scores[r] = scale.as_if_complete(scores[r], row, support, score);
    }
  });
}

State OutlierDetectorOptions::store_density() const { return density ? density->state() : State(); }
void OutlierDetectorOptions::read_density(const State& entry) {
  density = model_cast<Density>(restore(entry));
}

OutlierDetector::OutlierDetector(const Density& density, double contamination)
    : OutlierDetector(Options{density.clone(), contamination}) {}

OutlierDetector::OutlierDetector(Options options) : options_(std::move(options)) { options_.validate(); }

// By name, since the densities are built on this layer.
std::unique_ptr<Density> OutlierDetector::prototype(Index cols) const {
  if (options_.density) return options_.density->clone();
  const auto unfitted = [](const char* kind, State options) {
    return State().set("kind", kind).set("options", std::move(options));
  };
  const State windows = unfitted("kernel_density", State::map());
  std::vector<Index> numbers;
  std::vector<Index> categories;
  for (Index col = 0; col < cols; ++col)
    (col < length(schema().categories) && !schema().categories[col].empty() ? categories : numbers)
        .push_back(col);
  if (categories.empty()) return model_cast<Density>(restore(windows));
  State parts =
      State().push(State().set("density", unfitted("categorical", State::map())).set("columns", categories));
  if (!numbers.empty()) parts.push(State().set("density", windows).set("columns", numbers));
  return model_cast<Density>(restore(unfitted("independent", State().set("parts", std::move(parts)))));
}

Traits OutlierDetector::traits() const {
  return options_.density ? options_.density->traits() : Traits{Missing::allow};
}

void OutlierDetector::fit_rows(const DataView& rows, Vector* own_scores) {
  begin_fit(rows.cols());
  std::unique_ptr<Density> density = prototype(rows.cols());
  if (!schema().columns.empty() || !schema().categories.empty())
    density->set_columns(schema().columns, schema().categories);
  Vector fills;
  if (!options_.density) {
    const FitContext context = FitContext::describe(rows, Missing::allow);
    for (Index col = 0; col < rows.cols(); ++col) {
      const bool has_categories = col < length(schema().categories) && !schema().categories[col].empty();
      fills.push_back(has_categories ? kNaN : context.observed_weight[col] > 0 ? context.mean[col] : 0);
    }
  }
  Matrix cells;
  Vector all_weights(rows.rows());
  for (Index r = 0; r < rows.rows(); ++r) all_weights[r] = rows.weight(r);
  DataView read = with_fills(rows, fills, cells);
  if (!cells.empty() && rows.is_weighted()) read = read.with_weights(all_weights);
  density->fit(read);
  for (const Note& note : density->notes()) add_note(note.kind, note.text);
  const auto fitted = std::make_shared<Fitted>(std::move(density));
  fitted->fills = std::move(fills);
  fitted_ = fitted;

  const double rate = options_.contamination;
  const auto needed = static_cast<Index>(std::min(kOutliersToSee / rate, static_cast<double>(rows.rows())));
  const held_out::Sample empty(
      1, std::max(held_out::Sample::capacity_for(rows, kRowsForThreshold, kCellsForThreshold), needed));
  Vector shares_of_counts;
  const std::vector<Index> repeats = repeats_of_counts(rows, shares_of_counts);
  const Matrix counted = repeats.empty() ? Matrix() : copy_rows(rows, Missing::allow);
  const DataView table =
      repeats.empty() ? rows : DataView(counted).with_weights(shares_of_counts).select_rows(repeats);
  const held_out::Sample sample = empty.with_rows(table, {});
  const Trials trials(sample.rows(), sample.table_rows(), Trials::usual_folds(sample.size()));
  const bool takes_gaps = trials.may_hide_values_from(*this);
  if (takes_gaps && sample.size() > 1 && fitted->density->typical_rows().empty())
    fitted->stand_ins = held_out::Sample(1, 2 * kTileRows).with_rows(rows, {}).rows().dense;
  Matrix marked = fitted->support.close_columns(trials, rate / 2);
  if (!takes_gaps) marked = {};
  const held_out::Queries queries{
      marked.empty() ? trials.sample.unweighted().select_rows(trials.rows) : DataView(marked), trials.rows};
  Vector unseen;
  if (!queries.rows.empty()) {
    Matrix training_cells;
    Matrix query_cells;
    unseen = held_out::log_densities(*fitted->density, trials,
                                     fitted->filled(trials.sample.unweighted(), training_cells),
                                     {fitted->filled(queries.x, query_cells), queries.rows});
  }
  fitted->rank_alike(queries.x, unseen);

  // Equal rows may be an accident, and then count little; or they may come again, and then meet a density
  // that has seen them. The rate must hold either way.
  std::vector<Index> repeated;
  std::copy_if(trials.rows.begin(), trials.rows.end(), std::back_inserter(repeated),
               [&](Index row) { return trials.units.is_repeated[row] || trials.table_weights[row] >= 2; });
  const Vector seen = score_samples(trials.sample.unweighted().select_rows(repeated));
  Vector by_row(sample.size(), kNaN);
  for (Index i = 0; i < length(repeated); ++i) by_row[repeated[i]] = seen[i];
  Vector scores[2];
  Vector weights[2];
  for (Index i = 0; i < length(unseen); ++i) {
    if (std::isnan(unseen[i])) continue;
    const Index row = trials.rows[i];
    if (std::isnan(by_row[row])) by_row[row] = unseen[i];
    scores[0].push_back(unseen[i]);
    scores[1].push_back(by_row[row]);
    weights[0].push_back(trials.trial_weights[row]);
    weights[1].push_back(trials.total_weights[row]);
  }
  for (Index row = 0; row < sample.size(); ++row) by_row[row] = by_row[trials.units.first_copy[row]];
  const double cases =
      calibration::Truths(std::vector<std::int32_t>(weights[0].size()), weights[0], {1.0}).effective_size;
  offset_ = std::min(threshold_of(scores[0], weights[0], cases, rate),
                     threshold_of(scores[1], weights[1], cases, rate));
  if ((cases + 1) * rate * (1 + 1e-12) < 1) {
    add_note(Note::Kind::suspect_data,
             concat("contamination=", rate, " needs ", std::ceil(1 / rate - 1),
                    " distinct held-out rows to vouch for it, and these are worth ", std::floor(cases + 1e-9),
                    ", so only rows of density zero are flagged"));
    offset_ = kLowest;
  } else if (offset_ == -kInfinity) {
    add_note(Note::Kind::suspect_data,
             "more held-out rows than contamination allows have density zero, so none is flagged for that; "
             "use wider bins or windows");
  }

  if (own_scores == nullptr) return;
  const bool has_formula = !trials.is_whole_table() && trials.suits(fitted->density->leaves_out());
  *own_scores =
      has_formula ? fitted->density->score_left_out(read, all_weights) : fitted->density->score_samples(read);
  fitted->rank_alike(rows, *own_scores);
  const std::vector<Index> sampled = empty.chosen_rows(table, {}, {});
  for (Index row = 0; row < sample.size(); ++row) {
    if (!std::isnan(by_row[row]))
      (*own_scores)[repeats.empty() ? sampled[row] : repeats[sampled[row]]] = by_row[row];
  }
}

void OutlierDetector::fit(const DataView& x) {
  const DataView rows = training_rows(x);
  atomically(*this, [&](OutlierDetector& draft) { draft.fit_rows(rows, nullptr); });
}

std::vector<std::int32_t> OutlierDetector::fit_predict(const DataView& x) {
  const DataView rows = training_rows(x);
  Vector scores;
  atomically(*this, [&](OutlierDetector& draft) {
    Vector own_scores;
    draft.fit_rows(rows, &own_scores);
    // Rows without weight took no part in the fit, and are scored like new ones.
    scores = rows.rows() == x.rows() ? own_scores : draft.score_samples(x);
    for (Index r = 0, next = 0; r < x.rows(); ++r) {
      if (x.weight(r) > 0) scores[r] = own_scores[next++];
    }
  });
  return flags_of(scores, offset_);
}

const std::shared_ptr<const Density>& OutlierDetector::density() const {
  require_fitted();
  return fitted_->density;
}

Vector OutlierDetector::score_samples(const DataView& x) const {
  const DataView rows = query_rows(x);
  Vector scores = fitted_->log_densities(rows);
  fitted_->rank_alike(rows, scores);
  return scores;
}

std::vector<std::int32_t> OutlierDetector::predict(const DataView& x) const {
  return flags_of(score_samples(x), offset_);
}

State OutlierDetector::fitted_state() const {
  State state = State().set("density", density()->state()).set("offset", offset_);
  fitted_->support.write_to(state);
  return state.set("fills", fitted_->fills).set("stand_ins", fitted_->stand_ins);
}

void OutlierDetector::restore_fitted(const State& fitted) {
  std::unique_ptr<Density> density = model_cast<Density>(restore(fitted["density"]));
  require(density->n_features() == n_features(), "the detector's density has ", density->n_features(),
          " columns, not ", n_features());
  const auto restored = std::make_shared<Fitted>(std::move(density));
  if (fitted.has("closed_columns")) restored->support.read_from(fitted, n_features());
  if (fitted.has("stand_ins")) restored->stand_ins = fitted["stand_ins"].array({kAnySize, n_features()});
  if (!options_.density) restored->fills = fitted["fills"].vector(n_features());
  fitted_ = restored;
  offset_ = fitted["offset"].real();
}

}  // namespace patrec
