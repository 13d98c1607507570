#include "neighbors/index.hpp"

#include <numeric>

#include "model/weight_unit.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

constexpr Index kLeafRows = 32;
/// A tree is cheap to build up to here. With more columns it must first prove itself on a sample.
constexpr Index kFewColumns = 16;
constexpr Index kSampleRows = 2048;
constexpr Index kTrialQueries = 24;

Panels<double> sample_of(const Panels<double>& points) {
  return {kSampleRows, points.cols(), [&](Index begin, Index count, double* out) {
            for (Index r = 0; r < count; ++r) {
              points.copy_row((begin + r) * points.rows() / kSampleRows, out + r * points.cols());
            }
          }};
}

State sparse_state(const SparseRows& points, double scale) {
  Vector values = points.values;
  for (double& value : values) value /= scale;
  State state;
  state.set("offsets", points.offsets).set("columns", points.indices).set("values", values);
  return state;
}

SparseRows read_sparse(const State& state, Index cols) {
  const Vector values = state["values"].vector();
  const std::vector<Index> columns = state["columns"].vector<Index>(length(values));
  const std::vector<Index> offsets = state["offsets"].vector<Index>();
  require(offsets.size() > 1, "sparse_points must have at least one row");
  SparseRows points = SparseRows::of(compressed_view(offsets, columns, values, cols));
  require_finite("sparse_points", points.values);
  return points;
}

}  // namespace

NeighborIndex::NeighborIndex(const SearchOptions& options, const DataView& x, Index typical_k)
    : space_(options, x), n_training_rows_(x.rows()) {
  if (x.is_sparse()) {
    arrange_sparse(space_.embed_sparse(x, MetricSpace::Role::indexed));
  } else {
    arrange(options.algorithm, x.rows(), [&](Index begin, Index count, double* out) {
      space_.embed(x.slice(begin, count), MetricSpace::Role::indexed, out);
    });
  }
  space_.require_resolution(x);
  Vector weights(x.is_weighted() ? x.rows() : 0);
  const double unit = weights.empty() ? 1 : weight_unit(x.rows(), [&](Index r) { return x.weight(r); });
  for (Index r = 0; r < length(weights); ++r) weights[r] = x.weight(r) / unit;
  set_weights(std::move(weights));
  if ((x.is_weighted() || space_.is_precomputed()) && x.has_row_selection()) {
    n_training_rows_ = x.source_rows();
    training_rows_.resize(x.rows());
    for (Index r = 0; r < x.rows(); ++r) training_rows_[r] = x.source_row(r);
  }
  plan_searches(options.algorithm, typical_k);
}

NeighborIndex::NeighborIndex(const SearchOptions& options, Index n_features, const State& state,
                             Index typical_k)
    : space_(options, n_features, state) {
  if (state.has("sparse_points")) {
    arrange_sparse(read_sparse(state["sparse_points"], space_.cols()));
  } else {
    const Matrix points = state["points"].array({kAnySize, space_.cols()});
    require(points.rows() > 0, "points must have at least one row");
    require_finite("points", points);
    arrange(options.algorithm, points.rows(), [&](Index begin, Index count, double* out) {
      std::transform(points.row(begin), points.row(begin + count), out,
                     [&](double value) { return value * space_.scale(); });
    });
  }
  n_training_rows_ = size();
  set_weights(state.has("weights") ? state["weights"].vector(size()) : Vector());
  if (state.has("training_rows")) {
    n_training_rows_ = state["n_training_rows"].integer();
    training_rows_ = state["training_rows"].vector<Index>(size());
    const auto [lowest, highest] = std::minmax_element(training_rows_.begin(), training_rows_.end());
    require(*lowest >= 0 && *highest < n_training_rows_, "training_rows must lie below n_training_rows");
  }
  plan_searches(options.algorithm, typical_k);
}

State NeighborIndex::state() const {
  State state;
  if (sparse_) {
    state.set("sparse_points", sparse_state(sparse_->rows(), space_.scale()));
  } else {
    const auto held = std::make_shared<const Matrix>(points());
    state.set("points", Tensor{DType::f64, held->shape(), {held, held->data()}});
  }
  if (!weights_.empty()) state.set("weights", weights_);
  if (!training_rows_.empty())
    state.set("training_rows", training_rows_).set("n_training_rows", n_training_rows_);
  space_.write_to(state);
  return state;
}

Matrix NeighborIndex::points() const {
  Matrix points(size(), space_.cols());
  const std::int32_t* rows = tree_ ? tree_->view().rows : nullptr;
  for (Index position = 0; position < size(); ++position) {
    if (tree_) {
      tree_->points().copy_row(position, points.row(rows[position]));
    } else {
      write_dense(sparse_->rows(), position, points.row(position));
    }
  }
  if (space_.scale() != 1) {
    for (double& value : points) value /= space_.scale();
  }
  return points;
}

