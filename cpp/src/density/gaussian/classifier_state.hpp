#pragma once

#include "density/gaussian/bank.hpp"
#include "density/gaussian/class_filter.hpp"
#include "density/gaussian/low_rank.hpp"
#include "patrec/gaussian_classifiers.hpp"

namespace patrec {

struct GaussianClassifierBase::Fitted {
  Settings settings;
  GaussianParameters parameters;
  std::optional<Moments> moments;  ///< absent when there can be no partial_fit
  GaussianBank bank;
  /// One for all the classes or one for each. They take the place of the bank, and then `parameters` and
  /// `moments` hold only diagonals.
  std::vector<LowRankGaussians> low_ranks;
  std::optional<LinearMap> linear;
  Matrix slopes;  ///< and offsets of `linear`, which are stored with a low rank
  Vector offsets;
  /// Added to the log-likelihoods, unless empty: what the error of each class's mean is expected to cost it.
  Vector allowances;
  std::vector<Index> empty_classes;
  bool had_gaps = false;      ///< not stored
  bool has_borrowed = false;  ///< not stored
  bool is_floored = false;    ///< at a step; not stored

  bool has_low_rank() const { return !low_ranks.empty(); }
  /// The form of `low_ranks` that shows no training row. All but the fit itself use it, so a stored model
  /// agrees.
  const std::vector<LowRankGaussians>& roots() const;
  bool is_empty(Index k) const;
  void require_class(Index k) const;

  Matrix whiten(Matrix rows) const;
  Matrix whiten_transposed(Matrix rows) const;

  void prepare_scoring(const Vector& class_weights);
  /// Of a covariance that the classes share. Needs the moments.
  void allow_for_errors_of_means();
  ScoringPlan scoring_plan() const;
  void score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const;

 private:
  Vector centre() const;
  void find_linear_discriminants();
  void log_densities(const DataView& rows, const ScoreBlock& out, double* scratch) const;
  void discriminants(const DataView& rows, double* out, Index stride, double* scratch) const;
  double squared_length_of_noise(double freedom) const;
  void score_gaussians(const DataView& rows, const ScoreBlock& out, double* scratch) const;
  bool finds_best(const DataView& rows, const ScoreBlock& out) const;
  void add_common_term(const DataView& rows, const ScoreBlock& out, double* scratch) const;

  Lazy<ClassFilter> filter_;
  Lazy<std::vector<LowRankGaussians>> principal_low_ranks_;
  std::optional<GaussianBank> first_class_;  ///< if densities come from the discriminants
};

}  // namespace patrec
