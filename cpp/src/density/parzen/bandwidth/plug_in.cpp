#include "density/parzen/bandwidth/plug_in.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "density/parzen/bandwidth/curvature.hpp"
#include "density/parzen/bandwidth/spread.hpp"
#include "linalg/linalg.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

/// Fewer rows say too little about the slant of two columns.
constexpr Index kFewestForSlant = 16;
/// The least share of a column's variance that the other leaves, so that collinear columns have a window.
constexpr double kLeastUnexplained = 1e-8;
/// In two columns the pilot that cancels the leading bias leaves windows too narrow at usual sizes.
constexpr double kPlanePilotWidening = 1.2;

/// An atom, such as the zero of an amount or an age rounded to ten, says nothing about the density around it.
/// It has a hundredth of all weight and four times that of the rows beside it, whose weight it gets here. One
/// that lies between two steps, such as an imputed mean, gets next to none.
std::optional<DistinctRows> without_atoms(const DistinctRows& data, double step) {
  std::optional<DistinctRows> level;
  const double least = data.total_weight() / 100;
  for (Index i = 0; i < data.size(); ++i) {
    if (data.weights[i] < least) continue;
    const bool is_first = i == 0;
    const bool is_last = i + 1 == data.size();
    const double beside = std::max(is_first ? 0 : data.weights[i - 1], is_last ? 0 : data.weights[i + 1]);
    const bool is_off_step = data.rows.cols() == 1 && !is_first && !is_last &&
                             std::abs(data.rows[i + 1] - data.rows[i - 1] - step) < 0.01 * step;
    if (data.weights[i] <= 4 * beside && !is_off_step) continue;
    if (!level) level = data;
    level->weights[i] = is_off_step ? beside / 100 : beside;
  }
  return level;
}

/// The observations that the weights stand for, but at most four times as many as would give ties this heavy,
/// and no more than if the lightest row were one. Ties that are as heavy as those one step away are due to
/// rounding, and do not count. Without these limits, large weights would pass for spikes in the density.
double independent_size(const DistinctRows& data, double last_step) {
  constexpr Index kMostStrays = 8;
  const Index last = data.rows.cols() - 1;
  const double total = data.total_weight();
  double ties = 0;
  double lightest = total;
  for (Index i = 0; i < data.size(); ++i) {
    double before = 0;
    for (Index k = i - 1; last_step > 0 && k >= std::max<Index>(i - kMostStrays, 0); --k) {
      if (last > 0 && data.rows(i, 0) != data.rows(k, 0)) break;
      if (data.rows(i, last) - data.rows(k, last) > 1.5 * last_step) break;
      before = std::max(before, data.weights[k]);
    }
    ties += data.weights[i] / total * ((data.weights[i] - before) / total);
    lightest = std::min(lightest, data.weights[i]);
  }
  return std::min(
      {data.effective_size(), 4 / std::max(ties, 0.0), last_step > 0 ? kInfinity : total / lightest});
}

/// The rows less their medians, times the inverse of a lower triangular root, which keeps their order.
DistinctRows sphered(const DistinctRows& data, const Matrix& root) {
  DistinctRows result = data;
  const Vector centre = data.medians();
  parallel_blocks(data.size(), 4096, 20, [&](Index begin, Index count, int) {
    for (Index i = begin; i < begin + count; ++i) {
      double* row = &result.rows(i, 0);
      row[0] = (row[0] - centre[0]) / root[0];
      if (centre.size() == 2) row[1] = (row[1] - centre[1] - root(1, 0) * row[0]) / root(1, 1);
    }
  });
  return result;
}

/// For rows whose scale is 1. No pilot is narrower than the step, at which the density only seems to ripple.
double sheather_jones(const DistinctRows& data, double n, double step) {
  const auto curvature = [&](double pilot, int order) {
    return curvatures(data, std::max(pilot, step), order)[0];
  };
  const double ratio =
      curvature(1.24 * std::pow(n, -1.0 / 7), 4) / -curvature(1.23 * std::pow(n, -1.0 / 9), 6);
  const double pilot_factor = 1.357 * std::pow(ratio, 1.0 / 7);
  const auto implied = [&](double log_width) {
    return -0.2 *
           std::log(2 * std::sqrt(kPi) * n * curvature(pilot_factor * std::exp(5.0 / 7 * log_width), 4));
  };
  // The secant method, from the widest that any density could want. The slope is from 0 to 5/7.
  double log_width = std::log(1.144) - 0.2 * std::log(n);
  double next = implied(log_width);
  double slope = 0;
  for (int turn = 0; turn < 20 && std::isfinite(next) && std::abs(next - log_width) > 1e-3; ++turn) {
    const double change = (next - log_width) / (1 - slope);
    log_width += change;
    const double earlier = std::exchange(next, implied(log_width));
    slope = std::clamp((next - earlier) / change, 0.0, 5.0 / 7);
  }
  return std::exp(std::isfinite(next) ? next : log_width);
}

