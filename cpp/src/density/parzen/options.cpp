#include "density/parzen/options.hpp"

#include <cmath>

#include "linalg/linalg.hpp"
#include "model/bounds.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

// In the order of their enumerations.
const std::initializer_list<const char*> kKernelNames = {
    "gaussian", "exponential", "tophat", "epanechnikov", "linear", "cosine", "hypercube"};
const std::initializer_list<const char*> kMetricNames = {"euclidean", "manhattan", "chebyshev", "haversine"};
const std::initializer_list<const char*> kRuleNames = {"scott", "silverman", "cv"};

template <class Enum>
const char* name_of(Enum value, const std::initializer_list<const char*>& names) {
  return names.begin()[static_cast<int>(value)];
}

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

void read_options(const State& state, KernelDensityOptions& options) {
  if (state.has("bandwidth")) options.bandwidth = read_bandwidth(state["bandwidth"]);
  if (state.has("kernel")) options.kernel = static_cast<WindowKernel>(state["kernel"].choice(kKernelNames));
  if (state.has("metric")) options.metric = static_cast<WindowMetric>(state["metric"].choice(kMetricNames));
  state.read("atol", options.atol);
  state.read("rtol", options.rtol);
  state.read("adaptive", options.adaptive);
  state.read("bounds", options.bounds);
}

}  // namespace

State bandwidth_state(const Bandwidth& bandwidth) {
  if (const auto* width = std::get_if<double>(&bandwidth)) return *width;
  if (const auto* widths = std::get_if<Vector>(&bandwidth)) return *widths;
  if (const auto* covariance = std::get_if<Matrix>(&bandwidth)) return *covariance;
  return name_of(std::get<BandwidthRule>(bandwidth), kRuleNames);
}

Bandwidth read_bandwidth(const State& state) {
  if (state.type() == State::Type::text) return static_cast<BandwidthRule>(state.choice(kRuleNames));
  const Shape shape = state.shape();
  if (shape.empty()) return state.real();
  if (shape.size() == 1) return state.vector();
  return state.array(shape);
}

void KernelDensityOptions::validate() const {
  if (const auto* width = std::get_if<double>(&bandwidth)) {
    validate_width(*width);
  } else if (const auto* widths = std::get_if<Vector>(&bandwidth)) {
    for (const double each : *widths) validate_width(each);
  } else if (const auto* covariance = std::get_if<Matrix>(&bandwidth)) {
    validate_covariance(*covariance);
    require(bounds.empty(), "bounds cannot be used with a bandwidth matrix; give a width for each column");
  }
  require(atol >= 0 && std::isfinite(atol), "atol must be finite and not negative; got ", atol);
  require(rtol >= 0 && std::isfinite(rtol), "rtol must be finite and not negative; got ", rtol);
  validate_bounds(bounds);
  if (metric == WindowMetric::haversine) {
    require(std::holds_alternative<double>(bandwidth),
            "with the haversine metric, bandwidth must be one number: an angle in radians");
    require(bounds.empty() && !adaptive && kernel != WindowKernel::hypercube,
            "the haversine metric cannot be used with bounds, adaptive or the hypercube kernel");
  }
}

State KernelDensityOptions::state() const {
  State state;
  state.set("bandwidth", bandwidth_state(bandwidth))
      .set("kernel", name_of(kernel, kKernelNames))
      .set("metric", name_of(metric, kMetricNames))
      .set("atol", atol)
      .set("rtol", rtol)
      .set("adaptive", adaptive)
      .set("bounds", bounds);
  return state;
}

KernelDensityOptions KernelDensityOptions::from_state(const State& state) {
  KernelDensityOptions options;
  read_options(state, options);
  return options;
}

ParzenClassifierOptions ParzenClassifierOptions::from_state(const State& state) {
  ParzenClassifierOptions options;
  read_options(state, options);
  return options;
}

}  // namespace patrec
