#include "density/gaussian/whitening.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "density/gaussian/operations.hpp"
#include "density/gaussian/regularise.hpp"
#include "linalg/large.hpp"
#include "linalg/linalg.hpp"
#include "linalg/views.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

using linalg::as_array;
using linalg::Transpose;

constexpr int kMostSweeps = 30;

PrincipalFrame empty_frame(Index dims) {
  return {Vector(dims), linalg::zeros({dims, dims}), linalg::zeros({dims, dims})};
}

double dot_of_rows(const Matrix& matrix, Index a, Index b) {
  return (as_array(matrix).row(a) * as_array(matrix).row(b)).sum();
}

void rotate_rows(Matrix& matrix, Index a, Index b, double cosine, double sine) {
  for (Index j = 0; j < matrix.cols(); ++j) {
    const double first = matrix(a, j);
    matrix(a, j) = cosine * first - sine * matrix(b, j);
    matrix(b, j) = sine * first + cosine * matrix(b, j);
  }
}

// One-sided Jacobi: turns pairs of axes until all are orthogonal, the longer first. Unlike an
// eigensolver, it finds a short axis as accurately as a long one. Returns whether any was turned.
bool straighten_axes(PrincipalFrame& frame) {
  constexpr double kNegligibleCosine = 1e-11;
  Matrix& axes = frame.backward;
  const Matrix products = linalg::multiply(axes, axes, Transpose::second);
  bool has_turned = false;
  for (Index a = 0; a < axes.rows(); ++a) {
    check_interrupt();
    for (Index b = a + 1; b < axes.rows(); ++b) {
      const double negligible = kNegligibleCosine * std::sqrt(products(a, a)) * std::sqrt(products(b, b));
      if (std::abs(products(a, b)) <= negligible && products(b, b) - products(a, a) <= negligible) continue;
      const double gap = dot_of_rows(axes, a, a) - dot_of_rows(axes, b, b);
      const double angle = std::atan2(-2 * dot_of_rows(axes, a, b), gap) / 2;
      rotate_rows(axes, a, b, std::cos(angle), std::sin(angle));
      rotate_rows(frame.forward, a, b, std::cos(angle), std::sin(angle));
      has_turned = true;
    }
  }
  return has_turned;
}

// Sets the variances, and makes each axis's entry of largest size positive.
void measure_axes(PrincipalFrame& frame) {
  for (Index i = 0; i < frame.backward.rows(); ++i) {
    linalg::check_interrupt_at(i);
    frame.variances.push_back(dot_of_rows(frame.backward, i, i));
    const double largest = as_array(frame.backward).row(i).abs().maxCoeff();
    const double* axis = frame.backward.row(i);
    const auto is_largest = [&](double entry) { return std::abs(entry) == largest; };
    if (*std::find_if(axis, axis + frame.backward.cols() - 1, is_largest) > 0) continue;
    for (Matrix* axes : {&frame.forward, &frame.backward}) as_array(*axes).row(i) *= -1;
  }
}

// With L L' the covariance and U the eigenvectors of L' L, the frame is U' L^-1. That whitens
// exactly for any orthogonal U, so it survives columns whose scales differ by more than the
// eigenvalues can resolve.
PrincipalFrame frame_of(Matrix root) {
  const Index dims = root.rows();
  require(linalg::cholesky(root.data(), dims), "the covariance must be positive definite");
  Matrix inverse = linalg::zeros({dims, dims});
  linalg::invert_lower(root.data(), dims, inverse.data());
  const Matrix turn =
      linalg::symmetric_eigen(linalg::multiply(root, root, Transpose::first).data(), dims).vectors;
  PrincipalFrame frame{{}, linalg::multiply(turn, inverse), linalg::multiply(turn, root, Transpose::second)};
  int sweeps = 0;
  while (sweeps < kMostSweeps && straighten_axes(frame)) ++sweeps;
  measure_axes(frame);
  return frame;
}

