#include "network/sampling/weight_sums.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/constants.hpp"

namespace patrec::network {
namespace {

constexpr Index kOffsetPowers = 4;

}  // namespace

WeightSums::WeightSums(const Graph& graph, const std::vector<Index>& targets, const Vector& centres)
    : graph_(&graph), targets_(&targets), centres_(&centres), starts_{0}, log_unit_(-kInfinity) {
  for (const Index v : targets) {
    starts_.push_back(starts_.back() +
                      (graph[v].kind == VariableKind::gaussian ? kOffsetPowers : graph.n_states(v)));
  }
  sums_ = squares_ = Vector(starts_.back());
}

void WeightSums::add(double log_weight, const Code* states, const double* values) {
  raise_unit(log_weight);
  const double weight = std::exp(log_weight - log_unit_);
  const double square = weight * weight;
  total_ += weight;
  squares_total_ += square;
  fourth_powers_ += square * square;
  for (Index t = 0; t < length(*targets_); ++t) {
    const Index v = (*targets_)[t];
    if (graph_->is_discrete(v)) {
      sums_[starts_[t] + states[v]] += weight;
      squares_[starts_[t] + states[v]] += square;
      continue;
    }
    double power = 1;
    for (Index cell = starts_[t]; cell < starts_[t + 1]; ++cell) {
      power *= values[v] - (*centres_)[v];
      sums_[cell] += weight * power;
      squares_[cell] += square * power;
    }
  }
}

void WeightSums::merge(WeightSums other) {
  raise_unit(other.log_unit_);
  other.raise_unit(log_unit_);
  for (Index cell = 0; cell < length(sums_); ++cell) {
    sums_[cell] += other.sums_[cell];
    squares_[cell] += other.squares_[cell];
  }
  total_ += other.total_;
  squares_total_ += other.squares_total_;
  fourth_powers_ += other.fourth_powers_;
}

void WeightSums::raise_unit(double log_unit) {
  if (log_unit <= log_unit_) return;
  const double factor = std::exp(log_unit_ - log_unit);
  const double square = factor * factor;
  for (double& sum : sums_) sum *= factor;
  for (double& sum : squares_) sum *= square;
  total_ *= factor;
  squares_total_ *= square;
  fourth_powers_ *= square * square;
  log_unit_ = log_unit;
}

double WeightSums::log_total() const { return log_unit_ + std::log(total_); }

// Errors are those of a ratio of weighted sums, by the delta method.
std::pair<Vector, Vector> WeightSums::estimate(Index position, double least_error) const {
  if ((*graph_)[(*targets_)[position]].kind == VariableKind::gaussian)
    return estimate_moments(position, least_error);
  Vector shares;
  Vector errors;
  for (Index cell = starts_[position]; cell < starts_[position + 1]; ++cell) {
    const double p = sums_[cell] / total_;
    const double elsewhere = std::max(squares_total_ - squares_[cell], 0.0);
    shares.push_back(p);
    errors.push_back(
        std::hypot(std::sqrt(squares_[cell] * (1 - p) * (1 - p) + elsewhere * p * p) / total_, least_error));
  }
  return {shares, errors};
}

std::pair<Vector, Vector> WeightSums::estimate_moments(Index position, double least_error) const {
  const double* sums = &sums_[starts_[position]];
  const double* squares = &squares_[starts_[position]];
  const double m = sums[0] / total_;
  const double variance = std::max(sums[1] / total_ - m * m, 0.0);
  // The squared weights' sums of the second and fourth powers of the offset from the mean.
  const double second = squares[1] - m * (2 * squares[0] - m * squares_total_);
  const double fourth =
      squares[3] - m * (4 * squares[2] - m * (6 * squares[1] - m * (4 * squares[0] - m * squares_total_)));
  // Weight that was missed is taken to lie two deviations out.
  const auto error = [&](double spread, double effect) {
    return std::hypot(std::sqrt(std::max(spread, 0.0)) / total_, least_error * effect);
  };
  return {{(*centres_)[(*targets_)[position]] + m, variance},
          {error(second, 2 * std::sqrt(variance)),
           error(fourth - variance * (2 * second - variance * squares_total_), 3 * variance)}};
}

}  // namespace patrec::network
