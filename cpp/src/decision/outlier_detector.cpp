#include "patrec/outlier_detector.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "decision/calibration/log_linear.hpp"
#include "decision/support.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/lazy.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

using held_out::Trials;

constexpr Index kRowsForThreshold = 16384;
constexpr Index kCellsForThreshold = Index{1} << 22;
// A rate is known to a seventh from this many outliers.
constexpr double kOutliersToSee = 50;
constexpr double kLowest = std::numeric_limits<double>::lowest();

/// The highest score that no more than a share of new rows lie below, which count as one more: the lowest.
double threshold_of(const Vector& scores, Vector weights, double share) {
  const calibration::Truths truths(std::vector<std::int32_t>(scores.size()), std::move(weights), {1.0});
  std::vector<Index> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return scores[a] < scores[b]; });
  double room = share * (truths.effective_size + 1) * (1 + 1e-12);
  double threshold = -kInfinity;
  for (const Index row : order) {
    if ((room -= truths.weights[row]) < 0) break;
    threshold = scores[row];
  }
  return threshold;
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

  /// Puts the log densities of some rows on the one scale that the threshold is for.
  void rank_alike(const DataView& x, Vector& scores) const;

  std::shared_ptr<const Density> density;
  Support support;
  /// Training rows in the place of typical ones, for a density that takes gaps and cannot be sampled.
  Matrix stand_ins;
  Lazy<GapScale> gap_scale;
};

