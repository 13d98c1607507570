#include "neighbors/row_weights.hpp"

#include <cmath>

#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec {

RowWeights::RowWeights(const State& state, Index rows) {
  append(rows, state.has("weights") ? state["weights"].vector(rows) : Vector());
  unit_ = state.has("weight_unit") ? state["weight_unit"].real() : 1;
  require(unit_ == 1 || (unit_ > 0 && !given_.empty() && least() > 0 && std::isfinite(total())),
          "weight_unit must leave the weights positive, with a finite sum");
}

void RowWeights::write_to(State& state, Span<const Index> rows) const {
  const Vector weights = given_at(rows);
  if (std::all_of(weights.begin(), weights.end(), [](double weight) { return weight == 1; })) return;
  state.set("weights", weights);
  if (unit_ != 1) state.set("weight_unit", unit_);
}

double RowWeights::total() const {
  return least_ == greatest_ ? static_cast<double>(n_left_) * least() : total_ / unit_;
}

void RowWeights::append(Index count, Span<const double> weights) {
  const Index earlier = n_rows_;
  const Index earlier_left = n_left_;
  n_rows_ += count;
  n_left_ += count;
  if (given_.empty()) {
    if (std::all_of(weights.begin(), weights.end(), [](double weight) { return weight == 1; })) return;
    given_.append(Vector(earlier, 1.0));
    total_ = sum_ = squares_ = static_cast<double>(earlier_left);
  }
  const Vector ones(weights.empty() ? count : 0, 1.0);
  given_.append(weights.empty() ? ones : weights);
  include({given_.begin() + earlier, count});
}

void RowWeights::include(Span<const double> weights) {
  if (sum_ == 0) {
    least_ = kInfinity;
    greatest_ = 0;
  }
  const double before = greatest_;
  for (const double weight : weights) {
    least_ = std::min(least_, weight);
    greatest_ = std::max(greatest_, weight);
    total_ += weight;
  }
  require(least_ > 0 && std::isfinite(total_), "weights must be positive and have a finite sum");
  sum_ *= before / greatest_;
  squares_ *= before / greatest_ * (before / greatest_);
  for (const double weight : weights) {
    sum_ += weight / greatest_;
    squares_ += weight / greatest_ * (weight / greatest_);
  }
  set_unit();
}

void RowWeights::set_unit() { unit_ = least_ >= 1 ? 1 : std::min(1.0, greatest_ * (squares_ / sum_)); }

void RowWeights::remove(Span<const Index> rows, const RowSet& removed) {
  n_left_ -= rows.size();
  if (given_.empty()) return;
  for (const double weight : given_at(rows)) {
    total_ -= weight;
    sum_ -= weight / greatest_;
    squares_ -= weight / greatest_ * (weight / greatest_);
  }
  if (squares_ > 0.5) return set_unit();
  // The heaviest rows are gone, and the sums of the others may have been lost beside them.
  Vector left;
  left.reserve(n_left_);
  for (Index row = 0; row < n_rows_; ++row) {
    if (!removed.contains(row)) left.push_back(given_[row]);
  }
  total_ = sum_ = squares_ = 0;
  if (!left.empty()) include(left);
}

RowWeights RowWeights::select(Span<const Index> rows) const {
  RowWeights selected;
  selected.append(rows.size(), given_at(rows));
  return selected;
}

Vector RowWeights::given_at(Span<const Index> rows) const {
  Vector weights(given_.empty() ? 0 : rows.size());
  for (Index i = 0; i < length(weights); ++i) weights[i] = given_[rows[i]];
  return weights;
}

}  // namespace patrec
