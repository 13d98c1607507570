#include "patrec/network.hpp"

#include <cfenv>
#include <chrono>
#include <thread>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include "patrec/bayes_classifier.hpp"
#include "patrec/runtime.hpp"
#include "testing.hpp"

using namespace patrec;

namespace {

BayesianNetwork flu_network() {
  BayesianNetwork net;
  net.add({"flu", {"no", "yes"}, {}, {0.9, 0.1}});
  net.add({"cough", {"no", "yes"}, {"flu"}, {0.8, 0.2, 0.3, 0.7}});
  return net;
}

/// The evidence has probability 1e-400, and comes before or after many other variables.
void check_evidence_that_underflows() {
  constexpr Index kVariables = 600;
  for (const Index rare : {Index{0}, kVariables - 1}) {
    BayesianNetwork net;
    for (Index v = 0; v < kVariables; ++v) net.add({std::to_string(v), {"no", "yes"}, {}, {0.5, 0.5}});
    net.set_table(rare, {1e-200, 1});
    const Evidence evidence{{rare, 0, {1e-200, 0}}};
    CHECK(net.marginals(evidence)[rare] == Vector{1, 0});
    CHECK_NEAR(net.log_evidence(evidence), -400 * std::log(10.0), 1e-11);
  }
}

/// Takes so long that it is asked again at the next chance.
struct FlagClearingMonitor : Monitor {
  bool should_stop() override {
    std::this_thread::sleep_for(std::chrono::milliseconds(60));
    std::feclearexcept(FE_ALL_EXCEPT);
    return false;
  }
};

}  // namespace

TEST(evidence_that_underflows_is_not_impossible) { check_evidence_that_underflows(); }

TEST(underflow_is_noticed_though_a_monitor_clears_the_flags) {
  FlagClearingMonitor monitor;
  const ScopedMonitor scope(monitor);
  monitor.should_stop();
  check_evidence_that_underflows();
}

#ifdef __SSE2__
TEST(underflow_is_noticed_when_another_library_flushes_it_to_zero) {
  struct Flushing {
    const unsigned usual = _mm_getcsr();
    Flushing() { _mm_setcsr(usual | 0x8040U); }
    ~Flushing() { _mm_setcsr(usual); }
  } const flushing;
  check_evidence_that_underflows();
}
#endif

TEST(a_network_answers_queries_by_name) {
  const BayesianNetwork net = flu_network();
  const Evidence evidence{net.observed("cough", "yes")};
  CHECK_NEAR(net.marginals(evidence, {net.index_of("flu")})[0][1], 0.07 / 0.25, 1e-15);
  CHECK_NEAR(net.log_evidence({net.soft("cough", {0, 2})}), std::log(0.5), 1e-15);
  CHECK_NEAR(net.joint({1, 0})(1, 0), 0.18, 1e-15);
  CHECK(net.most_probable(evidence) == std::vector<Index>{0, 1});
  CHECK(!net.d_separated({0}, {1}));
}

TEST(a_network_checks_numbers_of_variables_and_states) {
  const BayesianNetwork net = flu_network();
  CHECK_THROWS(InvalidArgument, "no variable number 2", net.marginals({}, {2}));
  CHECK_THROWS(InvalidArgument, "no state number 2", net.marginals({{0, 2, {}}}));
  CHECK_THROWS(InvalidArgument, "'flu' twice", net.marginals({{0, 0, {}}, {0, 1, {}}}));
  CHECK_THROWS(InvalidArgument, "row 0 holds 0.5", net.marginals_batch(Matrix{{0.5, 1}}));
  CHECK_THROWS(ImpossibleEvidence, "flu (soft)", net.marginals({net.soft("flu", {0, 0})}));
}

TEST(editing_a_network_leaves_its_copies_alone) {
  BayesianNetwork net = flu_network();
  const BayesianNetwork copy = net;
  const auto restored = model_cast<BayesianNetwork>(restore(net.state()));
  net.set_table(0, {0, 1});
  net.add({"fever", {"no", "yes"}, {"flu"}, {1, 0, 0.5, 0.5}});
  CHECK_NEAR(net.marginals()[2][1], 0.5, 1e-15);
  CHECK_NEAR(copy.marginals()[1][1], 0.25, 1e-15);
  CHECK(restored->marginals() == copy.marginals());
}

