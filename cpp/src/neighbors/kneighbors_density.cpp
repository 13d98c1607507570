#include "neighbors/index.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

/// The smallest ball that holds weight k, or all the neighbours if they weigh less.
struct Ball {
  double weight = 0;
  double key = 0;
};

Ball ball_of(Span<const Neighbor> neighbors, const Goal& goal, Index k) {
  Ball ball;
  for (const Neighbor& neighbor : neighbors) {
    ball = {ball.weight + goal.weight(neighbor), neighbor.key};
    if (completes(ball.weight, k)) return {static_cast<double>(k), ball.key};
  }
  return ball;
}

/// The rounding error of a distance across the whole table, which every class of it shares.
double least_radius_of(const FitContext& context, const MetricSpace& space) {
  double widest = 0;
  for (Index j = 0; j < length(context.mean); ++j) {
    widest = std::max(widest, kEpsilon * context.range(j) * space.column_scale(j));
  }
  return widest > 0 && widest < kInfinity ? widest : kEpsilon;
}

bool has_volume(Metric metric) {
  return metric == Metric::minkowski || metric == Metric::euclidean || metric == Metric::manhattan ||
         metric == Metric::chebyshev || metric == Metric::standardized_euclidean ||
         metric == Metric::mahalanobis;
}

}  // namespace

void KNeighborsDensity::Options::check_together() const {
  require(has_volume(search.metric),
          "a density needs the volume of a ball, so metric must be a Minkowski one, 'seuclidean' or "
          "'mahalanobis'");
}

KNeighborsDensity::KNeighborsDensity(Options options) : options_(std::move(options)) { options_.validate(); }

NeighborSearch KNeighborsDensity::search() const {
  require_fitted();
  return NeighborSearch(index_);
}

void KNeighborsDensity::fit_rows(const DataView& x, const FitContext& context) {
  set_index(std::make_shared<const NeighborIndex>(options_.search, x, options_.n_neighbors));
  least_radius_ = least_radius_of(context, index_->space());
}

void KNeighborsDensity::set_index(std::shared_ptr<const NeighborIndex> index) {
  index_ = std::move(index);
  index_->require_weight(options_.n_neighbors);
  log_unit_volume_ = index_->space().log_unit_volume();
  require(
      std::isfinite(log_unit_volume_),
      "metric_params has a singular 'VI' or a zero in 'w', so a ball has no finite volume; make it positive");
}

double KNeighborsDensity::log_density(double share, double radius) const {
  return std::log(share) - log_unit_volume_ -
         static_cast<double>(n_features()) * std::log(std::max(radius, least_radius_));
}

ScoringPlan KNeighborsDensity::scoring_plan() const { return index_->scoring_plan(); }

void KNeighborsDensity::score_block(const DataView& rows, double* out, double* /*scratch*/) const {
  const Goal goal = index_->weight_goal(options_.n_neighbors);
  index_->search(rows, goal, [&](Index query, const Gatherer& answer, int) {
    const Ball ball = ball_of(answer.neighbors(), goal, options_.n_neighbors);
    out[query] = log_density(ball.weight / index_->total_weight(), index_->space().distance(ball.key));
  });
}

Vector KNeighborsDensity::score_left_out(const DataView& x, const Vector& /*weights*/) const {
  const DataView rows = query_rows(x);
  const Goal goal = index_->leave_out_goal(options_.n_neighbors);
  Vector scores(rows.rows());
  index_->search_distinct(rows, goal, [&](Span<const Index> identical, const Gatherer& answer, int) {
    const Span<const Neighbor> others = answer.others();
    double remaining = index_->total_weight();
    for (Index i = 0; i < answer.count - others.size(); ++i) remaining -= goal.weight(answer.found[i]);
    const Ball ball = ball_of(others, goal, options_.n_neighbors);
    // Where every row is the same, none is left to judge by, and the row keeps its own score.
    const double share = others.empty() ? static_cast<double>(goal.k) / index_->total_weight()
                                        : ball.weight / std::max(remaining, ball.weight);
    const double score = log_density(share, index_->space().distance(ball.key));
    for (const Index row : identical) scores[row] = score;
  });
  return scores;
}

State KNeighborsDensity::fitted_state() const { return index_->state().set("least_radius", least_radius_); }

void KNeighborsDensity::restore_fitted(const State& fitted) {
  set_index(
      std::make_shared<const NeighborIndex>(options_.search, n_features(), fitted, options_.n_neighbors));
  least_radius_ = fitted["least_radius"].real();
  require(least_radius_ > 0 && least_radius_ < kInfinity, "least_radius must be positive and finite");
}

}  // namespace patrec
