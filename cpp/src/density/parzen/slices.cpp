// Marginals and conditionals of a KernelDensity, which are again weighted windows.

#include <algorithm>
#include <cmath>
#include <utility>

#include "density/gaussian/operations.hpp"
#include "density/parzen/sums/window_sums.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

void require_separable(const KernelDensityOptions& options, const Bandwidth& bandwidth, const char* method) {
  const bool is_normal =
      options.kernel == WindowKernel::gaussian && options.metric == WindowMetric::euclidean;
  const bool is_box = options.kernel == WindowKernel::hypercube && !std::holds_alternative<Matrix>(bandwidth);
  require(is_normal || is_box, method,
          " needs the Gaussian kernel under the Euclidean metric, or a hypercube along the columns; no other "
          "window keeps its shape in fewer columns");
}

Bandwidth bandwidth_in(const Bandwidth& bandwidth, const std::vector<Index>& columns) {
  if (const auto* covariance = std::get_if<Matrix>(&bandwidth))
    return submatrix(covariance->data(), covariance->rows(), columns, columns);
  const auto* widths = std::get_if<Vector>(&bandwidth);
  if (widths == nullptr) return bandwidth;
  Vector own(columns.size());
  for (Index j = 0; j < length(columns); ++j) own[j] = (*widths)[columns[j]];
  return own;
}

Matrix bounds_in(const Matrix& bounds, const std::vector<Index>& columns) {
  if (bounds.rows() <= 1) return bounds;
  Matrix own(length(columns), 2);
  for (Index j = 0; j < length(columns); ++j) std::copy_n(bounds.row(columns[j]), 2, own.row(j));
  return own;
}

Matrix rows_in(const Matrix& rows, const std::vector<Index>& columns) {
  return copy_rows(DataView(rows).select_columns(columns), Missing::reject);
}

/// Each row's weight times its window's density at these values of some columns, over the greatest of those.
Vector weights_given(const KernelDensityOptions& options, const WindowSums& sums,
                     const std::vector<Index>& columns, Vector values) {
  const Index cols = length(columns);
  const Matrix given = rows_in(sums.data().rows, columns);
  const Window window(options, bandwidth_in(sums.bandwidth, columns), values);
  const Reflection reflection(bounds_in(options.bounds, columns), cols, window,
                              widest_factor(sums.local_factors));
  require(reflection.contains(values.data()), "values must lie within the bounds");
  const WindowShape& shape = window.shape();
  Vector logs(given.rows(), -kInfinity);
  WorkerScratch<> scratch(cols);
  const auto add_windows = [&] {
    parallel_blocks(
        given.rows(), 1024, 50.0 * static_cast<double>(cols), [&](Index begin, Index count, int worker) {
          for (Index i = begin; i < begin + count; ++i) {
            const double factor = sums.local_factors.empty() ? 1.0 : sums.local_factors[i];
            const double radius = factor * window.radius();
            const double squared = window.squared_distance(values.data(), given.row(i), scratch[worker]);
            if (shape.has_edge() && squared >= radius * radius * (1 + kernels::kEdgeTolerance)) continue;
            const double log_height =
                std::log(sums.data().weights[i]) - static_cast<double>(shape.dimensions()) * std::log(factor);
            logs[i] = log_of_sum(logs[i], log_height + shape.log_scale(squared, radius));
          }
        });
  };
  add_windows();
  reflection.for_each_image(values.data(), [](double /*squared_gap*/) { return false; }, add_windows);
  const double top = *std::max_element(logs.begin(), logs.end());
  require(top > -kInfinity, "no window reaches these values, so nothing follows from them");
  for (double& value : logs) value = std::exp(value - top);
  return logs;
}

}  // namespace

KernelDensity KernelDensity::marginal(const std::vector<Index>& columns) const {
  require_separable(options_, bandwidth(), "marginal");
  other_columns(columns, n_features());
  require(!columns.empty(), "columns must name at least one column");
  return over_columns(columns, rows_in(rows(), columns), weights(), bandwidth_in(bandwidth(), columns));
}

KernelDensity KernelDensity::condition(const std::vector<Index>& columns, const Vector& values) const {
  require_separable(options_, bandwidth(), "condition");
  const std::vector<Index> rest = other_columns(columns, n_features());
  require(values.size() == columns.size(), "there are ", values.size(), " values for ", columns.size(),
          " columns");
  require_finite("values", values);
  require(!rest.empty(), "columns must leave at least one column out");
  if (columns.empty()) return *this;
  const Vector given = weights_given(options_, sums(), columns, values);
  const auto* covariance = std::get_if<Matrix>(&bandwidth());
  if (covariance == nullptr)
    return over_columns(rest, rows_in(rows(), rest), given, bandwidth_in(bandwidth(), rest));
  // A slanted window's centre moves with the values, and it narrows.
  const GaussianParameters windows =
      conditional_of({CovarianceType::tied, rows(), *covariance, ignored_columns()}, columns, values);
  return over_columns(rest, windows.means, given, windows.covariance_matrix(0));
}

KernelDensity KernelDensity::over_columns(const std::vector<Index>& columns, const Matrix& centres,
                                          const Vector& row_weights, Bandwidth part_bandwidth) const {
  Options options = options_;
  options.bounds = bounds_in(options_.bounds, columns);
  if (!std::holds_alternative<BandwidthRule>(options.bandwidth)) {
    options.bandwidth = part_bandwidth;
  } else if (const auto* square = std::get_if<Matrix>(&part_bandwidth);
             square != nullptr && square->size() == 1) {
    part_bandwidth = Vector{std::sqrt((*square)[0])};
  }
  // The local factors go along as a last column, so that rows merge only if their windows are equal.
  const Index cols = length(columns);
  const Index width = cols + (options.adaptive ? 1 : 0);
  Matrix table(centres.rows(), width);
  for (Index i = 0; i < table.rows(); ++i) {
    std::copy_n(centres.row(i), cols, table.row(i));
    if (options.adaptive) table(i, cols) = local_factors()[i];
  }
  DistinctRows data = DistinctRows::of(DataView(table).with_weights(row_weights).without_weightless_rows());
  Vector factors;
  if (options.adaptive) {
    factors = rows_in(data.rows, {cols}).values();
    data.rows = rows_in(data.rows, other_columns({cols}, width));
  }

  KernelDensity part(options);
  std::vector<std::string> names;
  for (Index j = 0; j < cols && !schema().columns.empty(); ++j) names.push_back(schema().columns[columns[j]]);
  part.set_columns(std::move(names));
  part.begin_fit(cols);
  part.set_context(context().select_columns(columns));
  part.sums_ = std::make_shared<const WindowSums>(options, std::make_shared<const KeptRows>(std::move(data)),
                                                  std::move(part_bandwidth), std::move(factors));
  return part;
}

}  // namespace patrec
