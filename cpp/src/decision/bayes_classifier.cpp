#include "patrec/bayes_classifier.hpp"

#include <algorithm>
#include <iterator>

#include "decision/scoring.hpp"
#include "model/class_change.hpp"
#include "model/density_list.hpp"
#include "model/described.hpp"
#include "model/row_groups.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

const Density& prototype_of(const Densities& prototypes, Index c, Index n_classes) {
  require(length(prototypes) == 1 || length(prototypes) == n_classes, "there are ", prototypes.size(),
          " densities for ", n_classes, " classes; give one for all, or one for each");
  return *prototypes[length(prototypes) == 1 ? 0 : c];
}

template <class Work>
void naming_class(const Value& label, const Work& work) {
  try {
    work();
  } catch (const InvalidArgument& error) {
    fail("in class '", to_string(label), "': ", error.what());
  }
}

// A density over fewer columns than another is in other units, and blind to what it leaves out.
std::optional<std::string> mismatch_of_columns(const Densities& densities, const std::vector<Value>& labels) {
  std::optional<Index> first;
  std::vector<Index> of_first;
  for (Index c = 0; c < length(densities); ++c) {
    if (!densities[c]) continue;
    const std::vector<Index> own = densities[c]->ignored_columns();
    if (!first) {
      first = c;
      of_first = own;
    }
    std::vector<Index> odd;
    std::set_symmetric_difference(of_first.begin(), of_first.end(), own.begin(), own.end(),
                                  std::back_inserter(odd));
    if (odd.empty()) continue;
    const bool is_own = std::binary_search(own.begin(), own.end(), odd[0]);
    return concat("the density of class '", to_string(labels[is_own ? c : *first]), "' ignores column ",
                  odd[0], ", which was constant in its rows, and that of class '",
                  to_string(labels[is_own ? *first : c]), "' may not, so they cannot be compared");
  }
  return std::nullopt;
}

}  // namespace

Traits DensityClassifier::traits() const {
  Traits traits{Missing::allow, true, false};
  traits.is_normal = true;
  for (const auto& prototype : prototypes()) traits.include(prototype->traits());
  return traits;
}

std::shared_ptr<const Density> DensityClassifier::class_density(Index class_number) const {
  require_fitted();
  require(class_number >= 0 && class_number < n_classes(), "there is no class number ", class_number);
  return described(densities_[class_number], schema());
}

void DensityClassifier::adopt_densities(Densities densities) {
  ScoringPlan plan{kTileRows, 0, 0};
  for (Index c = 0; c < n_classes(); ++c) {
    if (!densities[c]) continue;
    require(densities[c]->is_fitted(), "the density of class '", to_string(labels()[c]), "' is not fitted");
    require(densities[c]->n_features() == n_features(), "the density of class '", to_string(labels()[c]),
            "' has ", densities[c]->n_features(), " columns, not ", n_features());
    const ScoringPlan own = densities[c]->scoring_plan();
    plan.block_rows = std::max(plan.block_rows, own.block_rows);
    plan.scratch_size = std::max(plan.scratch_size, own.scratch_size);
    plan.row_cost += own.row_cost;
    for (const Note& note : densities[c]->notes())
      add_note(note.kind, concat("class '", to_string(labels()[c]), "': ", note.text));
  }
  plan_ = plan;
  densities_ = std::move(densities);
}

FitContext DensityClassifier::with_lent_rows(FitContext whole) {
  whole.lend_if_scarce(traits().free_covariances, traits().free_columns);
  if (!whole.lent_variance.empty()) add_note(Note::Kind::adjusted, kBorrowingNote);
  return whole;
}

void DensityClassifier::fit_densities(const Densities& prototypes, const DataView& x, const Labels& y,
                                      const FitContext& whole) {
  const FitContext context = with_lent_rows(whole);
  require(!traits().is_sequential || !training_groups().empty(),
          "models of sequences need groups in fit: a key for each row, which its sequence shares");
  const Index classes = y.n_classes();
  std::vector<std::vector<Index>> rows = y.rows_by_class();
  // Small classes gain more from running side by side than from threads of their own.
  bool side_by_side = classes >= 2 * Index{loop_threads()} && traits().fits_on_any_thread;
  for (const auto& own : rows) side_by_side = side_by_side && length(own) * x.cols() < 200'000;
  const double cost = side_by_side ? 100 * static_cast<double>(x.rows() * x.cols()) : 0;
  Densities densities(classes);
  parallel_for(classes, cost, [&](Index c, int) {
    report_progress("classes", c, classes);
    std::unique_ptr<Density> density = prototype_of(prototypes, c, classes).clone();
    if (rows[c].empty()) return;
    const std::vector<std::int32_t> groups =
        groups_at(density->traits().is_sequential ? training_groups() : Span<const std::int32_t>(), rows[c]);
    naming_class(y.classes[c],
                 [&] { density->fit(x.select_rows(std::move(rows[c])), context.for_class(c), groups); });
    densities[c] = std::move(density);
  });
  adopt_densities(std::move(densities));
}

