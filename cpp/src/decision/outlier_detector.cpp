#include "patrec/outlier_detector.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

// Relative, and wide enough for a constant that has been through single precision.
constexpr double kSameValue = 1e-6;

// The linearly interpolated quantile of the scores, each repeated as often as its row weighs.
double weighted_quantile(const Vector& scores, const DataView& rows, double share) {
  std::vector<Index> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return scores[a] < scores[b]; });
  double unit = 1;
  for (Index r = 0; r < rows.rows(); ++r) unit = std::min(unit, rows.weight(r));
  const double position = share * (rows.total_weight() - unit);
  double passed = 0;
  for (Index i = 0; i + 1 < length(order); ++i) {
    passed += rows.weight(order[i]);
    if (passed <= position) continue;
    const double score = scores[order[i]];
    // Rows of density zero are outliers, however many they are.
    if (!std::isfinite(score)) return std::numeric_limits<double>::lowest();
    return score + std::max(0.0, 1 - (passed - position) / unit) * (scores[order[i + 1]] - score);
  }
  return std::max(scores[order.back()], std::numeric_limits<double>::lowest());
}

bool has_gaps(const DataView& rows, const Density& density) {
  return density.traits().missing == Missing::allow && FitContext::describe(rows, Missing::allow).has_missing;
}

std::vector<std::int32_t> flags_of(const Vector& scores, double offset) {
  std::vector<std::int32_t> flags(scores.size());
  for (Index r = 0; r < length(scores); ++r) flags[r] = scores[r] < offset ? -1 : 1;
  return flags;
}

}  // namespace

State OutlierDetectorOptions::store_density() const { return density->state(); }

void OutlierDetectorOptions::read_density(const State& entry) {
  density = model_cast<Density>(restore(entry));
}

OutlierDetector::OutlierDetector(const Density& density, double contamination)
    : OutlierDetector(Options{density.clone(), contamination}) {}

OutlierDetector::OutlierDetector(Options options) : options_(std::move(options)) {
  require(options_.density != nullptr, "an OutlierDetector needs a density");
  options_.validate();
}

Vector OutlierDetector::fit_and_score(const DataView& rows) {
  begin_fit(rows.cols());
  std::unique_ptr<Density> density = options_.density->clone();
  if (!schema().columns.empty() || !schema().categories.empty())
    density->set_columns(schema().columns, schema().categories);
  density->fit(rows);
  for (const Note& note : density->notes()) add_note(note.kind, note.text);
  if (has_gaps(rows, *density)) {
    add_note(Note::Kind::suspect_data,
             "X contains NaN, and rows with different gaps have densities over different columns, which "
             "one threshold cannot rank; fit and flag complete or imputed rows");
  }
  Vector scores = density->score_training_rows(rows);
  offset_ = weighted_quantile(scores, rows, options_.contamination);
  if (offset_ == std::numeric_limits<double>::lowest()) {
    add_note(Note::Kind::suspect_data,
             "more training rows than contamination allows have density zero, and all such rows are "
             "flagged; use wider bins or windows");
  }
  adopt(std::move(density));
  return scores;
}

void OutlierDetector::adopt(std::shared_ptr<const Density> density) {
  density_ = std::move(density);
  constants_.clear();
  for (const Index column : density_->ignored_columns()) {
    if (density_->context().is_measured())
      constants_.emplace_back(column, density_->context().mean.at(column));
  }
}

void OutlierDetector::fit(const DataView& x) {
  const DataView rows = training_rows(x);
  atomically(*this, [&](OutlierDetector& draft) { draft.fit_and_score(rows); });
}

std::vector<std::int32_t> OutlierDetector::fit_predict(const DataView& x) {
  const DataView rows = training_rows(x);
  Vector scores;
  atomically(*this, [&](OutlierDetector& draft) {
    const Vector own_scores = draft.fit_and_score(rows);
    // Rows without weight took no part in the fit, and are scored like new ones.
    scores = rows.rows() == x.rows() ? own_scores : draft.score_samples(x);
    for (Index r = 0, next = 0; r < x.rows(); ++r) {
      if (x.weight(r) > 0) scores[r] = own_scores[next++];
    }
  });
  return flags_of(scores, offset_);
}

Vector OutlierDetector::score_samples(const DataView& x) const {
  const DataView rows = query_rows(x);
  Vector scores = density_->score_samples(rows);
  if (constants_.empty()) return scores;
  const double row_cost = 10 * static_cast<double>(constants_.size());
  parallel_blocks(rows.rows(), kTileRows, row_cost, [&](Index begin, Index count, int /*worker*/) {
    for (Index r = begin; r < begin + count; ++r) {
      for (const auto& [column, value] : constants_) {
        if (std::abs(rows.at(r, column) - value) > kSameValue * std::abs(value)) scores[r] = -kInfinity;
      }
    }
  });
  return scores;
}

std::vector<std::int32_t> OutlierDetector::predict(const DataView& x) const {
  return flags_of(score_samples(x), offset_);
}

State OutlierDetector::fitted_state() const {
  return State().set("density", density_->state()).set("offset", offset_);
}

void OutlierDetector::restore_fitted(const State& fitted) {
  std::unique_ptr<Density> density = model_cast<Density>(restore(fitted["density"]));
  require(density->n_features() == n_features(), "the detector's density has ", density->n_features(),
          " columns, not ", n_features());
  adopt(std::move(density));
  offset_ = fitted["offset"].real();
}

}  // namespace patrec
