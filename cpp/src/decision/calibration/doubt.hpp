#pragma once

#include "decision/calibration/log_linear.hpp"

// A model's vastest margins often belong to wild rows, of which it knows least. So no case is held surer than
// the surest held-out cases proved to be.
namespace patrec::calibration {

/// No calibrated posterior of a possible class is lower.
inline constexpr double kLeastPosterior = 1e-250;

/// The lowest error rate, erring high, of any number of the surest cases. If the cases below some doubt were
/// together wrong that often, and far more often than they claimed, it is no less than that doubt.
double least_doubt_of(const Vector& doubts, const std::vector<bool>& are_wrong, const Truths& truths);

/// For each class, what must be added to its posterior because the cases that all but ruled it out belonged
/// to it far more often than they claimed. Empty if no class needs any.
Vector least_posteriors_of(const EvidenceTable& posteriors, const Truths& truths, double least_doubt);

/// Gives each row its share of those least posteriors. `shares` has kTileRows entries.
void keep_possible(const ClassTile& posteriors, const Vector& least_posteriors, const double* shares);

/// Moves each row's posteriors towards the frequencies under which they hold, until it has about its least
/// doubt. Rows keep their order of doubt.
/// Then each class is multiplied by its factor, if there are any, and each row's total and highest are
/// written.
void keep_doubt(const ClassTile& posteriors, const Vector& frequencies, const double* least_doubts,
                const double* factors, double* total, double* top);

}  // namespace patrec::calibration