void DensityClassifier::fit_rows(const DataView& x, const Labels& y, const FitContext& context) {
  const Densities unfitted = prototypes();
  fit_densities(unfitted, x, y, context);
  if (unfitted.size() == 1) return;
  if (const auto mismatch = mismatch_of_columns(densities_, labels()))
    add_note(Note::Kind::suspect_data, concat(*mismatch, "; drop the column"));
}

void DensityClassifier::update_rows(const DataView& x, const Labels& y, const FitContext& whole,
                                    bool has_earlier_rows) {
  const FitContext context = with_lent_rows(whole);
  const Densities unfitted = prototypes();
  Densities densities = has_earlier_rows ? densities_ : Densities(n_classes());
  std::vector<std::vector<Index>> rows = y.rows_by_class();
  for (Index c = 0; c < n_classes(); ++c) {
    if (!densities[c] && rows[c].empty()) continue;
    std::unique_ptr<Density> density =
        (densities[c] ? *densities[c] : prototype_of(unfitted, c, n_classes())).clone();
    naming_class(labels()[c], [&] {
      if (!rows[c].empty()) {
        density->partial_fit(x.select_rows(std::move(rows[c])), context.for_class(c));
      } else if (const State earlier = density->statistics(); !earlier.is_null()) {
        density->fit_statistics(earlier, context.for_class(c),
                                n_features());  // Other classes moved the context.
      }
    });
    densities[c] = std::move(density);
  }
  adopt_densities(std::move(densities));
}

State DensityClassifier::accumulate(const DataView& x, const Labels& y) const {
  const Densities unfitted = prototypes();
  std::vector<std::vector<Index>> rows = y.rows_by_class();
  State list = State::list();
  for (Index c = 0; c < y.n_classes(); ++c) {
    const Density& prototype = prototype_of(unfitted, c, y.n_classes());
    list.push(rows[c].empty() ? State() : prototype.accumulate(x.select_rows(std::move(rows[c]))));
  }
  return list;
}

State DensityClassifier::merge_statistics(const State& first, const State& second) const {
  const Densities unfitted = prototypes();
  const Index classes = length(first.items());
  State list = State::list();
  for (Index c = 0; c < classes; ++c) {
    const State& one = first.items()[c];
    const State& other = second.items(classes)[c];
    if (one.is_null() || other.is_null()) {
      list.push(one.is_null() ? other : one);
    } else {
      list.push(prototype_of(unfitted, c, classes).merge_statistics(one, other));
    }
  }
  return list;
}

void DensityClassifier::finish(const State& statistics, const FitContext& whole) {
  const FitContext context = with_lent_rows(whole);
  const Densities unfitted = prototypes();
  Densities densities(n_classes());
  for (Index c = 0; c < n_classes(); ++c) {
    const State& own = statistics.items(n_classes())[c];
    if (own.is_null()) continue;
    std::unique_ptr<Density> density = prototype_of(unfitted, c, n_classes()).clone();
    naming_class(labels()[c], [&] { density->fit_statistics(own, context.for_class(c), n_features()); });
    densities[c] = std::move(density);
  }
  adopt_densities(std::move(densities));
}

void DensityClassifier::renumber_classes(const ClassChange& change, const FitContext& whole) {
  const FitContext context = with_lent_rows(whole);
  Densities densities = change.applied_to(densities_);
  // What a small class borrows depends on the others.
  for (Index c = 0; !change.adds() && c < length(context.classes); ++c) {
    if (context.classes[c].has_missing) continue;
    const Index ample = densities[c] ? 3 * densities[c]->traits().free_covariances * n_features() : 0;
    const State own = ample > 0 && context.class_rows[c] < static_cast<double>(ample)
                          ? densities[c]->statistics()
                          : State();
    if (own.is_null()) continue;
    std::unique_ptr<Density> density = densities[c]->clone();
    density->fit_statistics(own, context.for_class(c), n_features());
    densities[c] = std::move(density);
  }
  adopt_densities(std::move(densities));
}

ScoringPlan DensityClassifier::scoring_plan() const { return plan_; }

void DensityClassifier::score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const {
  for (Index c = 0; c < n_classes(); ++c) {
    double* scores = out.values + c * out.stride;
    if (densities_[c]) {
      densities_[c]->score_any_block(rows, scores, scratch);
    } else {
      std::fill_n(scores, rows.rows(), -kInfinity);
    }
  }
}

