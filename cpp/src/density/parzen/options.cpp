#include "density/parzen/options.hpp"

#include <cmath>

#include "linalg/linalg.hpp"
#include "model/bounds.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

// In the order of the enumeration.
const std::initializer_list<const char*> kRuleNames = {"scott", "silverman", "cv", "auto", "sheather-jones"};

void validate_width(double width) {
  require(width > 0 && std::isfinite(width), "bandwidth must be positive and finite; got ", width);
}

void validate_covariance(Matrix matrix) {
  require(matrix.rank() == 2 && matrix.rows() == matrix.cols() && !matrix.empty(),
          "a bandwidth matrix must be square; got shape ", matrix.shape());
  require_finite("bandwidth", matrix);
  for (Index i = 0; i < matrix.rows(); ++i) {
    for (Index j = 0; j < i; ++j) {
      const double scale = std::sqrt(std::abs(matrix(i, i))) * std::sqrt(std::abs(matrix(j, j)));
      if (std::abs(matrix(i, j) - matrix(j, i)) > 1e-6 * scale) {
        fail("a bandwidth matrix must be symmetric; entries (", i, ", ", j, ") and (", j, ", ", i,
             ") differ");
      }
    }
  }
  require(linalg::cholesky(matrix.data(), matrix.rows()), "a bandwidth matrix must be positive definite");
}

}  // namespace

State bandwidth_state(const Bandwidth& bandwidth) {
  if (const auto* width = std::get_if<double>(&bandwidth)) return *width;
  if (const auto* widths = std::get_if<Vector>(&bandwidth)) return *widths;
  if (const auto* covariance = std::get_if<Matrix>(&bandwidth)) return *covariance;
  return kRuleNames.begin()[static_cast<int>(std::get<BandwidthRule>(bandwidth))];
}

Bandwidth bandwidth_from(const State& state) {
  if (state.type() == State::Type::text) return static_cast<BandwidthRule>(state.choice(kRuleNames));
  const Shape shape = state.shape();
  if (shape.empty()) return state.real();
  if (shape.size() == 1) return state.vector();
  return state.array(shape);
}

void KernelDensityOptions::check_together() const {
  if (const auto* width = std::get_if<double>(&bandwidth)) {
    validate_width(*width);
  } else if (const auto* widths = std::get_if<Vector>(&bandwidth)) {
    for (const double each : *widths) validate_width(each);
  } else if (const auto* covariance = std::get_if<Matrix>(&bandwidth)) {
    validate_covariance(*covariance);
    require(bounds.empty(), "bounds cannot be used with a bandwidth matrix; give a width for each column");
  }
  validate_bounds(bounds);
  if (metric == WindowMetric::haversine) {
    const auto* rule = std::get_if<BandwidthRule>(&bandwidth);
    require(rule != nullptr ? *rule == BandwidthRule::automatic : std::holds_alternative<double>(bandwidth),
            "with the haversine metric, bandwidth must be one number, an angle in radians, or 'auto'");
    require(bounds.empty() && !adaptive && kernel != WindowKernel::hypercube,
            "the haversine metric cannot be used with bounds, adaptive or the hypercube kernel");
  }
}

State KernelDensityOptions::store_bandwidth() const { return bandwidth_state(bandwidth); }
void KernelDensityOptions::read_bandwidth(const State& entry) { bandwidth = bandwidth_from(entry); }

}  // namespace patrec