// Drops each of the backward axes whose shares of the columns' variances add up to at most `least`.
void drop_faint_axes(PrincipalFrame& frame, const Vector& variances, double least) {
  const Matrix& axes = frame.backward;
  const linalg::RowArray scales = (as_array(variances) > 0).select(as_array(variances).rsqrt(), 0);
  Vector kept;
  kept.reserve(axes.size());
  for (Index i = 0; i < axes.rows(); ++i) {
    const double share = (as_array(axes).row(i) * scales).square().sum();
    if (share > least) kept.insert(kept.end(), axes.row(i), axes.row(i + 1));
  }
  const Index count = length(kept) / axes.cols();
  frame.backward = Matrix::from_values({count, axes.cols()}, std::move(kept));
}

// A short axis magnifies what rounding left in it of a long one. Newton's steps towards an inverse of
// the backward axes take that out.
void refine_forward_axes(PrincipalFrame& frame) {
  constexpr int kMostSteps = 3;
  for (int step = 0; step < kMostSteps; ++step) {
    Matrix excess = linalg::multiply(frame.forward, frame.backward, Transpose::second);
    for (Index i = 0; i < excess.rows(); ++i) excess(i, i) -= 1;
    if (std::all_of(excess.begin(), excess.end(), [](double error) { return std::abs(error) < 1e-10; }))
      return;
    const Matrix correction = linalg::multiply(excess, frame.forward);
    for (Index i = 0; i < correction.size(); ++i) frame.forward[i] -= correction[i];
  }
}

}  // namespace

PrincipalFrame principal_frame(const GaussianParameters& gaussian) {
  const Index dims = gaussian.dims();
  PrincipalFrame frame = empty_frame(dims);
  const std::vector<Index> used = other_columns(gaussian.ignored, dims);
  if (used.empty()) return frame;
  const PrincipalFrame part = frame_of(submatrix(gaussian.covariance_matrix(0).data(), dims, used, used));
  for (Index i = 0; i < length(used); ++i) {
    linalg::check_interrupt_at(i);
    frame.variances[i] = part.variances[i];
    for (Index j = 0; j < length(used); ++j) {
      frame.forward(i, used[j]) = part.forward(i, j);
      frame.backward(i, used[j]) = part.backward(i, j);
    }
  }
  return frame;
}

// Any rotation of the centred rows keeps their scatter, so the one that makes them orthogonal gives
// the axes.
PrincipalFrame frame_of_rows(const DataView& x, const FitContext& context,
                             const std::vector<Index>& ignored) {
  Vector variances = context.variance;
  floor_variances(variances.data(), 1, context, ignored);  // refuses those that are out of range
  Matrix root = scatter_root(x, {}, context.mean.data());
  const double unit = 1 / std::sqrt(context.total_weight);
  as_array(root) *= unit;
  for (const Index j : ignored) {
    for (Index r = 0; r < root.rows(); ++r) root(r, j) = 0;
  }
  const Matrix turn =
      linalg::symmetric_eigen(linalg::multiply(root, root, Transpose::second).data(), root.rows()).vectors;
  PrincipalFrame frame{{}, Matrix(root.rows(), 0), linalg::multiply(turn, root)};
  // Until the axes are straight, a faint one may hold part of another, so only rounding noise goes.
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    drop_faint_axes(frame, variances, kCollinearShare);
    if (!straighten_axes(frame)) break;
  }
  drop_faint_axes(frame, variances, kVarianceFloor);
  frame.forward = frame.backward;
  measure_axes(frame);
  for (Index i = 0; i < frame.forward.rows(); ++i) as_array(frame.forward).row(i) /= frame.variances[i];
  refine_forward_axes(frame);
  return frame;
}

PrincipalFrame without_empty_axes(const PrincipalFrame& frame, const Moments& moments) {
  const Index dims = moments.dims();
  const Matrix spread =
      linalg::multiply(frame.forward, moments.estimate(CovarianceType::full).covariance_matrix(0));
  PrincipalFrame kept = empty_frame(dims);
  for (Index i = 0, next = 0; i < dims; ++i) {
    linalg::check_interrupt_at(i);
    if (std::inner_product(spread.row(i), spread.row(i + 1), frame.forward.row(i), 0.0) < 0.5) continue;
    kept.variances[next] = frame.variances[i];
    std::copy_n(frame.forward.row(i), dims, kept.forward.row(next));
    std::copy_n(frame.backward.row(i), dims, kept.backward.row(next++));
  }
  return kept;
}

}  // namespace patrec