LeaveOut DensityClassifier::leaves_out() const {
  std::optional<LeaveOut> common;
  for (const auto& density : densities_) {
    const LeaveOut own = density ? density->leaves_out() : common.value_or(LeaveOut::exactly);
    if (own == LeaveOut::never) return own;
    if (common != LeaveOut::approximately && (!common || own != LeaveOut::exactly)) common = own;
  }
  return common.value_or(LeaveOut::never);
}

void DensityClassifier::score_left_out(const DataView& x, Span<const std::int32_t> classes,
                                       const Vector& weights, const ScoreBlock& out) const {
  for (Index c = 0; c < n_classes(); ++c) {
    double* scores = out.values + c * out.stride;
    std::fill_n(scores, x.rows(), -kInfinity);
    if (!densities_[c]) continue;
    std::vector<Index> rows[2];  // of other classes, and of this one
    Vector own_weights;
    for (Index r = 0; r < x.rows(); ++r) {
      rows[classes[r] == c ? 1 : 0].push_back(r);
      if (classes[r] == c) own_weights.push_back(weights[r]);
    }
    for (const int own : {0, 1}) {
      if (rows[own].empty()) continue;
      const DataView part = x.select_rows(rows[own]);
      const Vector values =
          own == 1 ? densities_[c]->score_left_out(part, own_weights) : densities_[c]->score_samples(part);
      for (Index i = 0; i < length(values); ++i) scores[rows[own][i]] = values[i];
    }
  }
}

std::vector<ConstantColumn> DensityClassifier::constant_columns() const {
  const auto first = std::find_if(densities_.begin(), densities_.end(),
                                  [](const auto& density) { return density != nullptr; });
  if (first == densities_.end() || mismatch_of_columns(densities_, labels())) return {};
  return (*first)->constant_columns();
}

std::vector<Index> DensityClassifier::category_counts() const {
  std::vector<Index> counts = Model::category_counts();
  for (const auto& density : densities_) {
    const std::vector<Index> own = density ? density->category_counts() : std::vector<Index>();
    if (!own.empty()) counts.resize(n_features());
    for (Index col = 0; col < length(own); ++col) counts[col] = std::max(counts[col], own[col]);
  }
  return counts;
}

State DensityClassifier::fitted_state() const { return State().set("densities", states_of(densities_)); }

void DensityClassifier::restore_fitted(const State& fitted) {
  fitted["densities"].items(n_classes());
  adopt_densities(densities_from(fitted["densities"]));
}

State BayesClassifierOptions::store_densities() const { return states_of(densities); }

void BayesClassifierOptions::read_densities(const State& entry) { densities = densities_from(entry); }

BayesClassifier::BayesClassifier(const Density& density, DecisionOptions decision)
    : BayesClassifier(Options{{density.clone()}}, std::move(decision)) {}

BayesClassifier::BayesClassifier(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(std::move(options)) {
  require(!options_.densities.empty(), "a BayesClassifier needs at least one density");
  for (const auto& density : options_.densities)
    require(density != nullptr, "a class's density must not be null");
}

void BayesClassifier::renumber_classes(const ClassChange& change, const FitContext& whole) {
  if (options_.densities.size() > 1) {
    require(!change.adds(),
            "this classifier was given a density for each class, so it has none for a new one");
    options_.densities = change.applied_to(options_.densities);
  }
  DensityClassifier::renumber_classes(change, whole);
}

BayesClassifier BayesClassifier::from_densities(Densities densities, std::vector<Value> labels,
                                                DecisionOptions decision) {
  require(decision.calibration != Calibration::temperature,
          "a temperature needs training rows; call fit, or calibrate afterwards");
  BayesClassifier classifier(Options{densities}, std::move(decision));
  const Index classes = length(densities);
  if (labels.empty()) {
    for (Index c = 0; c < classes; ++c) labels.emplace_back(c);
  }
  require(length(labels) == classes, "there are ", classes, " densities for ", labels.size(), " classes");
  const Schema& schema = densities[0]->schema();
  for (const auto& density : densities) {
    const Schema& own = density->schema();
    const bool names_agree = own.columns.empty() || schema.columns.empty() || own.columns == schema.columns;
    require(names_agree && own.categories == schema.categories,
            "the densities were fitted on different columns or categories; fit them alike, or fit the "
            "classifier itself");
  }
  classifier.set_columns(schema.columns, schema.categories);
  require(densities[0]->is_fitted(), "from_densities needs densities that are fitted");
  if (const auto mismatch = mismatch_of_columns(densities, labels))
    fail(*mismatch, "; fit the classifier itself, or drop the column");
  classifier.begin_classes(densities[0]->n_features(), std::move(labels), Vector(classes, 1));
  classifier.adopt_densities(std::move(densities));
  classifier.calibrate_later(nullptr);
  return classifier;
}

}  // namespace patrec
