#include "neighbors/sketch.hpp"

#include <cmath>
#include <numeric>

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
/// Queries are centred this many at a time, so that their copy stays in the cache.
constexpr Index kQueryBlock = 48;

Matrix spaced_rows(const Panels<double>& points, Index count, Index first) {
  Matrix rows(count, points.cols());
  for (Index r = 0; r < count; ++r) points.copy_row(first + r * points.rows() / count, rows.row(r));
  return rows;
}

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
  return std::transform_reduce(a, a + count, b, 0.0);
}

}  // namespace

std::optional<Sketch> Sketch::of(const Panels<double>& points, const Vector& centre, double scale) {
  const Index n_axes = std::min(points.cols() / kColumnsPerAxis, kMostAxes);
  if (n_axes < kFewestAxes || points.cols() > kMostColumns || points.rows() < kFewestRows) return {};
  Sketch sketch(centre, scale);
  Matrix sample = spaced_rows(points, kSketchSampleRows, 0);
  Matrix trials = spaced_rows(points, kSketchTrialQueries, 2);
  sketch.centre_rows(sample);
  sketch.centre_rows(trials);
  const Matrix axes = principal_axes(sample, n_axes);
  if (!is_orthonormal(axes)) return {};
  sketch.axes_ = Panels<double>(axes);
  if (!sketch.rules_most_out(sample, trials)) return {};

  const Index cols = sketch.cols();
  const double norm_factor = (kernels::filter_margin(points.cols()) - 1) / 2;
  sketch.points_ = {points.rows(), cols + 1, [&](Index begin, Index count, double* out) {
                      Matrix rows(count, points.cols());
                      for (Index r = 0; r < count; ++r) points.copy_row(begin + r, rows.row(r));
                      sketch.centre_rows(rows);
                      Matrix sketches = sketch.sketches_of(rows);
                      for (Index r = 0; r < count; ++r) sketches(r, cols) *= norm_factor;
                      std::copy(sketches.begin(), sketches.end(), out);
                    }};
  return sketch;
}

void Sketch::sketch_queries(const double* queries, Index count, float* out) const {
  for (Index begin = 0; begin < count; begin += kQueryBlock) {
    Matrix rows(std::min(kQueryBlock, count - begin), axes_.cols());
    std::copy_n(queries + begin * rows.cols(), rows.size(), rows.data());
    centre_rows(rows);
    const Matrix sketches = sketches_of(rows);
    for (Index r = 0; r < rows.rows(); ++r) {
      // The filter passes every point for a query this far away, provided that its products are numbers.
      const bool is_far = !(sketches(r, cols()) < 2 * kernels::kLargestFiltered);
      for (Index j = 0; j < cols(); ++j) *out++ = is_far ? 0 : static_cast<float>(sketches(r, j));
    }
  }
}

void Sketch::centre_rows(Matrix& rows) const {
  for (Index r = 0; r < rows.rows(); ++r) {
    std::transform(centre_.begin(), centre_.end(), rows.row(r), rows.row(r),
                   [scale = scale_](double centre, double value) { return (value - centre) * scale; });
  }
}

Matrix Sketch::sketches_of(const Matrix& centred) const {
  const Index d = centred.cols();
  const Index n_axes = axes_.rows();
  Matrix along(centred.rows(), axes_.n_panels() * Panels<double>::kRows);
  kernels::products().dot(
      {centred.data(), centred.rows(), d, axes_.data(), axes_.n_panels(), d, along.data(), along.cols()});
  Matrix sketches(centred.rows(), n_axes + 2);
  for (Index r = 0; r < centred.rows(); ++r) {
    const double norm = product_of(centred.row(r), centred.row(r), d);
    std::copy_n(along.row(r), n_axes, sketches.row(r));
    sketches(r, n_axes) = std::sqrt(std::max(norm - product_of(along.row(r), along.row(r), n_axes), 0.0));
    sketches(r, n_axes + 1) = norm;
  }
  return sketches;
}

bool Sketch::rules_most_out(const Matrix& sample, const Matrix& trials) const {
  const Matrix points = sketches_of(sample);
  const Matrix queries = sketches_of(trials);
  const Matrix products = linalg::multiply(sample, trials, Transpose::second);
  const double margin = kernels::filter_margin(sample.cols());
  Index passed = 0;
  for (Index q = 0; q < queries.rows(); ++q) {
    // A key less the query's squared norm.
    const auto key = [&](Index r, double product) { return points(r, cols()) - 2 * product; };
    double nearest = kInfinity;
    for (Index r = 0; r < points.rows(); ++r) nearest = std::min(nearest, key(r, products(r, q)));
    const double limit = nearest + 2 * margin * queries(q, cols());
    for (Index r = 0; r < points.rows(); ++r)
      passed += key(r, product_of(queries.row(q), points.row(r), cols())) <= limit ? 1 : 0;
  }
  // One row that passes costs the full products of its whole panel.
  return passed * Panels<float>::kRows < queries.rows() * points.rows();
}

}  // namespace patrec