void OutlierDetector::Fitted::rank_alike(const DataView& x, Vector& scores) const {
  if (x.is_sparse() || (density->traits().missing == Missing::reject && support.constants.empty())) return;
  const auto score = [&](const DataView& rows) { return density->score_samples(rows); };
  const ScoringPlan plan = density->scoring_plan();
  WorkerScratch<> scratch(x.cols());
  // Long blocks meet a pattern of gaps many times. A density that takes whole batches stays on this thread.
  const double cost = plan.block_rows > kTileRows ? 0 : plan.row_cost;
  parallel_blocks(x.rows(), 32 * kTileRows, cost, [&](Index begin, Index count, int worker) {
    const Span<double> row(scratch[worker], x.cols());
    std::map<std::vector<bool>, GapScale::Spread> spreads;
    for (Index r = begin; r < begin + count; ++r) {
      pack_rows(x.slice(r, 1), nullptr, row.data(), x.cols(), Missing::allow);
      const Support::Findings found = support.inspect(row);
      if (found.has_moved || found.has_new_category) scores[r] = -kInfinity;
      if (found.gap_share == 0 || !std::isfinite(scores[r])) continue;
      const GapScale& scale = gap_scale.get(
          [&] { return GapScale(stand_ins.empty() ? density->typical_rows() : stand_ins, support, score); });
      if (!scale.is_known()) continue;
      const auto [entry, is_new] = spreads.try_emplace(gaps_of(row));
      if (is_new) entry->second = scale.spread_under(row, support, score);
      scores[r] = scale.as_if_complete(scores[r], entry->second);
      if (is_new) check_interrupt();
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
  const State windows = unfitted("kernel_density", State().set("bandwidth", "scott"));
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
  density->fit(rows);
  for (const Note& note : density->notes()) add_note(note.kind, note.text);
  const auto fitted = std::make_shared<Fitted>(std::move(density));
  fitted_ = fitted;

  const double rate = options_.contamination;
  const auto needed = static_cast<Index>(std::min(kOutliersToSee / rate, static_cast<double>(rows.rows())));
  const held_out::Sample empty(
      1, std::max(held_out::Sample::capacity_for(rows, kRowsForThreshold, kCellsForThreshold), needed));
  const held_out::Sample sample = empty.with_rows(rows, {});
  const Trials trials(sample.rows(), sample.table_rows(), Trials::usual_folds(sample.size()));
  const bool takes_gaps = fitted->density->traits().missing == Missing::allow;
  if (takes_gaps && !rows.is_sparse() && sample.size() > 1 && fitted->density->typical_rows().empty())
    fitted->stand_ins = held_out::Sample(1, 2 * kTileRows).with_rows(rows, {}).rows().dense;
  const Matrix marked = takes_gaps ? fitted->support.close_columns(trials, rate / 2) : Matrix();
  const held_out::Queries queries{
      marked.empty() ? trials.sample.unweighted().select_rows(trials.rows) : DataView(marked), trials.rows};
  Vector unseen =
      queries.rows.empty() ? Vector() : held_out::log_densities(*fitted->density, trials, queries);
  fitted->rank_alike(queries.x, unseen);

  // Equal rows may be an accident, and then count once; or they may come again, and then meet a density that
  // has seen them. The rate must hold either way.
  Vector by_row(sample.size(), kNaN);
  Vector scores[2];
  Vector weights[2];
  for (Index i = 0; i < length(unseen); ++i) {
    if (std::isnan(unseen[i])) continue;
    scores[0].push_back(by_row[trials.rows[i]] = unseen[i]);
    weights[0].push_back(trials.mean_weights[trials.rows[i]]);
  }
  std::vector<Index> repeated;
  for (Index row = 0; row < sample.size(); ++row) {
    if (trials.units.is_repeated[row]) repeated.push_back(row);
  }
  const Vector seen = score_samples(trials.sample.unweighted().select_rows(repeated));
  for (Index i = 0; i < length(repeated); ++i) by_row[repeated[i]] = seen[i];
  for (Index row = 0; row < sample.size(); ++row) {
    if (std::isnan(by_row[row])) continue;
    scores[1].push_back(by_row[row]);
    weights[1].push_back(trials.sample.weights[row]);
  }
  offset_ = std::min(threshold_of(scores[0], weights[0], rate), threshold_of(scores[1], weights[1], rate));
  if (static_cast<double>(scores[0].size() + 1) * rate * (1 + 1e-12) < 1) {
    add_note(Note::Kind::suspect_data,
             concat("contamination=", rate, " needs ", std::ceil(1 / rate - 1),
                    " distinct held-out rows to vouch for it, and there are ", scores[0].size(),
                    ", so only rows of density zero are flagged"));
    offset_ = kLowest;
  } else if (offset_ == -kInfinity) {
    add_note(Note::Kind::suspect_data,
             "more held-out rows than contamination allows have density zero, so none is flagged for that; "
             "use wider bins or windows");
  }

  if (own_scores == nullptr) return;
  const bool has_formula = !trials.is_whole_table() && trials.suits(fitted->density->leaves_out());
  Vector all_weights(has_formula ? rows.rows() : 0);
  for (Index r = 0; r < length(all_weights); ++r) all_weights[r] = rows.weight(r);
  *own_scores =
      has_formula ? fitted->density->score_left_out(rows, all_weights) : fitted->density->score_samples(rows);
  fitted->rank_alike(rows, *own_scores);
  const std::vector<Index> sampled = empty.chosen_rows(rows, {}, {});
  for (Index row = 0; row < sample.size(); ++row) {
    if (!std::isnan(by_row[row])) (*own_scores)[sampled[row]] = by_row[row];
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
  Vector scores = fitted_->density->score_samples(rows);
  fitted_->rank_alike(rows, scores);
  return scores;
}

std::vector<std::int32_t> OutlierDetector::predict(const DataView& x) const {
  return flags_of(score_samples(x), offset_);
}

State OutlierDetector::fitted_state() const {
  return State()
      .set("density", density()->state())
      .set("offset", offset_)
      .set("closed_columns", fitted_->support.closed)
      .set("stand_ins", fitted_->stand_ins);
}

void OutlierDetector::restore_fitted(const State& fitted) {
  std::unique_ptr<Density> density = model_cast<Density>(restore(fitted["density"]));
  require(density->n_features() == n_features(), "the detector's density has ", density->n_features(),
          " columns, not ", n_features());
  const auto restored = std::make_shared<Fitted>(std::move(density));
  if (fitted.has("closed_columns")) restored->support.read_closed(fitted["closed_columns"]);
  if (fitted.has("stand_ins")) restored->stand_ins = fitted["stand_ins"].array({kAnySize, n_features()});
  fitted_ = restored;
  offset_ = fitted["offset"].real();
}

}  // namespace patrec
