#include "decision/held_out/trials.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "decision/scoring.hpp"
#include "model/row_groups.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec::held_out {
namespace {

/// Calls `score(fold, places)` with the places in each set of queries that the fold holds out, from many
/// threads.
template <class Score>
void for_each_fold(const Model& model, const Trials& trials, const std::vector<Queries>& queries,
                   const Score& score) {
  // Small fits gain more from running side by side than from threads of their own.
  constexpr Index kMostCellsSideBySide = 500'000;
  const Index cells = trials.sample.size() * model.n_features();
  const bool side_by_side =
      model.traits().fits_on_any_thread && cells < kMostCellsSideBySide && model.n_features() <= 512;
  parallel_for(length(trials.folds), side_by_side ? 1e3 * static_cast<double>(cells) : 0, [&](Index f, int) {
    report_progress("held-out rows", f, length(trials.folds));
    const Fold& fold = trials.folds[f];
    std::vector<bool> is_held_out(trials.sample.size());
    for (const Index row : fold.held_out) is_held_out[row] = true;
    std::vector<std::vector<Index>> places(queries.size());
    for (Index q = 0; q < length(queries); ++q) {
      for (Index i = 0; i < length(queries[q].rows); ++i) {
        if (is_held_out[queries[q].rows[i]]) places[q].push_back(i);
      }
    }
    try {
      const QuietProgress quiet;
      score(fold, places);
    } catch (const InvalidArgument&) {  // NOLINT(bugprone-empty-catch)
      // Too few rows are left for the model, so this fold shows nothing.
    }
  });
}

/// A fold's model ignores the columns that only held-out rows vary in, so its log densities are in other
/// units than the whole model's. This is the usual difference on rows that both have seen.
template <class Fitted, class Score>
double change_of_unit(const Fitted& whole, const Fitted& part, const DataView& training, const Fold& fold,
                      const Score& score) {
  if (part.constant_columns().size() == whole.constant_columns().size()) return 0;
  std::vector<Index> rows;
  for (Index i = 0; i < length(fold.training); i += ceil_div(length(fold.training), 2 * kTileRows))
    rows.push_back(fold.training[i]);
  Vector changes = score(whole, training.select_rows(rows));
  const Vector others = score(part, training.select_rows(rows));
  std::transform(changes.begin(), changes.end(), others.begin(), changes.begin(), std::minus<>());
  changes.erase(
      std::remove_if(changes.begin(), changes.end(), [](double change) { return !std::isfinite(change); }),
      changes.end());
  if (changes.empty()) return 0;
  std::nth_element(changes.begin(), changes.begin() + length(changes) / 2, changes.end());
  return changes[changes.size() / 2];
}

Vector best_scores(const Classifier& classifier, const DataView& x) {
  const EvidenceTable table = score_table(classifier, x, {true});
  Vector best(x.rows(), -kInfinity);
  for (Index c = 0; c < table.classes(); ++c) {
    for (Index r = 0; r < x.rows(); ++r) best[r] = std::max(best[r], table.scores(c, r));
  }
  return best;
}

Vector left_out_weights(const Trials& trials, const Queries& queries) {
  Vector weights;
  for (const Index row : queries.rows) weights.push_back(trials.table_weights[row]);
  return weights;
}

EvidenceTable left_out_by_formula(const Classifier& fitted, const Trials& trials, const Queries& queries,
                                  const ScoreRequest& request) {
  EvidenceTable table(queries.x.rows(), fitted.n_classes(), request.closeness);
  std::vector<std::int32_t> classes;
  classes.reserve(queries.rows.size());
  for (const Index row : queries.rows) classes.push_back(trials.sample.classes[row]);
  if (!queries.rows.empty())
    fitted.score_left_out(queries.x, classes, left_out_weights(trials, queries), table.block(request));
  return table;
}

}  // namespace

Trials::Trials(LabelledRows given, double table_size, Index n_folds)
    : sample(std::move(given)),
      table_rows(table_size),
      are_new(n_folds == 0),
      units(sample.unweighted(), sample.classes, sample.groups, table_size),
      total_weights(sample.size()),
      table_weights(sample.size()),
      trial_weights(sample.size()) {
  if (n_folds > 0) folds = deal_folds(units, sample.classes, n_folds);
  std::vector<bool> is_tried(sample.size(), n_folds == 0);
  for (const Fold& fold : folds) {
    for (const Index row : fold.held_out) is_tried[row] = true;
  }
  std::map<std::pair<Index, std::int32_t>, std::vector<Index>> copies;
  for (Index row = 0; row < sample.size(); ++row)
    copies[{units.first_copy[row], sample.classes[row]}].push_back(row);
  const double thinning = table_rows / static_cast<double>(sample.size());
  std::map<std::int32_t, Vector> totals_by_class;
  for (const auto& [key, own] : copies) {
    double& total = totals_by_class[key.second].emplace_back(0);
    for (const Index row : own) total += sample.weights[row];
    for (const Index row : own) total_weights[row] = total;
  }
  for (auto& [code, totals] : totals_by_class) std::sort(totals.begin(), totals.end());
  for (const auto& [key, own] : copies) {
    const Vector& totals = totals_by_class[key.second];
    const double usual = totals[9 * (totals.size() - 1) / 10];
    const double tried = sample.groups.empty() ? 1 : static_cast<double>(own.size());
    for (const Index row : own) {
      trial_weights[row] = std::min(total_weights[row], usual) / tried;
      table_weights[row] = sample.own_weights[row] * (1 + static_cast<double>(own.size() - 1) * thinning);
      // A group is judged on all its rows.
      if (is_tried[row] && (row == own[0] || !sample.groups.empty())) rows.push_back(row);
    }
  }
  std::sort(rows.begin(), rows.end());
}

