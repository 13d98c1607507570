#include <Eigen/Core>
#include <Eigen/Householder>
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "kernels/rotations.hpp"
#include "linalg/large.hpp"
#include "linalg/linalg.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

// Householder reduction, then implicit QR. Eigen's own eigensolver takes the same steps several times slower,
// for all the vectors or none, and for minutes on thousands of columns with no way to stop it.
namespace patrec::linalg {
namespace {

using kernels::kSlabColumns;
using kernels::Rotation;

constexpr Index kSweepsAtOnce = 16;
constexpr Index kBandRows = 64;
// Rotations would fill true zeros with subnormal numbers, on which arithmetic is a hundred times slower.
constexpr double kNearlyZero = 1e-100;

// A sweep turns rows `first` and the next, then that and the next, and so on.
struct Sweep {
  Index first;
  std::vector<Rotation> rotations;
};

// A tridiagonal matrix, and the steps that led to it from a symmetric one.
struct Tridiagonal {
  Vector diagonal;
  Vector beside;
  Eigen::MatrixXd normals;  ///< that of reflection i lies below the diagonal of column i
  Vector strengths;
  std::vector<Sweep> sweeps;

  // A band of rows stays in the first-level cache while these sweeps pass, each a row behind the one before.
  void undo_sweeps(Index begin, Index end, double* slab) const {
    for (Index top = length(beside); top + end - begin > 0; top -= kBandRows) {
      for (Index i = end - 1, lag = 0; i >= begin; --i, ++lag) {
        const auto& [first, rotations] = sweeps[i];
        const Index from = std::max(top - kBandRows + lag, first);
        const Index to = std::min(top + lag, first + length(rotations));
        if (from < to)
          kernels::rotations().rotate_back(slab + from * kSlabColumns, &rotations[from - first], to - from);
      }
    }
  }

