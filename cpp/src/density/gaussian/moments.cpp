#include "density/gaussian/moments.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/large.hpp"
#include "linalg/linalg.hpp"
#include "linalg/views.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

// Beyond this many, one product is quicker than a pass over a pooled matrix for each.
constexpr Index kFewGroups = 4;
constexpr const char* kScatterNames[] = {"full", "pooled", "diagonal"};

Shape scatter_shape(Scatter form, Index groups, Index dims) {
  if (form == Scatter::full) return {groups, dims, dims};
  return {form == Scatter::pooled ? dims : groups, dims};
}

Index second_size(Scatter form, Index groups, Index dims) {
  return element_count(scatter_shape(form, groups, dims)) / dims * round_up(dims, kernels::kPadding);
}

void add_to(double* sum, const double* values, Index count) {
  constexpr Index kPiece = Index{1} << 20U;
  for (Index begin = 0; begin < count; begin += kPiece) {
    linalg::check_interrupt_before(count);
    for (Index i = begin; i < std::min(begin + kPiece, count); ++i) sum[i] += values[i];
  }
}

// Rounding can leave a sum of squares just below zero.
void clamp_squares(Moments& moments) {
  const Index dims = moments.dims();
  const bool is_diagonal = moments.form == Scatter::diagonal;
  for (Index at = 0; at < moments.scatter.size(); at += is_diagonal ? dims : dims * dims) {
    for (Index j = 0; j < dims; ++j) {
      double& square = moments.scatter[at + j * (is_diagonal ? 1 : dims + 1)];
      square = std::max(square, 0.0);
    }
  }
}

// Gives every group the pooled variances.
Moments share_pooled_diagonal(const Moments& pooled) {
  Moments result{Scatter::diagonal, pooled.weights, pooled.means, Matrix(pooled.count(), pooled.dims())};
  const double total_weight = pooled.total_weight();
  for (Index k = 0; k < pooled.count(); ++k) {
    for (Index j = 0; j < pooled.dims(); ++j) {
      result.scatter(k, j) = pooled.weights[k] / total_weight * pooled.scatter(j, j);
    }
  }
  return result;
}

// An ignored column may still hold the scatter of rounding errors.
void clear_columns(double* covariance, const GaussianParameters& parameters) {
  const Index dims = parameters.dims();
  for (const Index j : parameters.ignored) {
    covariance[j] = 0;
    for (Index i = 0; parameters.has_matrices() && i < dims; ++i)
      covariance[i * dims + j] = covariance[j * dims + i] = 0;
  }
}

void merge_cell_by_cell(Moments& into, const Moments& from) {
  Matrix observed(into.count(), into.dims());
  for (Index k = 0; k < into.count(); ++k) {
    for (Index j = 0; j < into.dims(); ++j) {
      const double weight = into.observed_weight(k, j);
      observed(k, j) = weight + from.observed_weight(k, j);
      if (from.observed_weight(k, j) == 0) continue;
      const double share = from.observed_weight(k, j) / observed(k, j);
      const double offset = from.means(k, j) - into.means(k, j);
      into.means(k, j) += share * offset;
      if (weight > 0) into.scatter(k, j) += weight * share * (offset * offset);
    }
    into.weights[k] += from.weights[k];
  }
  into.observed = std::move(observed);
}

}  // namespace

void add_outer_product(Moments& moments, Index group, double weight, const Vector& offset) {
  const Index dims = moments.dims();
  double* scatter = moments.form == Scatter::pooled ? moments.scatter.data() : moments.scatter.row(group);
  for (Index i = 0; i < dims; ++i) {
    if (moments.form == Scatter::diagonal) {
      scatter[i] += weight * (offset[i] * offset[i]);
    } else {
      linalg::check_interrupt_at(i);
      for (Index j = 0; j < dims; ++j) scatter[i * dims + j] += weight * (offset[i] * offset[j]);
    }
  }
}

Scatter scatter_for(CovarianceType type) {
  if (type == CovarianceType::full) return Scatter::full;
  return type == CovarianceType::tied ? Scatter::pooled : Scatter::diagonal;
}

double Moments::total_weight() const { return std::accumulate(weights.begin(), weights.end(), 0.0); }

void Moments::merge(const Moments& other) {
  require(form == other.form && means.shape() == other.means.shape(),
          "these statistics come from models with different classes, columns or covariance types");
  add_to(scatter.data(), other.scatter.data(), scatter.size());
  if (has_gaps() || other.has_gaps()) return merge_cell_by_cell(*this, other);
  for (Index k = 0; k < count(); ++k) merge_mean(k, other.weights[k], other.means.row(k));
}

