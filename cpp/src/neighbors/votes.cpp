#include "neighbors/votes.hpp"

#include <numeric>

#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec {

VoteCounter::VoteCounter(const KNeighborsClassifier& classifier, const NeighborIndex& index,
                         const RowClasses& codes, Index queries, Scores scores)
    : classifier_(classifier),
      index_(index),
      codes_(codes),
      scores_(scores),
      total_weight_(scores.for_calibration ? std::accumulate(classifier.class_weights().begin(),
                                                             classifier.class_weights().end(), 0.0)
                                           : 0),
      waiting_(classifier.options().vote_function ? queries : 0) {}

void VoteCounter::count(Index query, Span<const Neighbor> neighbors) {
  if (waiting_.empty()) {
    write_scores(query, neighbors, {});
  } else {
    waiting_[query].assign(neighbors.begin(), neighbors.end());
  }
}

void VoteCounter::finish() const {
  if (waiting_.empty()) return;
  Index width = 1;
  for (const std::vector<Neighbor>& line : waiting_) {
    // Rows that are tied with the last take its vote.
    Index needed = 0;
    for (double weight = 0; needed < length(line) && !completes(weight, classifier_.n_neighbors()); ++needed)
      weight += index_.weight(line[needed].row);
    width = std::max(width, needed);
  }
  Matrix distances(length(waiting_), width);
  for (Index q = 0; q < distances.rows(); ++q) {
    const std::vector<Neighbor>& line = waiting_[q];
    for (Index i = 0; i < width && !line.empty(); ++i) {
      distances(q, i) = index_.space().distance(line[std::min(i, length(line) - 1)].key);
    }
  }
  const Matrix votes = classifier_.options().vote_function->evaluator()(distances);
  require(votes.shape() == distances.shape(), "weights must return a vote for each distance; got shape ",
          votes.shape(), " for ", distances.shape());
  for (Index i = 0; i < votes.size(); ++i) {
    if (votes[i] >= 0 && votes[i] < kInfinity) continue;
    fail("weights returned ", votes[i], " for the distance ", distances[i],
         "; votes must be finite and not negative");
  }
  for (Index q = 0; q < votes.rows(); ++q) write_scores(q, waiting_[q], {votes.row(q), width});
}

// Minus the mean distance of the voters, for each class among them.
void VoteCounter::write_closeness(Index query, Span<const Neighbor> neighbors) const {
  double* closeness = scores_.closeness + query * scores_.query_stride;
  for (Index c = 0; c < classifier_.n_classes(); ++c) closeness[c * scores_.class_stride] = -kInfinity;
  const auto k = static_cast<double>(classifier_.n_neighbors());
  double weight = 0;
  double sum = 0;
  for (const Neighbor& neighbor : neighbors) {
    const double part = std::max(std::min(index_.weight(neighbor.row), k - weight), 0.0);
    if (part > 0) sum += part * index_.space().distance(neighbor.key);
    weight += part;
  }
  if (weight == 0) return;
  Ballot(neighbors, index_, Votes::uniform)
      .advance_to(classifier_.n_neighbors(), [&](Index voter, double /*vote*/) {
        closeness[codes_[voter] * scores_.class_stride] = -sum / weight;
      });
}

void VoteCounter::write_scores(Index query, Span<const Neighbor> neighbors,
                               Span<const double> given_votes) const {
  double* scores = scores_.values + query * scores_.query_stride;
  const Index stride = scores_.class_stride;
  const Index classes = classifier_.n_classes();
  for (Index c = 0; c < classes; ++c) scores[c * stride] = 0;
  double total = 0;
  Ballot ballot(neighbors, index_, classifier_.options().weights, given_votes);
  ballot.advance_to(classifier_.n_neighbors(), [&](Index voter, double vote) {
    scores[codes_[voter] * stride] += vote;
    total += vote;
  });
  if (scores_.closeness != nullptr) write_closeness(query, neighbors);
  if (total == kInfinity) fail("the votes that weights returned overflow when added; scale them down");
  const auto k = static_cast<double>(classifier_.n_neighbors());
  for (Index c = 0; c < classes; ++c) {
    double& score = scores[c * stride];
    double share = score > 0 ? score / total : 0;
    if (scores_.for_calibration)
      share = (k * share + classifier_.class_weights()[c] / total_weight_) / (k + 1);
    score = share > 0 ? std::log(share) : -kInfinity;
  }
}

}  // namespace patrec