  // Undoes every step on a slab, which turns unit vectors into eigenvectors.
  void turn_back(double* slab) const {
    for (Index end = length(sweeps); end > 0; end -= kSweepsAtOnce) {
      check_interrupt_before(kSweepsAtOnce * kSlabColumns * length(beside));
      undo_sweeps(std::max<Index>(end - kSweepsAtOnce, 0), end, slab);
    }
    for (Index i = length(strengths) - 1; i >= 0; --i) {
      check_interrupt_at(i);
      kernels::rotations().reflect(slab + (i + 1) * kSlabColumns, &normals(i + 1, i), length(strengths) - i,
                                   strengths[i]);
    }
  }
};

// Householder reflections, each kept in the column that it clears. What one does to the rest of the
// matrix, by its normal and its image, waits for the pass that the next one needs.
Tridiagonal tridiagonalise(Eigen::MatrixXd lower) {
  const Index n = lower.rows();
  Tridiagonal form{Vector(n), Vector(n - 1), {}, Vector(n - 1), {}};
  Vector& strengths = form.strengths;
  Eigen::VectorXd normal = Eigen::VectorXd::Zero(n);
  Eigen::VectorXd image = normal;
  Eigen::VectorXd product(n);
  for (Index i = 0, rest = n - 1;; ++i, --rest) {
    check_interrupt_before(rest * rest);
    lower.col(i).tail(rest + 1) -= image[i] * normal.tail(rest + 1) + normal[i] * image.tail(rest + 1);
    form.diagonal[i] = lower(i, i);
    if (rest == 0) break;
    auto next = lower.col(i).tail(rest);
    next.makeHouseholderInPlace(strengths[i], form.beside[i]);
    next[0] = 1;
    product.setZero();
    for (Index j = i + 1; j < n; ++j) {
      kernels::rotations().reduce_column(&lower(j, j), n - j, &normal[j], &image[j], &lower(j, i),
                                         &product[j]);
    }
    normal.tail(rest) = next;
    image.tail(rest) =
        strengths[i] * (product.tail(rest) - strengths[i] / 2 * product.tail(rest).dot(next) * next);
  }
  form.normals = std::move(lower);
  return form;
}

// One implicit QR step with Wilkinson's shift: chases a bulge from row `first` to row `last`.
void chase_bulge(Tridiagonal& form, Index first, Index last) {
  Vector& diagonal = form.diagonal;
  Vector& beside = form.beside;
  const double gap = (diagonal[last - 1] - diagonal[last]) / (2 * beside[last - 1]);
  const double shift = diagonal[last] - beside[last - 1] / (gap + std::copysign(std::hypot(gap, 1.0), gap));
  double kept = diagonal[first] - shift;
  double bulge = beside[first];
  std::vector<Rotation> rotations;
  rotations.reserve(last - first);
  for (Index k = first; k < last && bulge != 0; ++k) {
    const double square = kept * kept + bulge * bulge;
    const double radius = square > 1e-290 ? std::sqrt(square) : std::hypot(kept, bulge);
    const double cosine = kept / radius;
    const double sine = bulge / radius;
    if (k > first) beside[k - 1] = radius;
    const double mixed = sine * (diagonal[k + 1] - diagonal[k]) + 2 * cosine * beside[k];
    diagonal[k] += sine * mixed;
    diagonal[k + 1] -= sine * mixed;
    kept = beside[k] = cosine * mixed - beside[k];
    if (k + 1 < last) {
      bulge = sine * beside[k + 1];
      beside[k + 1] *= cosine;
    }
    rotations.push_back({cosine, sine});
  }
  form.sweeps.push_back({first, std::move(rotations)});
}

// For a matrix whose largest entry is about 1.
void diagonalise(Tridiagonal& form) {
  const auto splits_after = [&](Index i) {
    const double neighbours = std::abs(form.diagonal[i]) + std::abs(form.diagonal[i + 1]);
    return std::abs(form.beside[i]) <= kEpsilon * (neighbours + kEpsilon);
  };
  const Index n = length(form.diagonal);
  Index steps_left = 30 * n;
  for (Index last = n - 1; last > 0; --last) {
    while (!splits_after(last - 1)) {
      require(steps_left-- > 0, "a matrix has no eigensystem; are its entries finite?");
      Index first = last - 1;
      while (first > 0 && !splits_after(first - 1)) --first;
      if (first > 0) form.beside[first - 1] = 0;
      check_interrupt_at(steps_left);
      chase_bulge(form, first, last);
    }
  }
}

}  // namespace

Eigensystem symmetric_eigen(const double* matrix, Index n, Index vectors) {
  Eigensystem system{Vector(n), zeros({vectors, n})};
  if (n == 0) return system;
  double scale = std::numeric_limits<double>::min();
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j) scale = std::max(scale, std::abs(matrix[i * n + j]));
  }
  Eigen::MatrixXd lower(n, n);
  for (Index j = 0; j < n; ++j) {
    check_interrupt_at(j);
    for (Index i = j; i < n; ++i) lower(i, j) = matrix[i * n + j] / scale;
  }
  Tridiagonal form = tridiagonalise(std::move(lower));
  diagonalise(form);
  std::vector<Index> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) {
    return form.diagonal[a] != form.diagonal[b] ? form.diagonal[a] > form.diagonal[b] : a > b;
  });
  for (Index i = 0; i < n; ++i) system.values[i] = scale * form.diagonal[order[i]];
  WorkerScratch<> slabs(n * kSlabColumns);
  parallel_blocks(vectors, kSlabColumns, static_cast<double>(4 * n * n),
                  [&](Index begin, Index count, int worker) {
                    double* slab = slabs[worker];
                    std::fill_n(slab, n * kSlabColumns, kNearlyZero);
                    for (Index i = 0; i < count; ++i) slab[order[begin + i] * kSlabColumns + i] = 1;
                    form.turn_back(slab);
                    for (Index i = 0; i < count; ++i) {
                      double* vector = system.vectors.row(begin + i);
                      for (Index j = 0; j < n; ++j) {
                        const double entry = slab[j * kSlabColumns + i];
                        vector[j] = std::abs(entry) > kNearlyZero / kEpsilon ? entry : 0;
                      }
                      const double largest = *std::max_element(
                          vector, vector + n, [](double a, double b) { return std::abs(a) < std::abs(b); });
                      for (Index j = 0; largest < 0 && j < n; ++j) vector[j] = -vector[j];
                    }
                  });
  return system;
}

std::string eigen_version() {
  return concat(EIGEN_WORLD_VERSION, ".", EIGEN_MAJOR_VERSION, ".", EIGEN_MINOR_VERSION);
}

}  // namespace patrec::linalg