TEST(a_network_is_fitted_to_each_class) {
  BayesianNetwork frequencies = flu_network();
  BayesianNetworkOptions options;
  options.alpha = 0;
  frequencies.set_options(options);
  BayesClassifier classifier(frequencies);
  classifier.fit(Matrix{{0, 0}, {1, 1}, {0, kGap}, {0, 1}, {1, 0}, {1, kGap}},
                 std::vector<int>{0, 0, 0, 1, 1, 1});
  const Matrix posterior = classifier.predict_proba(Matrix{{1, 1}, {0, kGap}});
  CHECK_NEAR(posterior(0, 0), 1, 1e-12);
  CHECK_NEAR(posterior(1, 0), 2.0 / 3, 1e-12);
}

TEST(a_measurement_tells_of_its_discrete_and_continuous_causes) {
  BayesianNetwork net = flu_network();
  const Index heat = net.add_gaussian("heat", {"flu"}, {{37, 39}, {}, {1, 1}});
  net.add_gaussian("reading", {"heat"}, {{0}, {1}, {1}});
  const Evidence evidence{net.observed("reading", 38.0)};
  const std::vector<Vector> posterior = net.marginals(evidence);
  CHECK_NEAR(posterior[0][1], 0.1, 1e-14);
  CHECK_NEAR(posterior[heat][0], 37.6, 1e-12);
  CHECK_NEAR(posterior[heat][1], 0.5 + 0.09, 1e-12);
  CHECK_NEAR(net.most_probable_case(evidence).values(0, heat), 37.5, 1e-12);
  CHECK(model_cast<BayesianNetwork>(restore(net.state()))->marginals(evidence) == posterior);
  CHECK_NEAR(net.intervene({net.observed("heat", 41.0)}).marginals()[0][1], 0.1, 1e-15);
  CHECK(net.information(0, evidence)[0].variable == 1);

  BayesianNetwork learned = net;
  Matrix rows = net.sample(4000, 1);
  for (Index r = 0; r < rows.rows(); r += 3) rows(r, heat) = kGap;
  learned.fit(rows);
  CHECK_NEAR(learned.gaussian(heat).intercept[1], 39, 0.2);
  CHECK_NEAR(learned.gaussian(3).coefficients[0], 1, 0.06);

  BayesianNetworkOptions tight;
  tight.memory_limit = 1;
  net.set_options(tight);
  const MarginalEstimates estimate = net.likelihood_weighting(evidence, {heat}, 4000);
  CHECK_NEAR(estimate.marginals[0][0], 37.6, 4 * estimate.standard_errors[0][0]);
}

TEST(a_fitted_network_that_counts_one_sign_twice_claims_its_real_error) {
  BayesianNetwork net;
  net.add({"ill", {0, 1}, {}, {}});
  for (const char* name : {"sign", "echo"}) net.add({name, {0, 1}, {"ill"}, {}});
  Matrix rows(2000, 3);
  for (Index r = 0; r < rows.rows(); ++r) {
    rows(r, 0) = static_cast<double>(r % 2);
    rows(r, 1) = rows(r, 2) = r % 10 < 2 ? 1 - rows(r, 0) : rows(r, 0);
  }
  net.fit(rows);
  CHECK_NEAR(net.decide(0, Matrix{{kGap, 1, 1}}).risk[0], 0.2, 0.02);
}

TEST(a_network_decides_on_a_variable) {
  DecisionRule rule;
  rule.loss = Matrix{{0, 1}, {5, 0}};
  const Decisions decisions = flu_network().decide(0, Matrix{{kGap, 0}, {0, 1}}, rule);
  CHECK_NEAR(decisions.risk[0], 5 * 0.03 / 0.75, 1e-14);
  CHECK_NEAR(decisions.risk[1], 0.18 / 0.25, 1e-14);
}