/// The entries (a, b, c) of the symmetric matrix, of determinant 1, at which a quadratic form is least. They
/// are an eigenvector of the determinant, ac - b^2, with respect to the form.
Vector least_of_unit_determinant(Matrix form) {
  if (!linalg::cholesky(form.data(), 3)) return {1, 0, 1};
  Matrix inverse(3, 3);
  linalg::invert_lower(form.data(), 3, inverse.data());
  const Matrix determinant =
      linalg::multiply(linalg::multiply(inverse, Matrix{{0, 0, 0.5}, {0, -1, 0}, {0.5, 0, 0}}), inverse,
                       linalg::Transpose::second);
  const Matrix shapes = linalg::multiply(linalg::symmetric_eigen(determinant.data(), 3).vectors, inverse);
  const double size = std::copysign(std::sqrt(shapes[0] * shapes[2] - shapes[1] * shapes[1]), shapes[0]);
  return {shapes[0] / size, shapes[1] / size, shapes[2] / size};
}

/// For sphered rows of two columns.
Matrix plane_plug_in(const DistinctRows& data, double n, bool is_diagonal) {
  const Vector sixth = curvatures(data, std::pow(8 / n, 0.1), 6);
  const double laplacian_cubed = -(sixth[0] + 3 * sixth[2] + 3 * sixth[4] + sixth[6]);
  const double normal_reference = std::cbrt(1 / n);
  if (!(laplacian_cubed > 0)) return {{normal_reference, 0}, {0, normal_reference}};
  Vector p = curvatures(data, kPlanePilotWidening * std::pow(8 / (kPi * n * laplacian_cubed), 0.125), 4);
  if (is_diagonal) p[1] = p[3] = 0;
  // The integrated squared bias is a quarter of this form in the window's entries.
  const Matrix form{{p[0], 2 * p[1], p[2]}, {2 * p[1], 4 * p[2], 2 * p[3]}, {p[2], 2 * p[3], p[4]}};
  const Vector shape = least_of_unit_determinant(form);
  double bias = 0;
  for (Index i = 0; i < form.size(); ++i) bias += shape[i / 3] * form[i] * shape[i % 3];
  const double size = std::cbrt(1 / (2 * kPi * n * bias));
  const double slant = is_diagonal ? 0 : size * shape[1];
  return {{size * shape[0], slant}, {slant, size * shape[2]}};
}

void keep_from_collinear(Matrix& covariance) {
  const double limit =
      std::sqrt(1 - kLeastUnexplained) * std::sqrt(covariance(0, 0)) * std::sqrt(covariance(1, 1));
  covariance(0, 1) = covariance(1, 0) = std::clamp(covariance(1, 0), -limit, limit);
}

}  // namespace

Matrix plug_in_covariance(const DistinctRows& rows, const Vector& steps, bool is_diagonal) {
  const std::optional<DistinctRows> level = without_atoms(rows, steps.back());
  const DistinctRows& data = level ? *level : rows;
  const Index cols = data.rows.cols();
  const double n = independent_size(data, steps.back());
  const Spread spread({&data, 1});
  Matrix root = cols == 1 ? Matrix{{std::pow(spread.scale(0), 2)}} : spread.covariance();
  // The sample may have missed all the rows that differ.
  for (Index j = 0; j < cols; ++j) {
    if (!std::isnormal(root(j, j))) root(j, j) = data.variances()[j];
  }
  if (cols == 1) {
    root[0] = std::sqrt(root[0]);
    return {{std::pow(root[0] * sheather_jones(sphered(data, root), n, steps[0] / root[0]), 2)}};
  }
  is_diagonal = is_diagonal || data.size() < kFewestForSlant;
  if (is_diagonal) root(0, 1) = root(1, 0) = 0;
  keep_from_collinear(root);
  linalg::cholesky(root.data(), 2);
  Matrix covariance =
      linalg::multiply(linalg::multiply(root, plane_plug_in(sphered(data, root), n, is_diagonal)), root,
                       linalg::Transpose::second);
  keep_from_collinear(covariance);
  return covariance;
}

}  // namespace patrec
