#include "patrec/c_api.h"

#include <thread>

#include "patrec/patrec.hpp"
#include "testing.hpp"

using namespace patrec;

namespace {

using ModelHandle = std::unique_ptr<patrec_model, decltype(&patrec_model_free)>;
using DeciderHandle = std::unique_ptr<patrec_decider, decltype(&patrec_decider_free)>;

ModelHandle handle_of(const Model& model) {
  const std::vector<char> file = to_bytes(model);
  patrec_model* handle = nullptr;
  CHECK(patrec_load_bytes(file.data(), file.size(), &handle) == PATREC_OK);
  return {handle, patrec_model_free};
}

DeciderHandle decider_of(const ModelHandle& model, const char* rule) {
  patrec_decider* decider = nullptr;
  CHECK(patrec_decider_new(model.get(), rule, &decider) == PATREC_OK);
  return {decider, patrec_decider_free};
}

bool fails_with(patrec_status status, patrec_status expected, const char* words) {
  return status == expected && std::string(patrec_last_error()).find(words) != std::string::npos;
}

// The classes are normal, of mean -1 and 1 and variance 1, so the log odds of x are 2 x.
GaussianClassifier unit_classes() {
  GaussianClassifier model({CovarianceType::tied}, {{}, {}, Calibration::none});
  model.set_columns({"size"});
  model.fit(Matrix{{-2}, {0}, {0}, {2}}, std::vector<std::string>{"low", "low", "top", "top"});
  return model;
}

double logistic_of(double odds) { return 1 / (1 + std::exp(-odds)); }

}  // namespace

TEST(c_decides_rows_of_each_type_and_groups) {
  // The decider outlives its model.
  const DeciderHandle decider = decider_of(handle_of(unit_classes()), R"({"reject_cost": 0.2})");
  const double doubles[] = {0.5, -2, kGap};
  const float floats[] = {0.5, -2, std::numeric_limits<float>::quiet_NaN()};
  const char* texts[] = {" 0.5", "-2", nullptr};
  const std::pair<const void*, patrec_cell_type> tables[] = {
      {doubles, PATREC_DOUBLE}, {floats, PATREC_FLOAT}, {static_cast<const void*>(texts), PATREC_TEXT}};
  for (const auto& [cells, type] : tables) {
    patrec_decision out[3];
    CHECK(patrec_decide(decider.get(), cells, type, 3, 1, out) == PATREC_OK);
    CHECK(out[0].rejected == 1 && out[1].rejected == 0 && out[1].label == std::string("low"));
    CHECK_NEAR(out[1].posterior[1], logistic_of(-4), 1e-6);
    CHECK_NEAR(out[2].risk, 0.5, 1e-12);
    CHECK(patrec_decide(decider.get(), cells, type, 1, 1, out) == PATREC_OK);
    CHECK_NEAR(out[0].posterior[1], logistic_of(1), 1e-12);
    CHECK(patrec_decide_group(decider.get(), cells, type, 2, 1, out) == PATREC_OK);
    CHECK_NEAR(out[0].posterior[1], logistic_of(-3), 1e-12);
  }
}

TEST(c_turns_off_a_pipelines_term_with_null) {
  DecisionRule rule;
  rule.reject_cost = 0.1;
  Pipeline pipeline({Standardizer()}, unit_classes(), rule);
  pipeline.fit(Matrix{{-2}, {0}, {0}, {2}}, std::vector<int>{0, 0, 1, 1});
  const ModelHandle model = handle_of(pipeline);
  const double row = 0.1;
  patrec_decision out;
  CHECK(patrec_decide(decider_of(model, R"({"reject_cost": null})").get(), &row, PATREC_DOUBLE, 1, 1, &out) ==
        PATREC_OK);
  CHECK(out.rejected == 0);
  CHECK(patrec_decide(decider_of(model, "{}").get(), &row, PATREC_DOUBLE, 1, 1, &out) == PATREC_OK &&
        out.rejected == 1);
  CHECK(!pipeline.options().classifier->is_fitted());
}

TEST(c_names_an_action) {
  const DeciderHandle decider =
      decider_of(handle_of(unit_classes()), R"({"actions": ["sell", "hold"], "loss": [[0, 0.4], [1, 0.4]]})");
  const double row = 0.1;
  patrec_decision out;
  CHECK(patrec_decide(decider.get(), &row, PATREC_DOUBLE, 1, 1, &out) == PATREC_OK);
  CHECK(out.label == std::string("hold") && out.action == 1 && out.class_number == 1);
}

