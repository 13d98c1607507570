#include "density/parzen/window.hpp"

#include <algorithm>
#include <numeric>

#include "linalg/linalg.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

Index dimensions_of(const Bandwidth& bandwidth, Index cols) {
  const auto* widths = std::get_if<Vector>(&bandwidth);
  return widths != nullptr ? count_positive(*widths) : cols;
}

}  // namespace

Index count_positive(const Vector& widths) {
  return std::count_if(widths.begin(), widths.end(), [](double width) { return width > 0; });
}

Window::Window(const KernelDensityOptions& options, const Bandwidth& bandwidth, const DistinctRows& data)
    : shape_(options.kernel, options.metric, dimensions_of(bandwidth, data.rows.cols())),
      radius_(shape_.unit_radius()),
      centre_(data.medians()),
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
  const Index cols = length(scales_);
  for (Index j = 0; j < cols; ++j) row[j] = transform(j, row[j]);
  // From the last entry back, a triangular product can overwrite its argument.
  for (Index j = inverse_factor_.rows() - 1; j >= 0; --j) {
    row[j] = std::inner_product(row, row + j + 1, &inverse_factor_(j, 0), 0.0);
  }
}

void Window::displace(double* row, double factor, Random& random, double* scratch) const {
  if (is_on_sphere()) {
    sphere::displace(row, shape_, radius_, random);
    return;
  }
  shape_.draw(random, scratch);
  const double stretch = factor * radius_;
  const double* next = scratch;
  for (Index j = 0; j < length(scales_); ++j) {
    if (!factor_.empty()) {
      row[j] += stretch * std::inner_product(scratch, scratch + j + 1, &factor_(j, 0), 0.0);
    } else if (!ignores(j)) {
      row[j] += stretch * *next++ / scales_[j];
    }
  }
}

}  // namespace patrec