void Moments::merge_mean(Index group, double weight, const double* mean) {
  if (weight == 0) return;
  const double share = weight / (weights[group] + weight);
  Vector offset(dims());
  for (Index j = 0; j < dims(); ++j) {
    offset[j] = mean[j] - means(group, j);
    means(group, j) += share * offset[j];
  }
  if (weights[group] > 0) add_outer_product(*this, group, weights[group] * share, offset);
  weights[group] += weight;
}

void Moments::scale(double factor) {
  for (double& weight : weights) weight *= factor;
  for (double& value : scatter) value *= factor;
  for (double& weight : observed) weight *= factor;
}

bool Moments::split_heaviest(Index taker, double least) {
  const Index donor = std::max_element(weights.begin(), weights.end()) - weights.begin();
  if (donor == taker || weights[donor] <= least) return false;
  const Matrix squares = reduced(Scatter::diagonal).scatter;
  const auto deviations = (linalg::as_array(squares).row(donor) / weights[donor]).sqrt();
  linalg::as_array(means).row(taker) = (linalg::as_array(means).row(donor) -= deviations / 2) + deviations;
  const Index size = form == Scatter::pooled ? 0 : scatter.size() / count();
  for (Index i = 0; i < size; ++i) scatter[taker * size + i] = scatter[donor * size + i] /= 2;
  weights[taker] = weights[donor] /= 2;
  return true;
}

void Moments::recentre(Index group, const Vector& mean) {
  Vector offset(dims());
  for (Index j = 0; j < dims(); ++j) offset[j] = means(group, j) - mean[j];
  if (has_gaps()) {
    for (Index j = 0; j < dims(); ++j) scatter(group, j) += observed(group, j) * (offset[j] * offset[j]);
  } else {
    add_outer_product(*this, group, weights[group], offset);
  }
  std::copy(mean.begin(), mean.end(), means.row(group));
}

Moments Moments::renumbered(const ClassChange& change) const {
  Moments result{form, change.applied_to(weights), change.applied_to(means),
                 form == Scatter::pooled ? scatter : change.applied_to(scatter), change.applied_to(observed)};
  if (form == Scatter::pooled) linalg::as_array(result.scatter) *= result.total_weight() / total_weight();
  return result;
}

Moments Moments::reduced(Scatter to) const {
  if (to == form) return *this;
  if (form == Scatter::pooled && to == Scatter::diagonal) return share_pooled_diagonal(*this);
  require(form == Scatter::full, "these statistics were gathered for another covariance type");
  Moments result{to, weights, means, linalg::zeros(scatter_shape(to, count(), dims()))};
  for (Index k = 0; k < count(); ++k) {
    const double* matrix = scatter.row(k);
    if (to == Scatter::pooled) {
      add_to(result.scatter.data(), matrix, result.scatter.size());
    } else {
      for (Index j = 0; j < dims(); ++j) result.scatter(k, j) = matrix[j * (dims() + 1)];
    }
  }
  return result;
}

GaussianParameters Moments::estimate(CovarianceType type, std::vector<Index> ignored) const {
  if (form != scatter_for(type)) return reduced(scatter_for(type)).estimate(type, std::move(ignored));
  GaussianParameters result{type, means, linalg::copy_of(scatter.data(), scatter.shape()),
                            std::move(ignored)};
  if (type == CovarianceType::spherical) {
    const auto used = static_cast<double>(std::max<Index>(dims() - length(result.ignored), 1));
    auto variances = Array<double>::filled({count()});
    for (Index k = 0; k < count(); ++k) {
      double* squares = result.covariances.row(k);
      for (const Index j : result.ignored) squares[j] = 0;
      variances[k] = std::accumulate(squares, squares + dims(), 0.0) / used;
    }
    result.covariances = std::move(variances);
  }
  const Index parts = result.n_covariances();
  const Index size = result.covariances.size() / parts;
  for (Index k = 0; k < parts; ++k) {
    linalg::check_interrupt_before(size);
    const double weight = type == CovarianceType::tied ? total_weight() : weights[k];
    if (weight == 0) continue;
    for (Index i = k * size; i < (k + 1) * size; ++i) result.covariances[i] /= weight;
    if (type != CovarianceType::spherical) clear_columns(&result.covariances[k * size], result);
  }
  return result;
}

State Moments::state() const {
  State state = State::map()
                    .set("form", kScatterNames[static_cast<int>(form)])
                    .set("weights", weights)
                    .set("means", means)
                    .set("scatter", form == Scatter::diagonal ? State(scatter) : triangles_state(scatter));
  if (has_gaps()) state.set("observed", observed);
  return state;
}

