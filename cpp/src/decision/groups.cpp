#include "decision/groups.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec {

Index count_groups(Span<const std::int32_t> groups, Index rows) {
  require(groups.size() == rows, "groups has ", groups.size(), " entries, but X has ", rows, " rows");
  const auto [lowest, highest] = std::minmax_element(groups.begin(), groups.end());
  require(*lowest >= 0 && *highest < rows, "groups must be numbered from 0 without gaps");
  return Index{*highest} + 1;
}

GroupEvidence::GroupEvidence(ScoreKind kind, Vector frequencies, Index n_groups, bool with_closeness)
    : kind_(kind),
      frequencies_(std::move(frequencies)),
      sums_(n_groups, length(frequencies_)),
      vetoes_(n_groups, sums_.cols()),
      closeness_(with_closeness ? sums_ : Matrix()),
      rows_(n_groups),
      informative_rows_(n_groups),
      best_sums_(n_groups),
      gap_shares_(n_groups) {}

void GroupEvidence::add(Index group, const EvidenceTile& tile, Index r) {
  const Index classes = sums_.cols();
  ++rows_[group];
  if (tile.gap_shares != nullptr) gap_shares_[group] += tile.gap_shares[r];
  if (!closeness_.empty()) {
    // A row that tells only how near it is to one class counts that much for each.
    double nearest = -kInfinity;
    for (Index c = 0; c < classes; ++c) nearest = std::max(nearest, tile.nearness(c, r));
    for (Index c = 0; c < classes; ++c)
      closeness_(group, c) += tile.nearness(c, r) > -kInfinity ? tile.nearness(c, r) : nearest;
  }
  double top = -kInfinity;
  for (Index c = 0; c < classes; ++c) top = std::max(top, tile.score(c, r));
  best_sums_[group] += tile.has_moved != nullptr && tile.has_moved[r] != 0 ? -kInfinity : top;
  if (top == -kInfinity) return;
  ++informative_rows_[group];
  const auto relative = [&](Index c) { return tile.score(c, r) == top ? 0 : tile.score(c, r) - top; };
  double* sum = sums_.row(group);
  if (kind_ != ScoreKind::log_votes) {
    for (Index c = 0; c < classes; ++c) {
      if (relative(c) > -kInfinity) {
        sum[c] += relative(c);
      } else {
        ++vetoes_(group, c);
      }
    }
    return;
  }
  double total = 0;
  for (Index c = 0; c < classes; ++c) total += std::exp(relative(c));
  for (Index c = 0; c < classes; ++c) sum[c] += std::exp(relative(c)) / total;
}

double GroupEvidence::score(Index group, Index c) const {
  if (kind_ == ScoreKind::log_likelihood) return sums_(group, c);
  if (kind_ == ScoreKind::log_votes) return std::log(sums_(group, c));
  if (frequencies_[c] == 0) return -kInfinity;
  // Each posterior holds the training prior, which the group should count once.
  return sums_(group, c) - static_cast<double>(informative_rows_[group] - 1) * std::log(frequencies_[c]);
}

EvidenceTable GroupEvidence::table(const Vector& log_priors) const {
  EvidenceTable result(sums_.rows(), sums_.cols(), !closeness_.empty());
  for (Index group = 0; group < sums_.rows(); ++group) {
    if (rows_[group] == 0) fail("groups must be numbered from 0 without gaps; group ", group, " has no rows");
    const auto rows = static_cast<double>(rows_[group]);
    result.gap_shares[group] = gap_shares_[group] / rows;
    Index fewest = rows_[group];
    for (Index c = 0; c < sums_.cols(); ++c) {
      if (log_priors[c] > -kInfinity) fewest = std::min(fewest, vetoes_(group, c));
    }
    for (Index c = 0; c < sums_.cols(); ++c) {
      result.scores(c, group) = vetoes_(group, c) > fewest ? -kInfinity : score(group, c);
      if (!closeness_.empty()) result.closeness(c, group) = closeness_(group, c) / rows;
    }
  }
  return result;
}

double GroupEvidence::log_density(Index group, const Vector& log_priors) const {
  const auto joint = [&](Index c) {
    return vetoes_(group, c) > 0 ? -kInfinity : sums_(group, c) + log_priors[c];
  };
  double top = -kInfinity;
  for (Index c = 0; c < sums_.cols(); ++c) top = std::max(top, joint(c));
  if (top == -kInfinity) return top;
  double total = 0;
  for (Index c = 0; c < sums_.cols(); ++c) total += std::exp(joint(c) - top);
  return (best_sums_[group] + top + std::log(total)) / static_cast<double>(rows_[group]);
}

}  // namespace patrec