TEST(c_gets_labels_from_a_margin_without_posteriors) {
  LinearSVC model({}, {{}, {}, Calibration::none});
  model.fit(Matrix{{-2}, {-1}, {1}, {2}}, std::vector<int>{4, 4, 7, 7});
  const DeciderHandle decider = decider_of(handle_of(model), nullptr);
  const double rows[] = {3, -3};
  patrec_decision out[2];
  for (const Index count : {1, 2}) {
    CHECK(patrec_decide(decider.get(), rows, PATREC_DOUBLE, count, 1, out) == PATREC_OK);
    CHECK(out[0].label == std::string("7") && out[0].posterior == nullptr);
  }
  CHECK(out[1].label == std::string("4"));
}

TEST(c_queries_a_network) {
  BayesianNetwork network;
  network.add({"rain", {std::string("no"), std::string("yes")}, {}, {0.8, 0.2}});
  network.add({"grass", {std::string("dry"), std::string("wet")}, {"rain"}, {0.9, 0.1, 0, 1}});
  const ModelHandle model = handle_of(network);
  const char* texts[] = {"", "wet", "yes", "dry", "", "damp"};
  const auto* cases = static_cast<const void*>(texts);
  double out[2];
  std::int64_t rain = -1;
  CHECK(patrec_find_column(model.get(), "rain", &rain) == PATREC_OK);
  CHECK(patrec_marginals(model.get(), cases, PATREC_TEXT, 1, 2, rain, out, 2) == PATREC_OK);
  CHECK_NEAR(out[1], 0.2 / 0.28, 1e-12);
  CHECK(patrec_score_samples(model.get(), cases, PATREC_TEXT, 1, 2, out, 2) == PATREC_OK);
  CHECK_NEAR(out[0], std::log(0.28), 1e-12);
  CHECK(patrec_most_probable(model.get(), cases, PATREC_TEXT, 1, 2, out, 2) == PATREC_OK && out[0] == 1);
  const DeciderHandle decider = decider_of(model, R"({"target": "rain", "reject_cost": 0.25})");
  patrec_decision decision;
  CHECK(patrec_decide(decider.get(), cases, PATREC_TEXT, 1, 2, &decision) == PATREC_OK);
  CHECK(decision.label == std::string("yes") && decision.rejected == 1);
  const char* const* states = nullptr;
  std::int64_t count = 0;
  CHECK(patrec_categories(model.get(), 1, &states, &count) == PATREC_OK && count == 2 &&
        states[1] == std::string("wet"));
  CHECK(patrec_most_probable(model.get(), cases, PATREC_TEXT, 2, 2, out, 2) == PATREC_IMPOSSIBLE_EVIDENCE);
  CHECK(fails_with(patrec_most_probable(model.get(), cases, PATREC_TEXT, 3, 2, out, 2),
                   PATREC_INVALID_ARGUMENT, "damp"));
}

TEST(c_follows_a_hidden_markov_model) {
  const Matrix x{{0}, {0.5}, {0.2}, {9}, {9.5}, {9.1}, {0.1}, {0.4}};
  HiddenMarkovModel chain(Gaussian(), 2);
  chain.fit(x);
  const ModelHandle model = handle_of(chain);
  std::int32_t states[8];
  double out[16];
  CHECK(patrec_predict(model.get(), x.data(), PATREC_DOUBLE, 8, 1, states, 8) == PATREC_OK);
  CHECK(states[0] == states[7] && states[0] != states[4]);
  CHECK(patrec_predict_proba(model.get(), x.data(), PATREC_DOUBLE, 8, 1, out, 16) == PATREC_OK);
  CHECK(out[states[0]] > 0.99);
  CHECK(patrec_score_sequences(model.get(), x.data(), PATREC_DOUBLE, 8, 1, out, 1) == PATREC_OK);
  CHECK(out[0] == chain.score_sequences(x)[0]);
}

TEST(c_transforms_and_searches) {
  const Matrix x{{0}, {10}};
  Standardizer step;
  step.fit(x);
  NearestNeighbors::Options options;
  options.n_neighbors = 1;
  NearestNeighbors index(options);
  index.fit(x);
  const float row = 7;
  double out = 0;
  std::int64_t nearest = 0;
  CHECK(patrec_transform(handle_of(step).get(), &row, PATREC_FLOAT, 1, 1, &out, 1) == PATREC_OK &&
        out == 0.4);
  CHECK(patrec_neighbors(handle_of(index).get(), &row, PATREC_FLOAT, 1, 1, &nearest, &out, 1) == PATREC_OK);
  CHECK(nearest == 1 && out == 3);
}