bool Trials::suits(LeaveOut formula) const {
  if (!sample.groups.empty() || units.copies_differ) return false;
  switch (formula) {
    case LeaveOut::never: return false;
    case LeaveOut::approximately: return !is_whole_table();
    case LeaveOut::with_equal_rows: return units.share_by_chance < kFewRows;
    default: return true;
  }
}

bool Trials::may_hide_values_from(const Model& model) const {
  if (model.traits().missing == Missing::reject || sample.dense.empty()) return false;
  return !model.traits().may_refuse_gaps ||
         std::any_of(sample.dense.begin(), sample.dense.end(), [](double cell) { return std::isnan(cell); });
}

std::vector<EvidenceTable> class_scores(const Classifier& fitted, const Trials& trials,
                                        const std::vector<Queries>& queries, const ScoreRequest& request) {
  if (!trials.suits(fitted.leaves_out()))
    return fold_scores(fitted, trials, trials.sample.unweighted(), queries, request);
  std::vector<EvidenceTable> tables;
  tables.reserve(queries.size());
  for (const Queries& set : queries) tables.push_back(left_out_by_formula(fitted, trials, set, request));
  return tables;
}

std::vector<EvidenceTable> fold_scores(const Classifier& fitted, const Trials& trials,
                                       const DataView& training, const std::vector<Queries>& queries,
                                       const ScoreRequest& request) {
  std::vector<EvidenceTable> tables;
  tables.reserve(queries.size());
  for (const Queries& set : queries) tables.emplace_back(set.x.rows(), fitted.n_classes(), request.closeness);
  Labels y;
  y.classes = fitted.labels();
  y.codes = trials.sample.classes;
  // Copies outside the sample would stay in a model from which the sample's rows are taken away.
  const bool may_subtract = fitted.traits().subtracts_rows && !trials.is_whole_table() &&
                            trials.units.share_of_copies < kFewRows && !trials.units.copies_differ;
  for_each_fold(
      fitted, trials, queries, [&](const Fold& fold, const std::vector<std::vector<Index>>& places) {
        std::unique_ptr<Classifier> model;
        if (may_subtract) {
          model =
              fitted.without_rows(training.with_weights(trials.sample.own_weights).select_rows(fold.held_out),
                                  y.select_rows(fold.held_out));
        } else if (trials.earlier != nullptr) {
          model = trials.earlier->clone();
          model->partial_fit(training.with_weights(trials.sample.own_weights).select_rows(fold.training),
                             y.select_rows(fold.training));
        } else {
          std::vector<std::int32_t> groups(trials.sample.groups.empty() ? 0 : fold.training.size());
          for (Index i = 0; i < length(groups); ++i) groups[i] = trials.sample.groups[fold.training[i]];
          model = fitted.fitted_on(trials.sample.weighted(training).select_rows(fold.training),
                                   y.select_rows(fold.training), groups);
        }
        const double change = fitted.score_kind() == ScoreKind::log_likelihood
                                  ? change_of_unit(fitted, *model, training, fold, best_scores)
                                  : 0;
        for (Index q = 0; q < length(queries); ++q) {
          if (places[q].empty()) continue;
          EvidenceTable scores = score_table(*model, queries[q].x.select_rows(places[q]), request,
                                             groups_at(queries[q].sequences, places[q]));
          for (double& score : scores.scores) score += change;
          for (Index i = 0; i < length(places[q]); ++i) {
            if (model->class_weights()[y.codes[queries[q].rows[places[q][i]]]] > 0)
              tables[q].copy_row(places[q][i], scores, i);
          }
        }
      });
  return tables;
}

Vector log_densities(const Density& fitted, const Trials& trials, const DataView& training,
                     const Queries& queries) {
  if (trials.suits(fitted.leaves_out()))
    return fitted.score_left_out(queries.x, left_out_weights(trials, queries));
  Vector scores(queries.x.rows(), kNaN);
  for_each_fold(fitted, trials, {queries},
                [&](const Fold& fold, const std::vector<std::vector<Index>>& places) {
                  const std::unique_ptr<Density> model =
                      fitted.fitted_on(trials.sample.weighted(training).select_rows(fold.training));
                  const Vector own = model->score_samples(queries.x.select_rows(places[0]));
                  const double change = change_of_unit(
                      fitted, *model, training, fold,
                      [](const Density& density, const DataView& x) { return density.score_samples(x); });
                  for (Index i = 0; i < length(own); ++i) scores[places[0][i]] = own[i] + change;
                });
  return scores;
}

}  // namespace patrec::held_out
