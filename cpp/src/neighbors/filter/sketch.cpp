#include "neighbors/filter/sketch.hpp"

#include <cmath>

#include "kernels/filter.hpp"
#include "kernels/linear_svm.hpp"
#include "linalg/linalg.hpp"
#include "runtime/constants.hpp"

namespace patrec {
namespace {

using linalg::Transpose;

constexpr Index kColumnsPerAxis = 10;
constexpr Index kFewestAxes = 16;
constexpr Index kMostAxes = 128;
/// Beyond this the sample alone would be large.
constexpr Index kMostColumns = 16384;
constexpr Index kFewestRows = 4096;
constexpr Index kSketchSampleRows = 1024;
constexpr Index kSketchTrialQueries = 16;
/// Sketches must rule out all but one row in this many.
constexpr Index kRowsPerSurvivor = 16;

/// Nearly orthonormal rows with the same span, less the directions that rounding has swamped.
Matrix orthonormalised(const Matrix& rows) {
  const Matrix gram = linalg::multiply(rows, rows, Transpose::second);
  const auto [values, vectors] = linalg::symmetric_eigen(gram.data(), gram.rows());
  Index kept = 1;
  while (kept < gram.rows() && values[kept] > 1e-12 * values[0]) ++kept;
  Matrix mixing(kept, gram.rows());
  for (Index i = 0; i < kept && values[i] > 0; ++i) {
    for (Index j = 0; j < gram.rows(); ++j) mixing(i, j) = vectors(i, j) / std::sqrt(values[i]);
  }
  return linalg::multiply(mixing, rows);
}

bool is_orthonormal(const Matrix& rows) {
  Matrix gram = linalg::multiply(rows, rows, Transpose::second);
  for (Index i = 0; i < gram.rows(); ++i) gram(i, i) -= 1;
  return std::all_of(gram.begin(), gram.end(), [](double error) { return std::abs(error) < 0x1p-40; });
}

/// One step of subspace iteration, from some of the sample's own rows.
Matrix principal_axes(const Matrix& sample, Index count) {
  Matrix start(count, sample.cols());
  for (Index i = 0; i < count; ++i)
    std::copy_n(sample.row(i * sample.rows() / count), sample.cols(), start.row(i));
  const Matrix loadings = linalg::multiply(sample, start, Transpose::second);
  return orthonormalised(orthonormalised(linalg::multiply(loadings, sample, Transpose::first)));
}

double product_of(const double* a, const double* b, Index count) {
  return kernels::linear_svm().dot(a, b, count);
}

}  // namespace

std::optional<Sketch> Sketch::of(Index rows, RowSource points, const Vector& centre, double scale) {
  const Index cols = length(centre);
  const Index n_axes = std::min(cols / kColumnsPerAxis, kMostAxes);
  if (n_axes < kFewestAxes || cols > kMostColumns || rows < kFewestRows) return {};
  Sketch sketch(centre, scale);
  Matrix sample = spaced_rows(rows, cols, points, kSketchSampleRows);
  Matrix trials = spaced_rows(rows, cols, points, kSketchTrialQueries, 2);
  sketch.centre_rows(sample.data(), sample.rows());
  sketch.centre_rows(trials.data(), trials.rows());
  const auto is_near = [](double value) { return std::abs(value) < 1 / kernels::kLeastRadius; };
  if (!std::all_of(sample.begin(), sample.end(), is_near)) return {};
  const Matrix axes = principal_axes(sample, n_axes);
  if (!is_orthonormal(axes)) return {};
  sketch.axes_ = Panels<double>(axes);
  if (!sketch.rules_most_out(sample, trials)) return {};
  return sketch;
}

Matrix Sketch::sketches_of(double* points, Index count) const {
  centre_rows(points, count);
  return project(points, count);
}

void Sketch::centre_rows(double* points, Index count) const {
  for (Index r = 0; r < count; ++r, points += length(centre_)) {
    std::transform(centre_.begin(), centre_.end(), points, points,
                   [scale = scale_](double centre, double value) { return (value - centre) * scale; });
  }
}

Matrix Sketch::project(const double* centred, Index count) const {
  constexpr double kFar = 1e100;
  const Index d = length(centre_);
  const Index n_axes = axes_.rows();
  Matrix along(count, axes_.n_panels() * Panels<double>::kRows);
  kernels::products().dot({centred, count, d, axes_.data(), axes_.n_panels(), d, along.data(), along.cols()});
  Matrix sketches(count, cols());
  for (Index r = 0; r < count; ++r, centred += d) {
    const double norm = product_of(centred, centred, d);
    // The filter passes a point this far out, provided that its sketch holds numbers.
    sketches(r, n_axes) = kFar;
    if (!(norm < kFar)) continue;
    std::copy_n(along.row(r), n_axes, sketches.row(r));
    sketches(r, n_axes) = std::sqrt(std::max(norm - product_of(along.row(r), along.row(r), n_axes), 0.0));
  }
  return sketches;
}

bool Sketch::rules_most_out(const Matrix& sample, const Matrix& trials) const {
  // Codes blur a distance by about this share of the query's length.
  constexpr double kBlur = 1.0 / 64;
  const Matrix points = project(sample.data(), sample.rows());
  const Matrix queries = project(trials.data(), trials.rows());
  const Matrix products = linalg::multiply(sample, trials, Transpose::second);
  Vector norms(points.rows());
  for (Index r = 0; r < points.rows(); ++r) norms[r] = product_of(points.row(r), points.row(r), cols());
  Index passed = 0;
  for (Index q = 0; q < queries.rows(); ++q) {
    const double own = product_of(queries.row(q), queries.row(q), cols());
    const auto key = [&](Index r, double product) { return std::max(own + norms[r] - 2 * product, 0.0); };
    double nearest = kInfinity;
    for (Index r = 0; r < points.rows(); ++r) nearest = std::min(nearest, key(r, products(r, q)));
    const double reach = std::sqrt(nearest) + kBlur * std::sqrt(own);
    for (Index r = 0; r < points.rows(); ++r)
      passed += key(r, product_of(queries.row(q), points.row(r), cols())) <= reach * reach ? 1 : 0;
  }
  return passed * kRowsPerSurvivor < queries.rows() * points.rows();
}

}  // namespace patrec
