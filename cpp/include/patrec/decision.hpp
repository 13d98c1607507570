#pragma once

#include <optional>

#include "patrec/options.hpp"
#include "patrec/schema.hpp"

namespace patrec {

enum class Calibration : std::uint8_t {
  none,
  temperature,  ///< one temperature on the log-likelihoods, which every method applies
  automatic     ///< `decide` uses posteriors that held-out rows bear out
};

/// How a classifier turns its scores into posteriors and decisions, unless a call says otherwise.
struct PATREC_API DecisionOptions {
  PATREC_OPTIONS(DecisionOptions);
  /// By class number; empty for the model's default, usually class frequencies.
  PATREC_OPTION(Vector, priors, {}, any_value());
  /// loss(k, i) is the cost of deciding i when the truth is k; empty for 0-1 loss.
  PATREC_OPTION(Matrix, loss, {}, any_value());
  PATREC_OPTION(Calibration, calibration, Calibration::automatic, one_of("None temperature auto"));
};

/// The terms of one decision. Empty priors or loss mean the classifier's own.
struct PATREC_API DecisionRule {
  PATREC_OPTIONS(DecisionRule);
  PATREC_OPTION(Vector, priors, {}, any_value());
  PATREC_OPTION(Matrix, loss, {}, any_value());
  /// Reject when 1 - max posterior is above this.
  PATREC_OPTION(std::optional<double>, reject_threshold, {}, at_least(0).at_most(1));
  /// Reject when the least risk is above this.
  PATREC_OPTION(std::optional<double>, reject_cost, {}, any_value());
  /// Reject when the log density is below this.
  PATREC_OPTION(std::optional<double>, reject_log_density, {}, any_value());
  /// Reject as none of the classes when the typicality is at most this, the share of known cases to lose.
  PATREC_OPTION(std::optional<double>, reject_novelty, {}, above(0).below(1));
  /// The share of cases whose candidates are to hold their class.
  PATREC_OPTION(std::optional<double>, coverage, {}, above(0).below(1));
  /// Decisions other than the classes. The loss then has a column for each.
  std::vector<Value> actions = {};
  PATREC_OPTION_FORM(actions);
  /// Works out the typicality even without `reject_novelty`.
  PATREC_OPTION(bool, reports_typicality, false, any_value());
};

/// One entry for each row, or for each group of rows.
struct Decisions {
  /// Of least risk, also where rejected. With actions, the most probable.
  std::vector<std::int32_t> class_number;
  std::vector<std::uint8_t> rejected;
  Vector risk;
  Matrix posterior;
  Vector log_density;                    ///< empty unless the classifier is generative
  std::vector<std::uint8_t> novel = {};  ///< rejected as none of the classes
  // Each of these is empty unless the rule asks for it.
  std::vector<std::int32_t> action = {};  ///< of least risk
  Vector typicality = {};                 ///< about the share of known cases that are as unusual or more
  Array<std::uint8_t> candidates = {};    ///< cases x classes
};

/// The spans are valid until their workspace is used again.
struct RowDecision {
  std::int32_t class_number = 0;
  bool rejected = false;
  double risk = 0;
  double log_density = 0;  ///< NaN unless the classifier is generative
  Span<const double> posterior;
  bool novel = false;
  std::int32_t action = -1;
  double typicality = 0;  ///< NaN unless the rule asks for it
  Span<const std::uint8_t> candidates = {};
};

/// Decides from anyone's posteriors, a row of class probabilities for each case. New priors and
/// groups need `fitted_priors`, those under which the posteriors were computed. `groups` numbers
/// each row's group from 0.
PATREC_API Decisions decide(const DataView& posterior, const DecisionRule& rule = {},
                            const Vector& fitted_priors = {}, Span<const std::int32_t> groups = {});

}  // namespace patrec
