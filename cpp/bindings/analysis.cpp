#include "patrec/analysis.hpp"

#include "common.hpp"

namespace patrec::bindings {
namespace {

auto as_tuple(const analysis::RiskEstimate& risk) {
  return std::make_tuple(risk.value, risk.standard_error, static_cast<int>(risk.method));
}

auto as_tuple(analysis::ErrorRejectCurve curve) {
  return std::make_tuple(std::move(curve.threshold), std::move(curve.reject_rate),
                         std::move(curve.error_rate), std::move(curve.cost));
}

/// The entry `name` of a dict of arguments, or else the default of its type.
template <class T>
T argument(const State& arguments, const char* name) {
  T value{};
  arguments.read(name, value);
  return value;
}

void bind_risks(py::module_& module) {
  module.def(
      "bayes_error",
      [](const Classifier& classifier, const State& options) {
        return as_tuple(analysis::bayes_error(classifier, analysis::RiskOptions::from_state(options)));
      },
      WithoutGil());
  module.def(
      "bayes_risk",
      [](const Classifier& classifier, const State& options) {
        return as_tuple(analysis::bayes_risk(classifier, argument<Matrix>(options, "loss"),
                                             analysis::RiskOptions::from_state(options)));
      },
      WithoutGil());
  module.def(
      "chernoff_bound",
      [](const Classifier& classifier, const State& terms) {
        return analysis::chernoff_bound(classifier, argument<std::optional<double>>(terms, "s"),
                                        argument<Vector>(terms, "priors"));
      },
      WithoutGil());
  module.def("nearest_neighbor_bounds", [](const State& terms) {
    const analysis::ErrorBounds bounds = analysis::nearest_neighbor_bounds(
        terms["bayes_error"].real(), terms["n_classes"].integer(), terms["k"].integer());
    return std::make_tuple(bounds.lower, bounds.upper);
  });
}

void bind_boundaries(py::module_& module) {
  module.def(
      "decision_surface",
      [](const Classifier& classifier, Index i, Index j, const State& terms) {
        analysis::DecisionSurface surface =
            analysis::decision_surface(classifier, i, j, argument<Vector>(terms, "priors"));
        return std::make_tuple(std::move(surface.quadratic), std::move(surface.linear), surface.constant);
      },
      WithoutGil());
  module.def("likelihood_ratio_threshold", [](const State& terms) {
    return analysis::likelihood_ratio_threshold(argument<Vector>(terms, "priors"),
                                                argument<Matrix>(terms, "loss"));
  });
  module.def(
      "error_reject_curve",
      [](const Classifier& classifier, const DataView& x, Span<const std::int32_t> truth,
         Span<const std::int32_t> groups, Span<const double> weights, const State& terms) {
        return as_tuple(analysis::error_reject_curve(classifier, x, truth, groups, weights,
                                                     argument<Matrix>(terms, "loss")));
      },
      WithoutGil());
  module.def(
      "curve_of_decisions",
      [](const State& terms, Span<const std::int32_t> label, Span<const std::int32_t> truth,
         Span<const double> weights) {
        Decisions decisions;
        decisions.posterior = argument<Matrix>(terms, "posterior");
        decisions.class_number.assign(label.begin(), label.end());
        return as_tuple(
            analysis::error_reject_curve(decisions, truth, weights, argument<Matrix>(terms, "loss")));
      },
      WithoutGil());
  module.def("threshold_for", [](Vector threshold, Vector reject_rate, double rate) {
    return analysis::ErrorRejectCurve{std::move(threshold), std::move(reject_rate), {}}.threshold_for(rate);
  });
}

}  // namespace

void bind_analysis(py::module_& module) {
  py::module_ family = module.def_submodule("analysis");
  bind_risks(family);
  bind_boundaries(family);
}

}  // namespace patrec::bindings
