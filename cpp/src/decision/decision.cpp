#include "patrec/decision.hpp"

#include <cmath>

#include "decision/decider.hpp"
#include "model/pack.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

void take_logarithms(const DataView& posterior, const ScoreBlock& out) {
  pack_tile(posterior, nullptr, out.values, Missing::allow);
  for (Index r = 0; r < posterior.rows(); ++r) {
    double total = 0;
    bool has_negative = false;
    for (Index c = 0; c < posterior.cols(); ++c) {
      double& value = out.values[c * out.stride + r];
      total += value;
      has_negative = has_negative || value < 0;
      value = std::log(value);
    }
    // Wide enough for posteriors that were printed with two decimals.
    if (has_negative || !(std::abs(total - 1) <= 0.021)) {
      fail("row ", posterior.source_row(r), " of posterior must be non-negative and sum to 1; its sum is ",
           total);
    }
  }
}

}  // namespace

State DecisionRule::store_actions() const {
  return actions.empty() ? State() : Schema{actions, {}, {}}.state()["labels"];
}

void DecisionRule::read_actions(const State& entry) {
  if (entry.items().empty()) entry.reject("at least one action");
  actions = Schema::from_state(State().set("labels", entry)).labels;
}

Decisions decide(const DataView& posterior, const DecisionRule& rule, const Vector& fitted_priors,
                 Span<const std::int32_t> groups) {
  const Index classes = posterior.cols();
  require(classes > 0, "posterior must have a column for each class");
  require(!fitted_priors.empty() || rule.priors.empty(),
          "priors needs fitted_priors, the priors under which the posteriors were computed");
  require(!fitted_priors.empty() || groups.empty(),
          "groups needs fitted_priors, so that a group counts the prior once and not once a row");
  const Vector fitted = fitted_priors.empty() ? normalised(Vector(classes, 1))
                                              : checked_priors("fitted_priors", fitted_priors, classes);
  DecisionRule complete = rule;
  complete.priors = rule.priors.empty() ? fitted : checked_priors("priors", rule.priors, classes);
  const Decider decider({ScoreKind::log_posterior, fitted}, std::move(complete));
  const auto score = [](const DataView& rows, const ScoreBlock& out, double*) { take_logarithms(rows, out); };
  return decide_from_scores({{kTileRows, 0, 50 * static_cast<double>(classes)}, classes, score}, decider,
                            posterior, groups);
}

}  // namespace patrec
