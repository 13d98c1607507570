#include "density/parzen/bandwidth/leave_one_out.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "runtime/constants.hpp"

namespace patrec {
namespace {

constexpr Index kPanel = Panels<double>::kRows;
constexpr double kMostRows = 16000;
/// So many queries show the octave in which the best radius lies.
constexpr Index kCoarseQueries = 200;
constexpr double kFewestRowsOfClass = 32;
/// Wider rows get fewer queries, down to a quarter.
constexpr double kColumnsAtFullCost = 64;
constexpr Index kQueriesAtOnce = 16;
constexpr Index kOctavesAtOnce = 12;
constexpr int kMostDescents = 5;
/// Bounds what one mislabelled row can cost, so that it cannot widen every window.
constexpr double kPosteriorFloor = 1e-3;
constexpr double kLogLeastShare = -5;
/// A score must beat an earlier one by this much, so that rounding never chooses.
constexpr double kTie = 1e-9;

struct Pick {
  Index row;
  double weight;
};

/// About `quota` rows drawn by weight, reweighted to stand for all; every row if there are no more.
std::vector<Pick> thin(const Vector& weights, double quota, Random& random) {
  const double step = std::accumulate(weights.begin(), weights.end(), 0.0) / quota;
  const bool keeps_all = static_cast<double>(weights.size()) <= quota;
  std::vector<Pick> picks;
  for (Index i = 0; i < length(weights); ++i) {
    if (keeps_all) {
      picks.push_back({i, weights[i]});
    } else if (random.uniform() * step < weights[i]) {
      picks.push_back({i, std::max(weights[i], step)});
    }
  }
  return picks;
}

/// The value that a twentieth of some of the rows share in a column, or NaN.
double shared_value(const std::vector<const double*>& rows, Index col) {
  Vector values(std::min<Index>(length(rows), 256));
  for (Index i = 0; i < length(values); ++i) values[i] = rows[i * length(rows) / length(values)][col];
  std::sort(values.begin(), values.end());
  // More than the copies that pad a panel.
  const Index apart = std::max(length(values) / 20, kPanel);
  for (Index i = 0; i + apart < length(values); ++i) {
    if (values[i] == values[i + apart]) return values[i];
  }
  return kNaN;
}

/// Ties in a continuous column, such as filled gaps, would reward ever narrower windows. So rows that have
/// one are not scored, if enough others are left.
Vector without_tied_rows(const Vector& weights, const std::vector<const double*>& rows, const Window& window,
                         const Vector& least_radii) {
  Vector kept = weights;
  for (Index col = 0; col < length(least_radii); ++col) {
    if (window.ignores(col) || least_radii[col] > 0) continue;
    const double tie = shared_value(rows, col);
    for (Index i = 0; i < length(rows) && !std::isnan(tie); ++i) kept[i] = rows[i][col] == tie ? 0 : kept[i];
  }
  return static_cast<double>(count_positive(kept)) >= kFewestRowsOfClass ? kept : weights;
}

/// The log of the true class's posterior plus kPosteriorFloor.
double posterior_score(const Vector& log_joint, Index truth) {
  const double top = *std::max_element(log_joint.begin(), log_joint.end());
  if (top == -kInfinity) return std::log(1 / static_cast<double>(log_joint.size()) + kPosteriorFloor);
  double total = 0;
  for (const double value : log_joint) total += std::exp(value - top);
  return std::log(std::exp(log_joint[truth] - top) / total + kPosteriorFloor);
}

}  // namespace

LeaveOneOut::LeaveOneOut(Span<const DistinctRows> classes, const Window& window, bool keeps_equal_rows,
                         const Vector& least_radii, Index most_queries)
    : shape_(window.shape()), deviation_(shape_.deviation()), log_volume_(window.log_volume()) {
  for (const double radius : least_radii) {
    if (radius > 0) log_least_radii_.push_back(std::log(radius));
  }
  double n_rows = 0;
  double observations = 0;
  double total_weight = 0;
  for (const DistinctRows& data : classes) {
    n_rows += static_cast<double>(data.size());
    total_weight += data.total_weight();
    observations += data.effective_size();
  }
  if (keeps_equal_rows) left_out_weight_ = (1 + kTie) / observations;
  Random random(0);
  std::vector<const double*> rows;
  double n_kept = 0;
  for (const DistinctRows& data : classes) {
    const double fair_share = std::max(kFewestRowsOfClass, kMostRows * data.total_weight() / total_weight);
    for (const Pick& pick : thin(data.weights, n_rows <= kMostRows ? kMostRows : fair_share, random)) {
      rows.push_back(data.rows.row(pick.row));
      weights_.push_back(pick.weight / total_weight);
      if (!data.groups.empty()) groups_.push_back(data.groups[pick.row]);
      ++n_kept;
    }
    rows.resize(round_up(length(rows), kPanel), rows.back());
    weights_.resize(rows.size());
    if (!groups_.empty()) groups_.resize(rows.size(), groups_.back());
    class_begin_.push_back(length(rows));
  }
  kept_share_ = n_kept / n_rows;
  log_mean_weight_ = -std::log(n_kept);

  const Index cols = window.cols();
  points_ = Panels<double>(length(rows), cols, [&](Index begin, Index count, double* out) {
    for (Index r = begin; r < begin + count; ++r, out += cols) {
      std::copy_n(rows[r], classes[0].rows.cols(), out);
      window.transform(out);
    }
  });
  choose_queries(n_classes() == 1 ? without_tied_rows(weights_, rows, window, least_radii) : weights_,
                 most_queries);
}

void LeaveOneOut::choose_queries(const Vector& row_weights, Index most_queries) {
  std::vector<Query> candidates;
  Vector weights;
  for (Index c = 0; c < n_classes(); ++c) {
    // Without its only row, a class has no density to judge.
    if (weights_[class_begin_[c] + 1] == 0 && weights_[class_begin_[c]] <= left_out_weight_) continue;
    // Nor has it without its only group, so then its rows are left out alone.
    bool has_groups = false;
    for (Index position = class_begin_[c]; position < class_begin_[c + 1] && !groups_.empty(); ++position)
      has_groups = has_groups || groups_[position] != groups_[class_begin_[c]];
    for (Index position = class_begin_[c]; position < class_begin_[c + 1]; ++position) {
      if (row_weights[position] == 0) continue;
      candidates.push_back({position, c, 0, has_groups});
      weights.push_back(row_weights[position]);
    }
  }
  const double thrift = std::clamp(kColumnsAtFullCost / static_cast<double>(points_.cols()), 0.25, 1.0);
  Random random(1);
  double total_weight = 0;
  for (const Pick& pick : thin(weights, static_cast<double>(most_queries) * thrift, random)) {
    queries_.push_back(candidates[pick.row]);
    queries_.back().share = pick.weight;
    total_weight += pick.weight;
  }
  for (Query& query : queries_) query.share /= total_weight;
}

/// Twice a bound on the distance between any two points, or a radius that far exceeds most distances, so that
/// a few wild rows do not count.
double LeaveOneOut::widest_radius() const {
  Vector squared(points_.rows());
  const auto measure_from = [&](const Vector& point) {
    const double* query = point.data();
    shape_.squared_distances(
        {&query, 1, points_.data(), points_.n_panels(), points_.cols(), squared.data(), 0});
  };
  Vector origin(points_.cols());
  measure_from(origin);
  const auto usual = squared.begin() + 3 * length(squared) / 4;
  std::nth_element(squared.begin(), usual, squared.end());
  const double limit =
      *usual > 0 && shape_.metric() != WindowMetric::haversine ? 64 * std::sqrt(*usual) : kInfinity;
  points_.copy_row(0, origin.data());
  measure_from(origin);
  const double widest = std::min(limit, 4 * std::sqrt(*std::max_element(squared.begin(), squared.end())));
  return widest > 0 ? widest : 1;
}

LeaveOneOut::Choice LeaveOneOut::search() const {
  std::vector<Query> few;
  const Index step = std::max<Index>(length(queries_) / kCoarseQueries, 1);
  for (Index q = 0; q < length(queries_); q += step) {
    few.push_back(queries_[q]);
    few.back().share *= static_cast<double>(step);
  }
  const double widest = widest_radius();
  Choice best{widest, {}};
  for (int descent = 0; descent < kMostDescents; ++descent) {
    const double from = best.radius;
    best = best_of(few, from, 1, kOctavesAtOnce + 1);
    if (best.radius > std::ldexp(1.5 * from, -kOctavesAtOnce)) break;
  }
  // If the few have misled, the best lies at an end of the grid, which then moves there.
  for (int move = 0; move < kMostDescents; ++move) {
    const double middle = best.radius;
    best = best_of(queries_, middle * std::exp2(0.75), 0.25, 7);
    if (step == 1 || std::abs(std::log2(best.radius / middle)) < 0.7 || best.radius > widest) break;
  }
  // Posteriors change too slowly with the radius to repay a finer grid.
  if (n_classes() == 1) best = best_of(queries_, best.radius * std::exp2(0.2), 0.05, 9);
  best.radius *= std::pow(kept_share_, 1 / static_cast<double>(shape_.dimensions() + 4));
  return best;
}

bool LeaveOneOut::is_clearly_better(const Choice& choice, const Choice& other) const {
  const auto gain = [&](Index q) { return choice.query_scores[q] - other.query_scores[q]; };
  double mean = 0;
  for (Index q = 0; q < length(queries_); ++q) mean += queries_[q].share * gain(q);
  double variance = 0;
  for (Index q = 0; q < length(queries_); ++q) variance += std::pow(queries_[q].share * (gain(q) - mean), 2);
  return mean > 2 * std::sqrt(variance) + kTie;
}

LeaveOneOut::Choice LeaveOneOut::best_of(const std::vector<Query>& queries, double widest,
                                         double octaves_apart, Index count) const {
  Vector radii(count);
  for (Index k = 0; k < count; ++k) radii[k] = widest * std::exp2(-octaves_apart * static_cast<double>(k));
  const Matrix by_query = scores(queries, radii);
  Vector means(count);
  for (Index q = 0; q < length(queries); ++q) {
    for (Index k = 0; k < count; ++k) means[k] += queries[q].share * by_query(q, k);
  }
  Index best = 0;
  for (Index k = 1; k < count; ++k) {
    if (means[k] > means[best] + kTie) best = k;
  }
  Choice choice{radii[best], Vector(queries.size())};
  for (Index q = 0; q < length(queries); ++q) choice.query_scores[q] = by_query(q, best);
  return choice;
}

Matrix LeaveOneOut::scores(const std::vector<Query>& queries, const Vector& radii) const {
  const Index cols = points_.cols();
  const Index rows = points_.rows();
  Matrix by_query(length(queries), length(radii));
  WorkerScratch<> scratch(kQueriesAtOnce * (rows + cols));
  const auto cost = static_cast<double>(rows * (3 * cols + 10 * length(radii)));
  parallel_blocks(length(queries), kQueriesAtOnce, cost, [&](Index begin, Index count, int worker) {
    double* squared = scratch[worker];
    std::array<const double*, kQueriesAtOnce> points{};
    for (Index q = 0; q < count; ++q) {
      double* point = squared + kQueriesAtOnce * rows + q * cols;
      points_.copy_row(queries[begin + q].position, point);
      points[q] = point;
    }
    shape_.squared_distances({points.data(), count, points_.data(), points_.n_panels(), cols, squared, rows});
    for (Index q = 0; q < count; ++q) {
      score_query(queries[begin + q], squared + q * rows, radii, by_query.row(begin + q));
    }
  });
  return by_query;
}

/// For each class, the weight at no distance from the query that stays in.
Vector LeaveOneOut::equal_weights(const Query& query, const double* squared_distances) const {
  Vector equal(n_classes());
  if (left_out_weight_ == kInfinity) return equal;
  for (Index c = 0; c < n_classes(); ++c) {
    for (Index i = class_begin_[c]; i < class_begin_[c + 1]; ++i)
      equal[c] += squared_distances[i] == 0 ? weights_[i] : 0;
  }
  equal[query.class_number] = std::max(equal[query.class_number] - left_out_weight_, 0.0);
  return equal;
}

double LeaveOneOut::log_volume(double radius) const {
  const double log_radius = std::log(radius);
  double total = log_volume_ + static_cast<double>(shape_.dimensions()) * log_radius;
  for (const double least : log_least_radii_) total += std::max(least - log_radius, 0.0);
  return total;
}

/// A row scores no less than a share of what one window, wide enough to reach its nearest row, would give it.
/// That bounds what a wild row can cost, so that it cannot widen every window.
double LeaveOneOut::density_score(double log_sum, double nearest, double radius) const {
  const auto d = static_cast<double>(shape_.dimensions());
  const double reaching = std::max(radius, std::sqrt(nearest / d) / deviation_);
  return std::max(log_sum - log_volume(radius), log_mean_weight_ + kLogLeastShare - d - log_volume(reaching));
}

void LeaveOneOut::score_query(const Query& query, double* squared_distances, const Vector& radii,
                              double* out) const {
  const Vector equal = equal_weights(query, squared_distances);
  // Rows at no distance are left out of the sums.
  for (Index i = 0; i < length(groups_) && query.leaves_group; ++i) {
    if (groups_[i] == groups_[query.position]) squared_distances[i] = 0;
  }
  Vector nearest(n_classes());
  Vector log_joint(n_classes());
  const auto size_of_class = [&](Index c) { return class_begin_[c + 1] - class_begin_[c]; };
  for (Index c = 0; c < n_classes(); ++c) {
    nearest[c] = kernels::parzen().least_positive(squared_distances + class_begin_[c], size_of_class(c));
  }
  for (Index k = 0; k < length(radii); ++k) {
    for (Index c = 0; c < n_classes(); ++c) {
      const kernels::WindowTerms terms{squared_distances + class_begin_[c], weights_.data() + class_begin_[c],
                                       size_of_class(c), radii[k], nearest[c]};
      log_joint[c] = nearest[c] == kInfinity
                         ? -kInfinity
                         : std::log(shape_.sum(terms, true)) + shape_.log_scale(nearest[c], radii[k]);
      if (equal[c] > 0) log_joint[c] = log_of_sum(log_joint[c], std::log(equal[c]));
    }
    out[k] = n_classes() == 1 ? density_score(log_joint[0], nearest[0], radii[k])
                              : posterior_score(log_joint, query.class_number);
  }
}

}  // namespace patrec