TEST(c_callers_get_a_code_and_a_message_for_each_mistake) {
  const ModelHandle model = handle_of(unit_classes());
  const DeciderHandle decider = decider_of(model, nullptr);
  const double rows[] = {1, std::numeric_limits<double>::infinity()};
  const char* text = "1,5";
  patrec_decision decisions[2];
  double out[4];
  patrec_decider* other = decider.get();
  const auto is_refused = [](patrec_status status, const char* words) {
    return fails_with(status, PATREC_INVALID_ARGUMENT, words);
  };
  CHECK(is_refused(patrec_decide(nullptr, rows, PATREC_DOUBLE, 1, 1, decisions), "decider is null"));
  CHECK(is_refused(patrec_decide(decider.get(), nullptr, PATREC_DOUBLE, 1, 1, decisions), "cells is null"));
  CHECK(is_refused(patrec_decide(decider.get(), rows, PATREC_DOUBLE, 1, 1, nullptr), "decisions is null"));
  CHECK(is_refused(patrec_decide(decider.get(), rows, PATREC_DOUBLE, 1, 2, decisions), "n_columns is 2"));
  CHECK(is_refused(patrec_decide(decider.get(), rows, PATREC_DOUBLE, -1, 1, decisions), "n_rows"));
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): a caller's mistake
  CHECK(is_refused(patrec_decide(decider.get(), rows, patrec_cell_type{}, 1, 1, decisions), "type must be"));
  CHECK(is_refused(patrec_decide(decider.get(), rows + 1, PATREC_DOUBLE, 1, 1, decisions), "'size'"));
  CHECK(is_refused(
      patrec_decide(decider.get(), static_cast<const void*>(&text), PATREC_TEXT, 1, 1, decisions), "'1,5'"));
  CHECK(is_refused(patrec_predict_proba(model.get(), rows, PATREC_DOUBLE, 1, 1, out, 1), "room for 1"));
  CHECK(is_refused(patrec_predict_proba(nullptr, rows, PATREC_DOUBLE, 1, 1, out, 4), "model is null"));
  CHECK(is_refused(patrec_encode(model.get(), 1, "a", out), "no column 1"));
  CHECK(is_refused(patrec_decider_new(model.get(), R"({"reject": 1})", &other), "no term 'reject'") &&
        other == nullptr);
  CHECK(is_refused(patrec_decider_new(model.get(), "{", &other), "JSON"));
  CHECK(is_refused(patrec_decider_new(model.get(), R"({"loss": [[1]]})", &other), "loss must have shape"));
  CHECK(fails_with(patrec_marginals(model.get(), rows, PATREC_DOUBLE, 1, 1, 0, out, 4), PATREC_WRONG_MODEL,
                   "no marginals"));
  CHECK(patrec_predict_proba(handle_of(GaussianNB()).get(), rows, PATREC_DOUBLE, 1, 0, out, 4) ==
        PATREC_WRONG_MODEL);
  CHECK(patrec_decide(decider.get(), rows, PATREC_DOUBLE, 1, 1, decisions) == PATREC_OK);
}

TEST(c_refuses_every_cut_and_change_of_a_file) {
  std::vector<char> file = to_bytes(unit_classes());
  patrec_model* model = nullptr;
  for (std::size_t at = 0; at < file.size(); at += 7) {
    CHECK(patrec_load_bytes(file.data(), at, &model) == PATREC_BAD_MODEL_FILE);
    file[at] ^= 1;
    CHECK(patrec_load_bytes(file.data(), file.size(), &model) == PATREC_BAD_MODEL_FILE && model == nullptr);
    file[at] ^= 1;
  }
  CHECK(fails_with(patrec_load("absent.patrec", &model), PATREC_FILE_ERROR, "absent.patrec"));
  CHECK(patrec_load(nullptr, &model) == PATREC_INVALID_ARGUMENT);
  CHECK(patrec_load("absent.patrec", nullptr) == PATREC_INVALID_ARGUMENT);
}

TEST(c_threads_share_a_model_but_not_their_errors) {
  const ModelHandle model = handle_of(unit_classes());
  CHECK(patrec_describe(model.get(), nullptr) == PATREC_INVALID_ARGUMENT);
  double risks[3] = {};
  std::vector<std::thread> threads;
  threads.reserve(3);
  for (double& risk : risks) {
    threads.emplace_back([&model, &risk] {
      const DeciderHandle decider = decider_of(model, nullptr);
      const double row = 1;
      patrec_decision decision{};
      for (int call = 0; call < 50; ++call)
        patrec_decide(decider.get(), &row, PATREC_DOUBLE, 1, 1, &decision);
      patrec_decide(nullptr, &row, PATREC_DOUBLE, 1, 1, &decision);
      risk = decision.risk;
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const double risk : risks) CHECK_NEAR(risk, logistic_of(-2), 1e-12);
  CHECK(patrec_last_error() == std::string("info is null"));
}
