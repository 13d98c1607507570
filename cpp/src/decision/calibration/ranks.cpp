#include "decision/calibration/ranks.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/order.hpp"

namespace patrec::calibration {
namespace {

// An entry may stand for one in this many of the cases up to it.
constexpr Index kResolution = 50;
constexpr Index kLeastCasesOfClass = 20;

/// The share of each class that lies at or below the cases passed so far.
class ClassShares {
 public:
  explicit ClassShares(const Truths& truths)
      : totals_(truths.log_frequencies.size()), passed_(totals_.size()), cases_(totals_.size()) {
    for (Index r = 0; r < truths.size(); ++r) {
      totals_[truths.classes[r]] += truths.weights[r];
      ++cases_[truths.classes[r]];
    }
    const auto ample =
        std::count_if(cases_.begin(), cases_.end(), [](Index n) { return n >= kLeastCasesOfClass; });
    // About the largest of so many standard normal deviates.
    chance_ = 0.75 * std::sqrt(2 * std::log(static_cast<double>(std::max<Index>(ample, 1))));
  }

  void pass(Index c, double weight) { passed_[c] += weight; }

  /// The largest, less what chance explains if the share of all is `overall`.
  double worst(double overall) const {
    double worst = 0;
    for (Index c = 0; c < length(cases_); ++c) {
      if (cases_[c] < kLeastCasesOfClass) continue;
      const double error = std::sqrt(std::max(overall * (1 - overall), 0.0) / static_cast<double>(cases_[c]));
      worst = std::max(worst, passed_[c] / totals_[c] - chance_ * error);
    }
    return worst;
  }

 private:
  Vector totals_;
  Vector passed_;
  std::vector<Index> cases_;
  double chance_;
};

}  // namespace

Ranks::Ranks(const Vector& values, const Truths& truths) : unit_(1 / (truths.effective_size + 1)) {
  const std::vector<Index> order = ascending_order(values);
  ClassShares by_class(truths);
  double overall = unit_;
  double p_value = 0;
  double share = 0;
  for (Index i = 0, first = 0; i < length(order); ++i) {
    const Index r = order[i];
    by_class.pass(truths.classes[r], truths.weights[r]);
    share += truths.weights[r] * unit_;
    // A tie ends its entry, so that a new case with that value ranks with all of it.
    const bool ends_tie = i > 0 && values[order[i - 1]] == values[r] &&
                          (i + 1 == length(order) || values[order[i + 1]] > values[r]);
    if (i + 1 < length(order) && !ends_tie && i - first < i / kResolution) continue;
    overall += share;
    p_value = std::min(std::max({p_value, overall, by_class.worst(overall)}), 1.0);
    values_.push_back(values[r]);
    shares_.push_back(std::exchange(share, 0));
    classes_.push_back(truths.classes[r]);
    p_values_.push_back(p_value);
    first = i + 1;
  }
}

double Ranks::p_value(double value) const {
  // A binary search without branches, which would be mispredicted half the time.
  Index passed = 0;
  for (Index left = length(values_); left > 0; left /= 2)
    passed += value < values_[passed + left / 2] ? 0 : left - left / 2;
  return passed == 0 ? least_rate() : p_values_[passed - 1];
}

double Ranks::threshold(double rate, const Vector& factors) const {
  double total = unit_;
  for (Index i = 0; i < length(values_); ++i) total += shares_[i] * factors[classes_[i]];
  double threshold = -kInfinity;
  double at_or_below = 0;
  for (Index i = 0; i < length(values_); ++i) {
    at_or_below += shares_[i] * factors[classes_[i]];
    if (at_or_below > rate * total * (1 + 1e-12)) break;
    threshold = values_[i];
  }
  return threshold;
}

Ranks Ranks::shifted(double offset) const {
  Ranks ranks = *this;
  for (double& value : ranks.values_) value += offset;
  return ranks;
}

Ranks Ranks::joined(double share, const Ranks& later, const Vector& frequencies) const {
  Truths truths({}, {}, frequencies);
  Vector values;
  for (const Ranks* part : {this, &later}) {
    for (Index i = 0; i < length(part->values_); ++i) {
      values.push_back(part->values_[i]);
      truths.classes.push_back(part->classes_[i]);
      truths.weights.push_back((part == this ? share : 1) * part->shares_[i] / part->unit_);
      truths.effective_size += truths.weights.back();
    }
  }
  return {values, truths};
}

Ranks Ranks::renumbered(const ClassChange& change) const {
  Truths truths({}, {}, Vector(change.sources.size()));
  Vector values;
  for (Index i = 0; i < length(values_); ++i) {
    const std::int32_t number = change.new_numbers[classes_[i]];
    if (number < 0) continue;
    values.push_back(values_[i]);
    truths.classes.push_back(number);
    truths.weights.push_back(shares_[i] / unit_);
    truths.effective_size += truths.weights.back();
  }
  if (values.size() < values_.size()) return {values, truths};
  Ranks ranks = *this;
  ranks.classes_ = std::move(truths.classes);
  return ranks;
}

State Ranks::state() const {
  State state = State::map().set("values", values_).set("shares", shares_).set("classes", classes_);
  return state.set("p_values", p_values_).set("unit", unit_);
}

Ranks Ranks::from_state(const State& state, Index n_classes) {
  Ranks ranks;
  ranks.values_ = state["values"].vector();
  const Index size = length(ranks.values_);
  ranks.shares_ = state["shares"].vector(size);
  ranks.classes_ = state["classes"].vector<std::int32_t>(size);
  ranks.p_values_ = state["p_values"].vector(size);
  ranks.unit_ = state["unit"].real();
  for (Index i = 0; i < size; ++i) {
    require(ranks.classes_[i] >= 0 && ranks.classes_[i] < n_classes &&
                ranks.values_[i] >= ranks.values_[std::max<Index>(i - 1, 0)],
            "held-out values must ascend, each with a class number");
  }
  return ranks;
}

}  // namespace patrec::calibration
