#pragma once

#include "decision/calibration/claims.hpp"
#include "decision/scoring.hpp"

namespace patrec {

/// Checks that `priors` are probabilities, one for each class, and removes rounding from their sum.
Vector checked_priors(const char* name, const Vector& priors, Index n_classes);
/// Without `actions`, the decisions are the classes.
void check_loss(const Matrix& loss, Index n_classes, const std::vector<Value>& actions = {});
/// The values over their sum.
Vector normalised(Vector values);
/// 1 - max posterior, where `best` is the most probable class.
double doubt_of(Span<const double> posterior, Index best);
/// Whether a case is rejected under a limit, if there is one.
bool exceeds(double value, const std::optional<double>& limit);

/// What a tile's scores are, and how they were calibrated.
struct ScoreMeaning {
  ScoreKind kind = ScoreKind::log_likelihood;
  Vector frequencies;  ///< the priors built into scores that are not likelihoods
  double temperature = 1;
  const calibration::Claims* claims = nullptr;
  bool of_groups = false;
};

/// Where a tile's decisions go. A pointer is null if there is no such result.
struct DecisionTile {
  std::int32_t* class_number;
  std::int32_t* action;
  std::uint8_t* rejected;
  std::uint8_t* novel;
  double* risk;
  double* posterior;
  double* log_density;
  double* typicality;
  std::uint8_t* candidates;
};

/// The decision layer: a checked rule, applied to tiles of evidence, which it overwrites.
class Decider {
 public:
  /// The rule's priors and loss must already hold any defaults.
  Decider(ScoreMeaning meaning, DecisionRule rule);
  /// Fills in the classifier's own priors and loss where the rule has none. Without `claims` it is the
  /// model's own Bayes rule.
  Decider(const Classifier& classifier, DecisionRule rule, const calibration::Claims* claims,
          bool of_groups = false);

  Index n_classes() const { return length(offsets_); }
  bool is_generative() const { return meaning_.kind == ScoreKind::log_likelihood; }
  bool has_posteriors() const { return meaning_.kind != ScoreKind::margin || maps_scores(); }
  bool maps_scores() const { return meaning_.claims != nullptr && meaning_.claims->maps_scores; }
  const ScoreMeaning& meaning() const { return meaning_; }
  /// -infinity for a class without rows.
  const Vector& log_priors() const { return log_priors_; }
  void require_posteriors() const;
  /// What `decide` needs of a classifier.
  ScoreRequest request() const {
    // The rounding errors of a group's rows would add up.
    return {is_generative(), maps_scores(), ranks_novelty_, meaning_.of_groups ? nullptr : rounding_priors()};
  }
  /// What `posteriors` needs, or only `labels`.
  ScoreRequest posterior_request(bool only_labels = false) const {
    return {false, maps_scores(), false, rounding_priors(),
            only_labels && !maps_scores() && rule_.loss.empty() && meaning_.temperature == 1};
  }

  void discriminants(const ClassTile& tile) const;
  void posteriors(const EvidenceTile& tile, bool logarithms) const;
  void labels(const EvidenceTile& tile, std::int32_t* label) const;
  /// What `decide` needs of rows, but is given of groups: their log densities, and closeness in one unit.
  void measure_rows(const EvidenceTile& tile, double* log_density) const;
  void decide(const EvidenceTile& tile, const DecisionTile& out) const;

  /// Room for `count` decisions, and the part of it from `begin` on.
  Decisions allocate(Index count) const;
  static DecisionTile part_of(Decisions& decisions, Index begin);

 private:
  const std::vector<calibration::Level>& levels() const {
    return meaning_.claims->levels(meaning_.of_groups);
  }
  void prepare_promises();
  /// Null where rounding errors would be magnified.
  const double* rounding_priors() const;
  void weigh(const EvidenceTile& tile, double* top) const;
  /// Turns scores into posteriors, and gives each row's highest.
  void calibrate(const EvidenceTile& tile, double* top) const;
  void find_typicality(const EvidenceTile& tile, double* typicality) const;
  void find_candidates(const EvidenceTile& tile, const DecisionTile& out) const;

  ScoreMeaning meaning_;
  DecisionRule rule_;
  Vector log_priors_;
  Vector offsets_;
  Vector prior_factors_;  ///< on calibrated posteriors; empty under the training frequencies
  Vector possible_;       ///< 1 for each class that may be decided, and 0 for the others
  bool keeps_untried_classes_ = false;
  bool ranks_novelty_ = false;
  Vector to_training_priors_;  ///< a factor on each posterior
  Vector least_candidates_;    ///< a posterior for each level
};

/// One decision for each row, or for each group if there are groups. `examine` completes a tile's evidence.
using Examine = FunctionRef<void(const DataView& rows, EvidenceTile& tile, Examiner::Findings& findings,
                                 double* scratch)>;
Decisions decide_from_scores(const ScoreSource& source, const Decider& decider, const DataView& x,
                             Span<const std::int32_t> groups, const Examine* examine = nullptr);

}  // namespace patrec
