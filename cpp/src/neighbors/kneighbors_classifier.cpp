#include "decision/decider.hpp"
#include "decision/held_out/trials.hpp"
#include "model/pack.hpp"
#include "neighbors/votes.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

std::shared_ptr<const RowClasses> with_classes(RowClasses earlier, Span<const std::int32_t> classes) {
  earlier.append(classes);
  return std::make_shared<const RowClasses>(std::move(earlier));
}

}  // namespace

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
  if (!options.n_neighbors) return;
  n_neighbors_ = *options.n_neighbors;
  leave_one_out_errors_.clear();
}

NeighborSearch KNeighborsClassifier::search() const {
  require_fitted();
  return NeighborSearch(index_);
}

void KNeighborsClassifier::fit_rows(const DataView& x, const Labels& y, const FitContext& /*context*/) {
  n_neighbors_ = options_.n_neighbors.value_or(options_.max_neighbors);
  index_ = std::make_shared<const NeighborIndex>(options_.search, x, n_neighbors_);
  codes_ = with_classes({}, y.codes);
  leave_one_out_errors_.clear();
  if (n_neighbors_ > 1 && completes(index_->least_weight(), n_neighbors_)) {
    add_note(
        Note::Kind::suspect_data,
        concat("k counts sample_weight, and every row alone weighs at least k = ", n_neighbors_,
               ", so only the nearest row votes; divide the weights by their mean, or raise n_neighbors"));
  }
  if (!options_.n_neighbors) choose_n_neighbors(x);
}

void KNeighborsClassifier::choose_n_neighbors(const DataView& x) {
  const auto most = static_cast<Index>(
      std::clamp(index_->total_weight() - 1, 1.0, static_cast<double>(options_.max_neighbors)));
  const std::vector<std::int32_t> codes = codes_->at(index_->rows_left());
  // A bit for each row and k. They are summed afterwards, in an order that no thread sets.
  Array<std::uint8_t> is_wrong(x.rows(), ceil_div(most, 8));
  const auto bit_of = [](Index i) { return 1U << static_cast<unsigned>(i % 8); };
  WorkerScratch<> tallies(n_classes());
  const auto poll = [&](Span<const Index> rows, Ballot ballot, Span<const Index> voters, int worker) {
    double* tally = tallies[worker];
    std::fill_n(tally, n_classes(), 0.0);
    std::int32_t leader = 0;
    for (Index i = 0; i < most; ++i) {
      ballot.advance_to(i + 1, [&](Index voter, double vote) {
        const std::int32_t code = codes[voters.empty() ? voter : voters[voter]];
        tally[code] += vote;
        if (tally[code] > tally[leader] || (tally[code] == tally[leader] && code < leader)) leader = code;
      });
      for (const Index row : rows) is_wrong(row, i / 8) |= codes[row] != leader ? bit_of(i) : 0U;
    }
  };
  if (training_groups().empty() || index_->space().is_precomputed()) {
    index_->search_distinct(index_->leave_out_goal(most),
                            [&](Span<const Index> rows, const Gatherer& answer, int worker) {
                              poll(rows, {answer.others(), *index_, options_.weights}, {}, worker);
                            });
  } else {
    const held_out::Units units(x, training_groups(), static_cast<double>(x.rows()));
    for (const held_out::Fold& fold :
         held_out::deal_folds(units, codes, held_out::Trials::usual_folds(x.rows()))) {
      const NeighborIndex others(options_.search, x.select_rows(fold.training), most);
      const auto k = static_cast<Index>(std::clamp(others.total_weight(), 1.0, static_cast<double>(most)));
      others.search_with_ties(x.select_rows(fold.held_out), k,
                              [&](Index query, const Gatherer& answer, int worker) {
                                poll({&fold.held_out[query], 1},
                                     {answer.neighbors(), others, options_.weights}, fold.training, worker);
                              });
    }
  }

  Vector& errors = leave_one_out_errors_;
  errors.assign(most, 0);
  for (Index row = 0; row < x.rows(); ++row) {
    for (Index i = 0; i < most; ++i)
      errors[i] += (is_wrong(row, i / 8) & bit_of(i)) != 0 ? index_->weight(row) : 0;
  }
  for (double& error : errors) error /= index_->total_weight();
  n_neighbors_ = std::min_element(errors.begin(), errors.end()) - errors.begin() + 1;
}

ScoringPlan KNeighborsClassifier::scoring_plan() const { return index_->scoring_plan(); }

void KNeighborsClassifier::score_block(const DataView& rows, const ScoreBlock& out,
                                       double* /*scratch*/) const {
  VoteCounter counter(*this, *index_, *codes_, rows.rows(), {out.values, 1, out.stride, out.closeness});
  index_->search_with_ties(rows, n_neighbors_, [&](Index query, const Gatherer& answer, int) {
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
  VoteCounter counter(*this, *index_, *codes_, x.rows(), {out.values, 1, out.stride, out.closeness});
  const Goal goal = index_->leave_out_goal(n_neighbors_);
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
  index_->require_weight(n_neighbors_);
  const Decider decider(*this, rule, claims);
  const Index classes = n_classes();
  const Goal goal = index_->leave_out_goal(n_neighbors_);
  Matrix scores(index_->size(), classes);
  Matrix closeness(decider.request().closeness ? scores.rows() : 0, classes);
  VoteCounter counter(*this, *index_, *codes_, scores.rows(),
                      {scores.data(), classes, 1, closeness.empty() ? nullptr : closeness.data()});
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
  if (!options_.n_neighbors) state.set("leave_one_out_errors", leave_one_out_errors_);
  return state;
}

void KNeighborsClassifier::restore_fitted(const State& fitted) {
  n_neighbors_ = options_.n_neighbors.value_or(options_.max_neighbors);
  index_ = std::make_shared<const NeighborIndex>(options_.search, n_features(), fitted, n_neighbors_);
  std::vector<std::int32_t> codes = fitted["classes"].vector<std::int32_t>(index_->size());
  require(!codes.empty(), "points must have at least one row");
  const auto [lowest, highest] = std::minmax_element(codes.begin(), codes.end());
  require(*lowest >= 0 && *highest < n_classes(), "classes must be class numbers below ", n_classes());
  codes_ = with_classes({}, codes);
  if (options_.n_neighbors) return;
  Vector& errors = leave_one_out_errors_;
  errors = fitted["leave_one_out_errors"].vector();
  require(!errors.empty(), "leave_one_out_errors must not be empty");
  require_finite("leave_one_out_errors", errors);
  n_neighbors_ = std::min_element(errors.begin(), errors.end()) - errors.begin() + 1;
}

}  // namespace patrec
