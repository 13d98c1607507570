#pragma once

#include <optional>

#include "patrec/analysis.hpp"

namespace patrec::analysis {

/// The classes that can occur, and what each decision costs under them.
struct Problem {
  /// Empty `priors` are the classifier's own, and an empty `loss` is 0-1 loss.
  Problem(const Classifier& classifier, const Vector& priors, const Matrix& loss);

  Index n_classes() const { return length(densities); }
  Index n_features() const { return densities[0]->n_features(); }
  /// The least expected loss given each class's prior times density, or its posterior.
  double least_risk(const double* joint) const;
  /// The log density of each class at each row, as classes x rows.
  Matrix log_densities(const DataView& rows) const;

  std::vector<std::shared_ptr<const Density>> densities;
  Vector priors;  ///< all positive
  Matrix loss;    ///< a row for each of these classes, and a column for each of the classifier's
};

/// Empty priors become the classifier's own.
Vector priors_of(const Classifier& classifier, const Vector& priors);
/// An empty loss becomes 0-1 loss.
Matrix checked_loss(const Matrix& loss, Index n_classes);
/// Throws unless the classifier is fitted and has densities. Null for a class without rows.
std::shared_ptr<const Density> density_of(const Classifier& classifier, Index class_number);

// Each gives nothing for a problem that it does not apply to.
std::optional<double> closed_form_risk(const Problem& problem);
std::optional<double> quadrature_risk(const Problem& problem);

}  // namespace patrec::analysis