Moments Moments::from_state(const State& state, Index dims) {
  Moments result;
  result.form =
      static_cast<Scatter>(state["form"].choice({kScatterNames[0], kScatterNames[1], kScatterNames[2]}));
  result.means = state["means"].array({kAnySize, dims});
  if (result.means.empty()) state["means"].reject("at least one row and one column");
  result.weights = state["weights"].vector(result.count());
  require_finite("weights", result.weights);
  if (*std::min_element(result.weights.begin(), result.weights.end()) < 0)
    state["weights"].reject("non-negative");
  const Shape shape = scatter_shape(result.form, result.count(), result.dims());
  const State& scatter = state["scatter"];
  result.scatter =
      result.form == Scatter::diagonal ? scatter.array(shape) : triangles_from_state(scatter, shape);
  if (result.form == Scatter::diagonal && state.has("observed")) {
    result.observed = state["observed"].array(shape);
    require_finite("observed", result.observed);
  }
  return result;
}

State merge_moment_states(const State& first, const State& second) {
  Moments moments = Moments::from_state(first);
  Moments other = Moments::from_state(second);
  if (moments.form == Scatter::pooled && other.form == Scatter::full) other = other.reduced(Scatter::pooled);
  if (moments.form == Scatter::full && other.form == Scatter::pooled)
    moments = moments.reduced(Scatter::pooled);
  moments.merge(other);
  return moments.state();
}

MomentSums::MomentSums(Scatter form, const Matrix& centres)
    : form_(form),
      centres_(&centres),
      stride_(round_up(centres.cols(), kernels::kPadding)),
      second_step_(form == Scatter::pooled ? 0 : second_size(form, 1, centres.cols())),
      weights_(centres.rows()),
      first_(centres.rows() * stride_),
      second_(linalg::zeros({second_size(form, centres.rows(), centres.cols())})) {}

Index MomentSums::bytes(Scatter form, Index groups, Index dims) {
  return (groups * (round_up(dims, kernels::kPadding) + 1) + second_size(form, groups, dims)) *
         Index{sizeof(double)};
}

Index MomentSums::scratch_size(Index dims) {
  return (round_up(dims, kernels::kPadding) + kernels::kWeightedColumns) * kTileRows;
}

void MomentSums::add_tile(Index group, const double* tile, const double* weights, Index rows, double* scratch,
                          const kernels::UpcomingRows& upcoming) {
  const Index dims = centres_->cols();
  const double* centre = centres_->data() + group * dims;
  const auto& kernel = kernels::moments();
  weights_[group] += form_ == Scatter::diagonal
                         ? kernel.add_squares(tile, weights, rows, dims, centre, first(group), second(group))
                         : kernel.add_products(tile, weights, rows, dims, centre, first(group), second(group),
                                               scratch, upcoming);
}

void MomentSums::merge(const MomentSums& other) {
  add_to(weights_.data(), other.weights_.data(), length(weights_));
  add_to(first_.data(), other.first_.data(), length(first_));
  add_to(second_.data(), other.second_.data(), second_.size());
}

Moments MomentSums::moments() const {
  const Index groups = centres_->rows();
  const Index dims = centres_->cols();
  Moments result{form_, weights_, Matrix(groups, dims), linalg::zeros(scatter_shape(form_, groups, dims))};
  for (Index row = 0; row * dims < result.scatter.size(); ++row) {
    linalg::check_interrupt_at(row);
    const Index filled = form_ == Scatter::diagonal ? dims : row % dims + 1;
    std::copy_n(second_.data() + row * stride_, filled, result.scatter.data() + row * dims);
  }
  for (Index at = 0; form_ != Scatter::diagonal && at < result.scatter.size(); at += dims * dims) {
    linalg::mirror_lower(result.scatter.data() + at, dims);
  }
  Vector offset(dims);
  const bool at_once = form_ == Scatter::pooled && groups > kFewGroups;
  Matrix roots(at_once ? groups : 0, dims);
  for (Index k = 0; k < groups; ++k) {
    if (weights_[k] == 0) continue;
    for (Index j = 0; j < dims; ++j) {
      offset[j] = first_[k * stride_ + j] / weights_[k];
      result.means(k, j) = (*centres_)(k, j) + offset[j];
    }
    if (at_once) {
      linalg::as_array(roots).row(k) = std::sqrt(weights_[k]) * linalg::as_array(offset);
    } else {
      add_outer_product(result, k, -weights_[k], offset);
    }
  }
  if (at_once) {
    const Matrix excess = linalg::multiply(roots, roots, linalg::Transpose::first);
    linalg::as_array(result.scatter) -= linalg::as_array(excess);
  }
  clamp_squares(result);
  return result;
}

}  // namespace patrec
