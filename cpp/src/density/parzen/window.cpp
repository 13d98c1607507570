#include "density/parzen/window.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/linalg.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

Index dimensions_of(const Bandwidth& bandwidth, Index cols) {
  return std::holds_alternative<double>(bandwidth) ? cols : count_positive(column_widths(bandwidth));
}

}  // namespace

Index count_positive(const Vector& widths) {
  return std::count_if(widths.begin(), widths.end(), [](double width) { return width > 0; });
}

Vector column_widths(const Bandwidth& bandwidth) {
  const auto* covariance = std::get_if<Matrix>(&bandwidth);
  if (covariance == nullptr) return std::get<Vector>(bandwidth);
  Vector widths(covariance->rank() == 2 ? std::min(covariance->rows(), covariance->cols()) : 0);
  for (Index j = 0; j < length(widths); ++j) widths[j] = std::sqrt((*covariance)(j, j));
  return widths;
}

double widest_factor(const Vector& local_factors) {
  return local_factors.empty() ? 1.0 : *std::max_element(local_factors.begin(), local_factors.end());
}

double log_of_sum(double a, double b) {
  const double top = std::max(a, b);
  return top == -kInfinity ? top : top + std::log1p(std::exp(std::min(a, b) - top));
}

Window::Window(const KernelDensityOptions& options, const Bandwidth& bandwidth, Vector centre)
    : shape_(options.kernel, options.metric, dimensions_of(bandwidth, length(centre))),
      radius_(shape_.unit_radius()),
      transform_rounds_(!std::holds_alternative<double>(bandwidth)),
      centre_(std::move(centre)),
      scales_(centre_.size(), 1.0) {
  if (is_on_sphere()) {
    use_angle(std::get<double>(bandwidth));
    return;
  }
  double log_determinant = 0;
  if (const auto* width = std::get_if<double>(&bandwidth)) {
    log_determinant = use_width(*width);
  } else if (const auto* widths = std::get_if<Vector>(&bandwidth)) {
    log_determinant = use_widths(*widths);
  } else {
    log_determinant = use_covariance(std::get<Matrix>(bandwidth));
  }
  log_volume_ = shape_.log_integral() + log_determinant +
                static_cast<double>(shape_.dimensions()) * std::log(shape_.unit_radius());
}

void Window::use_angle(double angle) {
  require(scales_.size() == 2, "the haversine metric needs two columns, latitude and longitude, but X has ",
          scales_.size());
  require(angle >= 1e-12 && angle <= 1e12,
          "with the haversine metric, bandwidth must be from 1e-12 to 1e12 radians; got ", angle);
  radius_ = angle;
  log_volume_ = sphere::log_integral(shape_, angle);
}

// Each of these three returns the log of the factor by which the bandwidth stretches volumes.

double Window::use_width(double width) {
  require(std::isnormal(width) && width > 0, "bandwidth must be positive and finite; got ", width);
  // Scaling by a power of two, without a centre, leaves the differences between rows exact.
  const double scale = std::ldexp(1.0, -std::ilogb(width));
  std::fill(centre_.begin(), centre_.end(), 0.0);
  std::fill(scales_.begin(), scales_.end(), scale);
  radius_ *= width * scale;
  return static_cast<double>(length(scales_)) * std::log(width);
}

double Window::use_widths(const Vector& widths) {
  require(widths.size() == scales_.size(), "bandwidth has ", widths.size(), " widths but X has ",
          scales_.size(), " columns; give one number, or one for each column");
  double log_determinant = 0;
  for (Index j = 0; j < length(widths); ++j) {
    scales_[j] = 0;
    if (widths[j] == 0) continue;
    require(std::isnormal(widths[j]) && widths[j] > 0, "the bandwidth of column ", j,
            " must be positive and finite, but is ", widths[j], "; rescale the column");
    scales_[j] = 1 / widths[j];
    log_determinant += std::log(widths[j]);
  }
  return log_determinant;
}

double Window::use_covariance(const Matrix& covariance) {
  const Index cols = length(scales_);
  require(covariance.shape() == Shape{cols, cols}, "bandwidth has shape ", covariance.shape(), " but X has ",
          cols, " columns; a matrix needs a row and a column for each");
  require_finite("bandwidth", covariance);
  factor_ = covariance;
  for (Index j = 0; j < cols; ++j) {
    if (!std::all_of(covariance.row(j), covariance.row(j + 1), [](double entry) { return entry == 0; }))
      continue;
    scales_[j] = 0;
    factor_(j, j) = 1;
  }
  require(linalg::cholesky(factor_.data(), cols), "a bandwidth matrix must be positive definite");
  inverse_factor_ = Matrix(cols, cols);
  linalg::invert_lower(factor_.data(), cols, inverse_factor_.data());
  double log_determinant = 0;
  for (Index j = 0; j < cols; ++j) log_determinant += std::log(factor_(j, j));
  return log_determinant;
}

void Window::transform(double* row) const {
  if (is_on_sphere()) {
    sphere::to_vector(row);
    return;
  }
  for (Index j = 0; j < length(scales_); ++j) row[j] -= centre_[j];
  scale(row);
}

void Window::scale(double* difference) const {
  for (Index j = 0; j < length(scales_); ++j) difference[j] = ignores(j) ? 0.0 : difference[j] * scales_[j];
  // From the last entry back, a triangular product can overwrite its argument.
  for (Index j = inverse_factor_.rows() - 1; j >= 0; --j) {
    difference[j] = std::inner_product(difference, difference + j + 1, &inverse_factor_(j, 0), 0.0);
  }
}

double Window::squared_distance(const double* first, const double* second, double* scratch) const {
  for (Index j = 0; j < length(scales_); ++j) scratch[j] = first[j] - second[j];
  scale(scratch);
  return shape_.squared_length(length(scales_), [&](Index j) { return scratch[j]; });
}

void Window::displace(double* row, double factor, Random& random, double* scratch) const {
  if (is_on_sphere()) {
    sphere::displace(row, shape_, radius_, random);
    return;
  }
  shape_.draw(random, scratch);
  const double stretch = factor * radius_;
  // From the last back, the draws move to the columns that are not ignored.
  for (Index j = length(scales_) - 1, drawn = shape_.dimensions(); j >= 0; --j)
    scratch[j] = ignores(j) ? 0.0 : scratch[--drawn];
  for (Index j = 0; j < length(scales_); ++j) {
    if (!factor_.empty()) {
      row[j] += stretch * std::inner_product(scratch, scratch + j + 1, &factor_(j, 0), 0.0);
    } else if (!ignores(j)) {
      row[j] += stretch * scratch[j] / scales_[j];
    }
  }
}

}  // namespace patrec
