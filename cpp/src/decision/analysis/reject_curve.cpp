#include <algorithm>

#include "decision/decider.hpp"
#include "patrec/analysis.hpp"
#include "runtime/fail.hpp"

namespace patrec::analysis {
namespace {

struct Case {
  double doubt;
  double weight;
  bool is_wrong;
  double cost;
};

/// The cases of positive weight, the surest first.
std::vector<Case> sorted_cases(const Decisions& decisions, Span<const std::int32_t> truth,
                               Span<const double> weights, const Matrix& loss) {
  const Index count = length(decisions.class_number);
  const Matrix& posterior = decisions.posterior;
  require(posterior.rows() == count && !posterior.empty(),
          "the curve needs posteriors, for at least one case");
  require(truth.size() == count, "there are ", truth.size(), " labels for ", count, " cases");
  require(weights.empty() || weights.size() == count, "there are ", weights.size(), " weights for ", count,
          " cases");
  require_finite("sample_weight", weights);
  require_finite("posterior", posterior);
  check_loss(loss, posterior.cols());
  std::vector<Case> cases;
  for (Index r = 0; r < count; ++r) {
    const double weight = weights.empty() ? 1 : weights[r];
    if (weight < 0) fail("sample_weight must be at least 0; entry ", r, " is ", weight);
    if (truth[r] < 0 || truth[r] >= posterior.cols()) fail("case ", r, " has no class number: ", truth[r]);
    const Span<const double> row(posterior.row(r), posterior.cols());
    const Index best = std::max_element(row.begin(), row.end()) - row.begin();
    if (weight == 0) continue;
    const bool is_wrong = decisions.class_number[r] != truth[r];
    cases.push_back({doubt_of(row, best), weight, is_wrong, is_wrong ? 1.0 : 0.0});
    // Under a loss the case is decided anew, and its doubt is its risk.
    for (Index decision = 0; decision < loss.cols(); ++decision) {
      double risk = 0;
      for (Index c = 0; c < row.size(); ++c) risk += row[c] * loss(c, decision);
      if (decision == 0 || risk < cases.back().doubt)
        cases.back() = {risk, weight, decision != truth[r], loss(truth[r], decision)};
    }
  }
  require(!cases.empty(), "sample_weight must be above 0 for at least one case");
  std::sort(cases.begin(), cases.end(), [](const Case& a, const Case& b) { return a.doubt < b.doubt; });
  return cases;
}

}  // namespace

double ErrorRejectCurve::threshold_for(double rate) const {
  require(rate >= 0 && rate <= 1, "a reject rate must be from 0 to 1; got ", rate);
  const Index within = std::upper_bound(reject_rate.begin(), reject_rate.end(), rate) - reject_rate.begin();
  require(within > 0 && within <= length(threshold), "the curve has no point at a reject rate of 0");
  return threshold[within - 1];
}

ErrorRejectCurve error_reject_curve(const Decisions& decisions, Span<const std::int32_t> truth,
                                    Span<const double> weights, const Matrix& loss) {
  const std::vector<Case> cases = sorted_cases(decisions, truth, weights, loss);
  ErrorRejectCurve curve;
  double accepted = 0;
  double wrong = 0;
  double cost = 0;
  for (Index i = 0; i < length(cases); ++i) {
    accepted += cases[i].weight;
    cost += cases[i].weight * cases[i].cost;
    if (cases[i].is_wrong) wrong += cases[i].weight;
    if (i + 1 < length(cases) && !exceeds(cases[i + 1].doubt, cases[i].doubt)) continue;
    curve.threshold.push_back(cases[i].doubt);
    curve.reject_rate.push_back(accepted);
    curve.error_rate.push_back(wrong / accepted);
    curve.cost.push_back(cost / accepted);
  }
  for (double& rate : curve.reject_rate) rate = (accepted - rate) / accepted;
  for (Vector* values : {&curve.threshold, &curve.reject_rate, &curve.error_rate, &curve.cost}) {
    std::reverse(values->begin(), values->end());
  }
  return curve;
}

ErrorRejectCurve error_reject_curve(const Classifier& classifier, const DataView& x,
                                    Span<const std::int32_t> truth, Span<const std::int32_t> groups,
                                    Span<const double> weights, const Matrix& loss) {
  require(truth.size() == x.rows(), "there are ", truth.size(), " labels for ", x.rows(), " rows");
  const Decisions decisions = classifier.decide(x, {}, groups);
  if (groups.empty()) return error_reject_curve(decisions, truth, weights, loss);
  std::vector<std::int32_t> group_truth(decisions.class_number.size(), -1);
  for (Index r = 0; r < x.rows(); ++r) {
    std::int32_t& label = group_truth[groups[r]];
    if (label >= 0 && label != truth[r])
      fail("row ", r, " differs in label from an earlier row of its group");
    label = truth[r];
  }
  return error_reject_curve(decisions, group_truth, weights, loss);
}

}  // namespace patrec::analysis
