#include "patrec/latent.hpp"

#include <cmath>

#include "patrec/discrete.hpp"
#include "patrec/gaussian_classifiers.hpp"
#include "patrec/semi_supervised.hpp"
#include "patrec/student.hpp"
#include "testing.hpp"

using namespace patrec;

namespace {

Densities poisson_members(const Vector& rates) {
  Densities members;
  for (const double rate : rates)
    members.push_back(std::make_shared<Poisson>(Poisson::from_parameters({rate})));
  return members;
}

}  // namespace

TEST(a_mixture_of_counts_finds_its_size_and_its_weights) {
  Mixture model(Poisson(), std::nullopt);
  model.fit(Mixture::from_parameters({0.7, 0.3}, poisson_members({2, 15})).sample(500, 1));
  CHECK(model.members().size() == 2);
  CHECK_NEAR(model.weights()[model.predict(Matrix{{1}, {20}})[0]], 0.7, 0.06);
}

TEST(student_t_with_one_degree_of_freedom_is_cauchys_law) {
  const StudentT cauchy = StudentT::from_parameters({0}, Array<double>::filled({1}, 1), 1);
  CHECK_NEAR(cauchy.score_samples(Matrix{{2}, {0}})[0], -std::log(5 * std::acos(-1.0)), 1e-13);
  StudentT model;
  model.fit(cauchy.sample(3000, 1));
  CHECK_NEAR(model.degrees_of_freedom(), 1, 0.1);
  CHECK_NEAR(model.scale()[0], 1, 0.15);
}

// A chain that forgets its past is a mixture. The sizes lie around the edges of lanes and of tiles.
TEST(a_chain_without_memory_equals_a_mixture) {
  for (const Index states : {1, 2, 3, 4, 5, 8, 9}) {
    Vector rates(states);
    Vector weights(states);
    Matrix transitions(states, states);
    for (Index k = 0; k < states; ++k) {
      rates[k] = 1.3 + 3.1 * static_cast<double>(k);
      weights[k] = 2 * static_cast<double>(k + 1) / static_cast<double>(states * (states + 1));
      for (Index i = 0; i < states; ++i) transitions(i, k) = weights[k];
    }
    const Mixture mixture = Mixture::from_parameters(weights, poisson_members(rates));
    const auto chain = HiddenMarkovModel::from_parameters(weights, transitions, poisson_members(rates));
    for (const Index steps : {1, 95, 96, 97, 200}) {
      const Matrix x = mixture.sample(steps, 1);
      const Matrix expected = mixture.predict_proba(x);
      const Matrix posteriors = chain.predict_proba(x);
      for (Index i = 0; i < expected.size(); ++i) CHECK_NEAR(posteriors[i], expected[i], 1e-12);
      CHECK_NEAR(chain.score_in_sequences(x, {}).back(), mixture.score_samples(x).back(), 1e-12);
      CHECK(chain.predict(x) == mixture.predict(x));
    }
  }
}

TEST(baum_welch_recovers_a_chain_that_a_state_then_holds) {
  const Matrix transitions{{0.9, 0.1}, {0.1, 0.9}};
  const Matrix x =
      HiddenMarkovModel::from_parameters({1, 0}, transitions, poisson_members({1, 8})).sample(2000, 1);
  HiddenMarkovModel model(Poisson(), 2);
  model.fit(x);
  CHECK_NEAR(model.transitions()(0, 1), 0.1, 0.03);
  CHECK(model_cast<HiddenMarkovModel>(restore(model.state()))->score_sequences(x) ==
        model.score_sequences(x));
}

TEST(sequences_are_classified_by_their_order) {
  const Matrix x{{0}, {1}, {9}, {8}, {9}, {8}, {0}, {1}};
  const std::vector<std::int32_t> groups{0, 0, 0, 0, 1, 1, 1, 1};
  BayesClassifier model(HiddenMarkovModel(Poisson(), 2, Topology::left_right), {{}, {}, Calibration::none});
  model.fit(x, Labels(groups), groups);
  const Decisions decided = model.decide(x, {}, groups);
  CHECK(decided.posterior(0, 0) > 0.99 && decided.posterior(1, 1) > 0.99);
}

TEST(rows_without_a_label_move_the_classes) {
  const Matrix x{{0.1}, {1.0}, {2.2}, {7.3}, {8.0}, {9.4}};
  const Labels y(std::vector<int>{3, 3, -1, -1, 5, 5});
  GaussianClassifierOptions options;
  options.covariance_type = CovarianceType::tied;
  SemiSupervisedClassifier model{GaussianClassifier(options)};
  CHECK_THROWS(InvalidArgument, "fit_partly_labelled", model.fit(x, y));
  model.fit_partly_labelled(x, y);
  CHECK(model.n_classes() == 2);
  CHECK_NEAR(model.class_density(0)->typical_rows()[0], 1.1, 1e-6);
}
