#include "neighbors/neighbor_count.hpp"

#include "decision/held_out/trials.hpp"
#include "neighbors/votes.hpp"

namespace patrec {
namespace {

/// A bit for each row and k. They are summed afterwards, in an order that no thread sets.
class Mistakes {
 public:
  Mistakes(const KNeighborsClassifier& classifier, const NeighborIndex& index)
      : index_(index),
        n_classes_(classifier.n_classes()),
        most_(static_cast<Index>(std::clamp(index.total_weight() - 1, 1.0,
                                            static_cast<double>(classifier.options().max_neighbors)))),
        is_wrong_(index.size(), ceil_div(most_, 8)),
        was_polled_(index.size()),
        tallies_(n_classes_) {}

  Index most() const { return most_; }

  /// Tries each k for some rows that share a ballot. Rows are numbered among those that are left.
  void poll(Span<const Index> rows, Span<const std::int32_t> classes, Ballot ballot,
            FunctionRef<std::int32_t(Index)> class_of_voter, int worker) {
    double* const tally = tallies_[worker];
    std::fill_n(tally, n_classes_, 0.0);
    for (const Index row : rows) was_polled_[row] = 1;
    std::int32_t leader = 0;
    for (Index i = 0; i < most_; ++i) {
      ballot.advance_to(i + 1, [&](Index voter, double vote) {
        const std::int32_t code = class_of_voter(voter);
        tally[code] += vote;
        if (tally[code] > tally[leader] || (tally[code] == tally[leader] && code < leader)) leader = code;
      });
      for (const Index row : rows) is_wrong_(row, i / 8) |= classes[row] != leader ? bit_of(i) : 0U;
    }
  }

  /// Among the rows that were polled; empty if none was.
  Vector error_rates() const {
    const std::vector<Index> rows = index_.rows_left();
    Vector errors(most_);
    double polled = 0;
    for (Index r = 0; r < length(rows); ++r) {
      polled += was_polled_[r] != 0 ? index_.weight(rows[r]) : 0;
      for (Index i = 0; i < most_; ++i)
        errors[i] += (is_wrong_(r, i / 8) & bit_of(i)) != 0 ? index_.weight(rows[r]) : 0;
    }
    if (polled == 0) return {};
    for (double& error : errors) error /= polled;
    return errors;
  }

 private:
  static unsigned bit_of(Index i) { return 1U << static_cast<unsigned>(i % 8); }

  const NeighborIndex& index_;
  Index n_classes_;
  Index most_;
  Array<std::uint8_t> is_wrong_;
  std::vector<std::uint8_t> was_polled_;
  WorkerScratch<> tallies_;
};

}  // namespace

NeighborCount::Choice::Choice(Vector errors_of_each)
    : errors(std::move(errors_of_each)),
      k(std::min_element(errors.begin(), errors.end()) - errors.begin() + 1) {}

NeighborCount::NeighborCount(Vector errors, bool is_by_groups) : is_by_groups_(is_by_groups) {
  choice_.get([&] { return Choice(std::move(errors)); });
}

Vector NeighborCount::errors_by_groups(const KNeighborsClassifier& classifier, const NeighborIndex& index,
                                       const DataView& x, Span<const std::int32_t> classes,
                                       Span<const std::int32_t> groups) {
  const KNeighborsClassifier::Options& options = classifier.options();
  Mistakes mistakes(classifier, index);
  const held_out::Units units(x, classes, groups, static_cast<double>(x.rows()));
  for (const held_out::Fold& fold :
       held_out::deal_folds(units, classes, held_out::Trials::usual_folds(x.rows()))) {
    const NeighborIndex others(options.search, x.select_rows(fold.training), mistakes.most());
    const auto k =
        static_cast<Index>(std::clamp(others.total_weight(), 1.0, static_cast<double>(mistakes.most())));
    others.search_with_ties(
        x.select_rows(fold.held_out), k, [&](Index query, const Gatherer& answer, int worker) {
          mistakes.poll(
              {&fold.held_out[query], 1}, classes, {answer.neighbors(), others, options.weights},
              [&](Index voter) { return classes[fold.training[voter]]; }, worker);
        });
  }
  return mistakes.error_rates();
}

const NeighborCount::Choice& NeighborCount::choice(const KNeighborsClassifier& classifier,
                                                   const NeighborIndex& index,
                                                   const RowClasses& codes) const {
  return choice_.get([&] {
    Mistakes mistakes(classifier, index);
    const std::vector<std::int32_t> classes = codes.at(index.rows_left());
    index.search_distinct(index.leave_out_goal(mistakes.most()),
                          [&](Span<const Index> rows, const Gatherer& answer, int worker) {
                            mistakes.poll(
                                rows, classes, {answer.others(), index, classifier.options().weights},
                                [&](Index voter) { return codes[voter]; }, worker);
                          });
    return Choice(mistakes.error_rates());
  });
}

}  // namespace patrec
