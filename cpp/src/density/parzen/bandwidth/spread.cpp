#include "density/parzen/bandwidth/spread.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "density/parzen/value_sort.hpp"
#include "linalg/linalg.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

constexpr double kSampledRows = 2048;
constexpr double kFewestSampled = 16;
/// Among fewer observations, chance makes voids.
constexpr double kFewestForVoids = 10;
constexpr double kNormalQuartileRange = 1.349;

struct SampledRow {
  const double* values;
  double observations;
};

/// Every row if there are few, and otherwise those at equal steps of the running weight.
void add_sample(const DistinctRows& data, double quota, std::vector<SampledRow>& sample) {
  const double total = data.total_weight();
  const double size = data.effective_size();
  const bool keeps_all = static_cast<double>(data.size()) <= quota;
  double steps = 0.5;
  for (Index i = 0; i < data.size(); ++i) {
    const double share = data.weights[i] / total;
    steps += share * quota;
    if (!keeps_all && steps < 1) continue;
    sample.push_back({data.rows.row(i), size * (keeps_all ? share : std::floor(steps) / quota)});
    steps -= std::floor(steps);
  }
}

/// Appends to `starts` where the rows after each class start.
std::vector<SampledRow> sample_of(Span<const DistinctRows> classes, std::vector<Index>& starts) {
  double total = 0;
  for (const DistinctRows& data : classes) total += data.total_weight();
  std::vector<SampledRow> sample;
  starts.reserve(starts.size() + classes.size());
  for (const DistinctRows& data : classes) {
    add_sample(data, std::max(kFewestSampled, std::round(kSampledRows * (data.total_weight() / total))),
               sample);
    starts.push_back(length(sample));
  }
  return sample;
}

/// Each gap between two of a column's values counts as the lighter of them.
double usual_step(const DistinctRows& column) {
  // Light values are passed over, if they are light together too.
  double least = *std::max_element(column.weights.begin(), column.weights.end()) / 20;
  double light = 0;
  for (const double weight : column.weights) light += weight < least ? weight : 0;
  if (light > column.total_weight() / 20) least = 0;
  Vector gaps;
  Vector votes;
  for (Index i = 0, earlier = -1; i < column.size(); ++i) {
    if (column.weights[i] < least) continue;
    if (earlier >= 0) {
      gaps.push_back(column.rows[i] - column.rows[earlier]);
      votes.push_back(std::min(column.weights[i], column.weights[earlier]));
    }
    earlier = i;
  }
  if (gaps.empty()) return 0;
  const DistinctRows ranked = DistinctRows::of(DataView(gaps.data(), length(gaps), 1).with_weights(votes));
  const double majority = 0.501 * ranked.total_weight();
  double agreeing = 0;
  for (Index first = 0, last = 0; last < ranked.size(); ++last) {
    agreeing += ranked.weights[last];
    while (ranked.rows[first] < 0.999 * ranked.rows[last]) agreeing -= ranked.weights[first++];
    if (agreeing > majority) return ranked.rows[first];
  }
  return 0;
}

/// Some of a column's values in ascending order, with their weights in observations.
class Ranked {
 public:
  Ranked(const double* values, const double* weights, Index count) : keys_(count), before_(count + 1) {
    for (Index i = 0; i < count; ++i) keys_[i] = {values[i], i};
    sort_by_value(keys_);
    for (Index i = 0; i < count; ++i) before_[i + 1] = before_[i] + weights[keys_[i].row];
  }

  /// Between observations it interpolates.
  double quantile(double share) const {
    const double place = share * (before_.back() - 1);
    const double whole = std::floor(place);
    const double lower = value_after(whole + 0.5);
    return lower + (place - whole) * (value_after(whole + 1.5) - lower);
  }

  /// Takes from each value, in the order given, the median of its piece.
  void close_voids(double* values) const {
    const double least = least_void();
    for (Index begin = 0, end = 1; begin < length(keys_); begin = end++) {
      while (end < length(keys_) && keys_[end].value - keys_[end - 1].value < least) ++end;
      const double median = std::clamp(value_after(before_[begin] / 2 + before_[end] / 2), keys_[begin].value,
                                       keys_[end - 1].value);
      for (Index i = begin; i < end; ++i) values[keys_[i].row] -= median;
    }
  }

