#include "decision/decider.hpp"
#include "model/class_change.hpp"
#include "model/pack.hpp"
#include "neighbors/neighbor_count.hpp"
#include "neighbors/votes.hpp"
#include "runtime/fail.hpp"

namespace patrec {

State KNeighborsClassifier::Options::store_weights() const {
  if (vote_function) return std::shared_ptr<const Model>(vote_function);
  return weights == Votes::uniform ? "uniform" : "distance";
}

void KNeighborsClassifier::Options::read_weights(const State& entry) {
  if (entry.type() == State::Type::model) {
    vote_function = model_cast<VoteFunction>(restore(entry));
  } else {
    weights = static_cast<Votes>(entry.choice({"uniform", "distance"}));
  }
}

void KNeighborsClassifier::Options::check_together() const {
  require(!vote_function || vote_function->evaluator(), "vote_function must hold a function");
  require(!vote_function || n_neighbors, "n_neighbors='auto' needs weights='uniform' or 'distance'");
}

KNeighborsClassifier::KNeighborsClassifier(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(std::move(options)) {
  options_.validate();
}

void KNeighborsClassifier::set_voting(const Options& options) {
  require_fitted();
  options.validate();
  require(options.n_neighbors || (!options_.n_neighbors && options.weights == options_.weights),
          "with n_neighbors='auto', k is chosen by the fit; call fit again");
  if (options.n_neighbors != options_.n_neighbors || options.weights != options_.weights ||
      options.vote_function || options_.vote_function)
    renew_calibration();
  options_.n_neighbors = options.n_neighbors;
  options_.weights = options.weights;
  options_.vote_function = options.vote_function;
  if (options.n_neighbors) count_ = nullptr;
}

Index KNeighborsClassifier::n_neighbors() const {
  return count_ ? count_->choice(*this, *index_, *codes_).k : options_.n_neighbors.value_or(0);
}

const Vector& KNeighborsClassifier::leave_one_out_errors() const {
  static const Vector none;
  return count_ ? count_->choice(*this, *index_, *codes_).errors : none;
}

NeighborSearch KNeighborsClassifier::search() const {
  require_fitted();
  return NeighborSearch(index_);
}

void KNeighborsClassifier::fit_rows(const DataView& x, const Labels& y, const FitContext& /*context*/) {
  count_ = nullptr;
  adopt({options_.search, x, typical_k()}, RowClasses(y.codes));
  if (count_ && !training_groups().empty() && !index_->space().is_precomputed()) {
    Vector errors = NeighborCount::errors_by_groups(*this, *index_, x, y.codes, training_groups());
    if (errors.empty()) {
      add_note(Note::Kind::adjusted,
               "no group can be held out without losing a class, so k was chosen by leaving out single rows");
    } else {
      count_ = std::make_shared<NeighborCount>(std::move(errors), true);
    }
  }
  n_neighbors();  // A fit leaves no work to `predict`.
}

void KNeighborsClassifier::update_rows(const DataView& x, const Labels& y, const FitContext& context,
                                       bool has_earlier_rows) {
  if (!has_earlier_rows) return fit_rows(x, y, context);
  NeighborIndex index = *index_;
  index.add(x);
  RowClasses codes = *codes_;
  codes.append(y.codes);
  adopt(std::move(index), std::move(codes));
}

void KNeighborsClassifier::renumber_classes(const ClassChange& change, const FitContext& /*context*/) {
  require(!index_->space().is_precomputed(),
          "with metric='precomputed', the rows of each class are columns of every query; call fit with the "
          "classes that you want");
  NeighborIndex index = *index_;
  RowClasses codes = *codes_;
  for (Index c = 0; c < length(change.new_numbers); ++c) {
    if (change.new_numbers[c] < 0) index.remove(codes.rows_of(c));
  }
  codes.renumber(change.new_numbers);
  if (!index.is_wasteful()) return adopt(std::move(index), std::move(codes));
  adopt(index.compacted(), RowClasses(codes.at(index.rows_left())));
}

void KNeighborsClassifier::adopt(NeighborIndex index, RowClasses codes) {
  index_ = std::make_shared<const NeighborIndex>(std::move(index));
  codes_ = std::make_shared<const RowClasses>(std::move(codes));
  if (!options_.n_neighbors && !(count_ && count_->is_by_groups()))
    count_ = std::make_shared<NeighborCount>();
  if (typical_k() > 1 && completes(index_->least_weight(), typical_k())) {
    add_note(
        Note::Kind::suspect_data,
        concat("k counts sample_weight, and every row alone weighs at least k = ", typical_k(),
               ", so only the nearest row votes; divide the weights by their mean, or raise n_neighbors"));
  }
}

ScoringPlan KNeighborsClassifier::scoring_plan() const {
  n_neighbors();  // Chosen before the blocks are shared among threads.
  return index_->scoring_plan();
}

void KNeighborsClassifier::score_block(const DataView& rows, const ScoreBlock& out,
                                       double* /*scratch*/) const {
  VoteCounter counter(*this, *index_, *codes_, rows.rows(),
                      {out.values, 1, out.stride, out.closeness, out.for_calibration});
  index_->search_with_ties(rows, n_neighbors(), [&](Index query, const Gatherer& answer, int) {
    counter.count(query, answer.neighbors());
  });
  counter.finish();
}

LeaveOut KNeighborsClassifier::leaves_out() const {
  // A fit to some rows of a sample would need their distances to each other.
  return options_.search.metric == Metric::precomputed ? LeaveOut::exactly : LeaveOut::with_equal_rows;
}

void KNeighborsClassifier::score_left_out(const DataView& x, Span<const std::int32_t> /*classes*/,
                                          const Vector& /*weights*/, const ScoreBlock& out) const {
  VoteCounter counter(*this, *index_, *codes_, x.rows(),
                      {out.values, 1, out.stride, out.closeness, out.for_calibration});
  const Goal goal = index_->leave_out_goal(n_neighbors());
  if (index_->space().is_precomputed()) {
    // A row is known by its distance of 0, which rounding may have missed.
    Matrix distances = copy_rows(x, Missing::reject);
    for (Index r = 0; r < x.rows(); ++r) *std::min_element(distances.row(r), distances.row(r + 1)) = 0;
    index_->search(distances, goal,
                   [&](Index row, const Gatherer& answer, int) { counter.count(row, answer.others()); });
  } else {
    index_->search_distinct(x, goal, [&](Span<const Index> rows, const Gatherer& answer, int) {
      for (const Index row : rows) counter.count(row, answer.others());
    });
  }
  counter.finish();
}

Decisions KNeighborsClassifier::decide_training_rows(const DecisionRule& rule) const {
  return decide_left_out(rule, claims());
}

Decisions KNeighborsClassifier::predict_training_rows() const {
  return decide_left_out({}, claims_of_predictions());
}

Decisions KNeighborsClassifier::decide_left_out(const DecisionRule& rule,
                                                const calibration::Claims* claims) const {
  require_fitted();
  index_->require_weight(n_neighbors());
  const Decider decider(*this, rule, claims);
  const Index classes = n_classes();
  const Goal goal = index_->leave_out_goal(n_neighbors());
  Matrix scores(index_->size(), classes);
  Matrix closeness(decider.request().closeness ? scores.rows() : 0, classes);
  VoteCounter counter(*this, *index_, *codes_, scores.rows(),
                      {scores.data(), classes, 1, closeness.empty() ? nullptr : closeness.data(),
                       decider.request().for_calibration});
  index_->search_distinct(goal, [&](Span<const Index> rows, const Gatherer& answer, int) {
    const Span<const Neighbor> others = answer.others();
    for (const Index row : rows) counter.count(row, others);
  });
  counter.finish();
  const auto copy_scores = [&](const DataView& rows, const ScoreBlock& out, double* /*scratch*/) {
    for (Index r = 0; r < rows.rows(); ++r) {
      for (Index c = 0; c < classes; ++c) {
        out.values[c * out.stride + r] = scores(rows.source_row(r), c);
        if (out.closeness != nullptr) out.closeness[c * out.stride + r] = closeness(rows.source_row(r), c);
      }
    }
  };
  return decide_from_scores({ScoringPlan(), classes, copy_scores}, decider, scores, {});
}

State KNeighborsClassifier::fitted_state() const {
  State state = index_->state();
  state.set("classes", codes_->at(index_->rows_left()));
  if (count_) state.set("leave_one_out_errors", leave_one_out_errors());
  if (count_ && count_->is_by_groups()) state.set("by_groups", true);
  return state;
}

void KNeighborsClassifier::restore_fitted(const State& fitted) {
  index_ = std::make_shared<const NeighborIndex>(options_.search, n_features(), fitted, typical_k());
  const std::vector<std::int32_t> codes = fitted["classes"].vector<std::int32_t>(index_->size());
  require(!codes.empty(), "points must have at least one row");
  const auto [lowest, highest] = std::minmax_element(codes.begin(), codes.end());
  require(*lowest >= 0 && *highest < n_classes(), "classes must be class numbers below ", n_classes());
  codes_ = std::make_shared<const RowClasses>(codes);
  if (options_.n_neighbors) return;
  Vector errors = fitted["leave_one_out_errors"].vector();
  require(!errors.empty(), "leave_one_out_errors must not be empty");
  require_finite("leave_one_out_errors", errors);
  count_ = std::make_shared<NeighborCount>(std::move(errors), fitted.has("by_groups"));
}

}  // namespace patrec