void NeighborIndex::set_weights(Vector weights) {
  total_weight_ = static_cast<double>(size());
  if (std::all_of(weights.begin(), weights.end(), [](double weight) { return weight == 1; })) return;
  weights_ = std::move(weights);
  total_weight_ = std::accumulate(weights_.begin(), weights_.end(), 0.0);
  least_weight_ = *std::min_element(weights_.begin(), weights_.end());
  require(least_weight_ > 0 && std::isfinite(total_weight_),
          "weights must be positive and have a finite sum");
}

void NeighborIndex::require_weight(Index k) const {
  if (completes(total_weight_, k)) return;
  if (weights_.empty()) {
    fail("n_neighbors = ", k, " is more than the training rows (n_samples = ", size(), "); lower it");
  }
  fail("n_neighbors = ", k, " counts weight, and under sample_weight the rows count as only ", total_weight_,
       "; lower it, or scale the weights up");
}

Goal NeighborIndex::weight_goal(Index k) const {
  require_weight(k);
  const double* weights = weights_.empty() ? nullptr : weights_.data();
  // Where no row weighs less than 1, the k nearest suffice, and they are quicker to collect.
  if (least_weight_ >= 1) return {Goal::Kind::nearest, std::min(k, size()), weights, {}};
  return {Goal::Kind::nearest_weight, k, weights, {}};
}

Goal NeighborIndex::leave_out_goal(Index k) const {
  return {Goal::Kind::leave_out, k, weights_.empty() ? nullptr : weights_.data(), {}, true};
}

void NeighborIndex::arrange(SearchAlgorithm algorithm, Index size, PointSource source) {
  tree_ = build_tree(algorithm, {size, space_.cols(), source});
  if (space_.rescale_for(tree_->reach(nullptr))) tree_ = build_tree(algorithm, {size, space_.cols(), source});
}

void NeighborIndex::arrange_sparse(SparseRows points) {
  double largest = 0;
  for (const double value : points.values) largest = std::max(largest, std::abs(value));
  if (space_.rescale_for(largest)) {
    for (double& value : points.values) value *= space_.scale();
  }
  sparse_.emplace(std::move(points), space_.norm());
}

KdTree NeighborIndex::build_tree(SearchAlgorithm algorithm, Panels<double> points) const {
  bool splits = algorithm != SearchAlgorithm::brute && !space_.is_precomputed();
  if (splits && algorithm == SearchAlgorithm::automatic && points.cols() > kFewColumns &&
      points.rows() > kSampleRows) {
    // A search that reads more than a quarter of the sample will not beat brute force on all the rows.
    splits = tree_steps({sample_of(points), kLeafRows}, 1) < 0.25 * kSampleRows / kernels::kTreePanel;
  }
  const Index leaf_rows = splits ? kLeafRows : points.rows();
  return {std::move(points), leaf_rows};
}

void NeighborIndex::plan_searches(SearchAlgorithm algorithm, Index typical_k) {
  if (space_.is_precomputed()) {
    require(space_.cols() == n_training_rows_,
            "metric='precomputed' needs a square X of the distances between ",
            "the training rows; got shape ", Shape{n_training_rows_, space_.cols()});
    require(!sparse_ && size() <= n_training_rows_,
            "precomputed distances must be dense, with a column for each row");
    query_cost_ = 8.0 * static_cast<double>(space_.cols());
    return;
  }
  if (sparse_) {
    query_cost_ = static_cast<double>(8 * size() + 2 * space_.cols() + length(sparse_->rows().values));
    return;
  }
  const kernels::TreeView view = tree_->view();
  const double by_tree = view.first_leaf > 1 ? tree_cost(typical_k) : kInfinity;
  uses_tree_ = algorithm == SearchAlgorithm::kd_tree || by_tree < brute_cost(size());
  query_cost_ = 4 * std::min(by_tree, brute_cost(size())) + 200;
  if (!uses_tree_ && ProductFilter::serves(space_)) filter_.emplace(*tree_);
}

double NeighborIndex::tree_steps(const KdTree& tree, Index k) const {
  const kernels::TreeView view = tree.view();
  const Goal goal{Goal::Kind::nearest, std::min({k, view.size - 1, Index{256}}) + 1, nullptr, {}};
  Vector point(view.cols);
  Gatherer gatherer;
  Index steps = 0;
  for (Index trial = 0; trial < kTrialQueries; ++trial) {
    tree.points().copy_row((2 * trial + 1) * view.size / (2 * kTrialQueries), point.data());
    gatherer.start(goal, space_, 0, point.data());
    kernels::neighbors().search_tree(view, space_.norm(), gatherer);
    steps += gatherer.steps;
  }
  return static_cast<double>(steps) / kTrialQueries;
}

// The two costs are rough processor cycles for one query. They count steps and never read a clock,
// so the choice is repeatable.

double NeighborIndex::tree_cost(Index k) const {
  return tree_steps(*tree_, k) * static_cast<double>(4 * space_.cols() + 12);
}

double NeighborIndex::brute_cost(Index size) const {
  const double panels = static_cast<double>(size) / kernels::kTreePanel;
  const auto cols = static_cast<double>(space_.cols());
  return ProductFilter::serves(space_) ? panels * (0.55 * cols + 1) + 60 * (cols + 16)
                                       : panels * (2.5 * cols + 4);
}

}  // namespace patrec