 private:
  double value_after(double observations) const {
    return keys_[std::upper_bound(before_.begin() + 1, before_.end() - 1, observations) - before_.begin() - 1]
        .value;
  }

  double least_void() const {
    if (before_.back() < kFewestForVoids) return kInfinity;
    Vector gaps;
    for (Index i = 1; i < length(keys_); ++i) {
      const double gap = keys_[i].value - keys_[i - 1].value;
      if (gap > 16 * kEpsilon * std::abs(keys_[i].value)) gaps.push_back(gap);
    }
    sort_by_value(gaps);
    double narrower = 0;
    for (Index i = 0; i < length(gaps); narrower += gaps[i++]) {
      if (2 * i >= length(gaps) && gaps[i] > 2.01 * narrower) return gaps[i];
    }
    return kInfinity;
  }

  std::vector<KeyedRow> keys_;
  Vector before_;
};

double central_deviation_of(const Ranked& column) {
  for (int halvings = 2; halvings < 12; ++halvings) {
    const double tail = std::ldexp(1.0, -halvings);
    const double range = column.quantile(1 - tail) - column.quantile(tail);
    if (range > 0) return range / kNormalQuartileRange;
  }
  return 0;
}

}  // namespace

Spread::Spread(Span<const DistinctRows> classes) : central_(classes[0].rows.cols()) {
  std::vector<Index> starts{0};
  const std::vector<SampledRow> sample = sample_of(classes, starts);
  const Index rows = length(sample);
  weights_.reserve(rows);
  for (const SampledRow& row : sample) weights_.push_back(row.observations);
  residuals_ = Matrix(length(central_), rows);
  parallel_blocks(length(central_), 1, 200.0 * static_cast<double>(rows), [&](Index col, Index, int) {
    double* values = residuals_.row(col);
    for (Index i = 0; i < rows; ++i) values[i] = sample[i].values[col];
    for (Index c = 0; c < classes.size(); ++c)
      Ranked(values + starts[c], &weights_[starts[c]], starts[c + 1] - starts[c])
          .close_voids(values + starts[c]);
    central_[col] = central_deviation_of(Ranked(values, weights_.data(), rows));
  });
}

Vector usual_steps(Span<const DistinctRows> classes) {
  std::vector<Index> starts;
  const std::vector<SampledRow> sample = sample_of(classes, starts);
  const Index rows = length(sample);
  Vector steps(classes[0].rows.cols());
  parallel_blocks(length(steps), 1, 200.0 * static_cast<double>(rows), [&](Index col, Index, int) {
    Vector values(rows);
    Vector weights(rows);
    for (Index i = 0; i < rows; ++i) {
      values[i] = sample[i].values[col];
      weights[i] = sample[i].observations;
    }
    steps[col] = usual_step(DistinctRows::of(DataView(values.data(), rows, 1).with_weights(weights)));
  });
  return steps;
}

double Spread::scale(Index col) const {
  const DistinctRows column{
      Matrix::from_values({length(weights_), 1}, {residuals_.row(col), residuals_.row(col + 1)}), weights_};
  const double n = column.total_weight();
  return std::min(central_[col], std::sqrt(column.variances()[0] * n / std::max(n - 1, 1.0)));
}

Matrix Spread::covariance() const {
  Vector kept = weights_;
  for (Index j = 0; j < residuals_.rows(); ++j) {
    for (Index i = 0; i < length(kept); ++i) {
      if (central_[j] > 0 && std::abs(residuals_(j, i)) > 6 * central_[j]) kept[i] = 0;
    }
  }
  const double n = std::accumulate(kept.begin(), kept.end(), 0.0);
  Matrix scaled(residuals_.rows(), length(kept));
  for (Index j = 0; j < scaled.rows() && n > 0; ++j) {
    const double mean = std::inner_product(kept.begin(), kept.end(), residuals_.row(j), 0.0) / n;
    for (Index i = 0; i < length(kept); ++i)
      scaled(j, i) = std::sqrt(kept[i] / std::max(n - 1, 1.0)) * (residuals_(j, i) - mean);
  }
  return linalg::multiply(scaled, scaled, linalg::Transpose::second);
}

}  // namespace patrec
