#include "decision/analysis/problem.hpp"

#include <algorithm>

#include "decision/decider.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec::analysis {

Vector priors_of(const Classifier& classifier, const Vector& priors) {
  return priors.empty() ? classifier.priors() : checked_priors("priors", priors, classifier.n_classes());
}

Matrix checked_loss(const Matrix& loss, Index n_classes) {
  if (loss.rank() > 0) {
    check_loss(loss, n_classes);
    return loss;
  }
  Matrix zero_one = Matrix::filled({n_classes, n_classes}, 1);
  for (Index k = 0; k < n_classes; ++k) zero_one(k, k) = 0;
  return zero_one;
}

std::shared_ptr<const Density> density_of(const Classifier& classifier, Index class_number) {
  if (!classifier.is_fitted()) throw NotFitted("fit the classifier before analysing it");
  require(classifier.score_kind() == ScoreKind::log_likelihood, "a classifier of kind '", classifier.kind(),
          "' has no class densities to analyse; measure its error on held-out rows instead");
  require(class_number >= 0 && class_number < classifier.n_classes(), "a class number must be from 0 to ",
          classifier.n_classes() - 1, "; got ", class_number);
  return classifier.class_density(class_number);
}

Problem::Problem(const Classifier& classifier, const Vector& given_priors, const Matrix& given_loss) {
  std::vector<std::shared_ptr<const Density>> all{density_of(classifier, 0)};
  const Index n_decisions = classifier.n_classes();
  for (Index k = 1; k < n_decisions; ++k) all.push_back(density_of(classifier, k));
  const Vector shares = priors_of(classifier, given_priors);
  const Matrix costs = checked_loss(given_loss, n_decisions);
  Vector kept_costs;
  for (Index k = 0; k < n_decisions; ++k) {
    if (!all[k] || shares[k] == 0) continue;
    densities.push_back(all[k]);
    priors.push_back(shares[k]);
    kept_costs.insert(kept_costs.end(), costs.row(k), costs.row(k) + n_decisions);
  }
  require(!densities.empty(), "priors must be above 0 for a class that was fitted");
  priors = normalised(priors);
  loss = Matrix::from_values({n_classes(), n_decisions}, std::move(kept_costs));
}

double Problem::least_risk(const double* joint) const {
  double least = kInfinity;
  for (Index decision = 0; decision < loss.cols(); ++decision) {
    double risk = 0;
    for (Index k = 0; k < n_classes(); ++k) risk += joint[k] * loss(k, decision);
    least = std::min(least, risk);
  }
  return least;
}

Matrix Problem::log_densities(const DataView& rows) const {
  Matrix scores(n_classes(), rows.rows());
  for (Index k = 0; k < n_classes(); ++k) densities[k]->score_samples(rows, {scores.row(k), rows.rows()});
  return scores;
}

}  // namespace patrec::analysis
