#include "patrec/svm.hpp"

#include "patrec/runtime.hpp"
#include "testing.hpp"

using namespace patrec;

namespace {

const Matrix kCorners{{0, 0}, {1, 1}, {0, 1}, {1, 0}};
const std::vector<int> kParity{0, 0, 1, 1};

}  // namespace

TEST(the_hard_margin_lies_midway_between_the_nearest_rows) {
  SVCOptions options;
  options.kernel = SvmKernel::linear;
  options.C = 1e6;
  SVC model(options);
  model.fit(Matrix{{0, 0}, {1, 0}, {5, 0}}, std::vector<std::string>{"a", "a", "b"});
  CHECK(model.support_vectors().rows == std::vector<Index>{1, 2});
  CHECK_NEAR(model.margins()[0], 4, 1e-12);
  CHECK_NEAR(model.weights()(0, 0), 0.5, 1e-12);
  CHECK_NEAR(model.decision_function(Matrix{{3, 7}})[0], 0, 1e-12);
}

TEST(an_rbf_machine_solves_parity_with_equal_multipliers) {
  SVCOptions options;
  options.gamma = 1.0;
  options.C = 100;
  options.tol = 1e-10;
  SVC model(options);
  model.fit(kCorners, kParity);
  const double multiplier = 1 / std::pow(1 - std::exp(-1.0), 2);
  for (const double weight : model.kernel_weights()) CHECK_NEAR(std::abs(weight), multiplier, 1e-8);
  const auto restored = model_cast<SVC>(restore(model.state()));
  CHECK(restored->decision_function(kCorners).values() == model.decision_function(kCorners).values());
  Workspace workspace(model);
  CHECK(model.decide_row({kCorners.row(2), 2}, workspace).class_number == 1);
}

TEST(the_squared_hinge_has_its_closed_form_on_two_points) {
  for (const bool dual : {false, true}) {
    LinearSVCOptions options;
    options.dual = dual;
    options.tol = 1e-10;
    LinearSVC model(options);
    model.fit(Matrix{{-1}, {1}}, std::vector<int>{0, 1});
    CHECK_NEAR(model.weights()[0], 0.8, 1e-9);
    CHECK_NEAR(model.intercepts()[0], 0, 1e-9);
  }
}

TEST(a_monitor_stops_a_long_fit) {
  struct Impatient : Monitor {
    bool should_stop() override { return true; }
  } monitor;
  Matrix rows(100'000, 1);
  std::vector<int> sides(rows.rows());
  for (Index r = 0; r < rows.rows(); ++r) {
    rows[r] = std::sin(static_cast<double>(r));
    sides[r] = static_cast<int>(r % 2);
  }
  SVC model;
  const ScopedMonitor watching(monitor);
  CHECK_THROWS(Interrupted, "interrupted", model.fit(rows, sides));
  CHECK(!model.is_fitted());
}

TEST(a_damaged_state_is_refused) {
  SVC model;
  model.fit(kCorners, kParity);
  State state = model.state();
  State fitted = state["fitted"];
  state.set("fitted", fitted.set("n_support", std::vector<Index>{4, 4}));
  CHECK_THROWS(InvalidArgument, "n_support", restore(state));
}
