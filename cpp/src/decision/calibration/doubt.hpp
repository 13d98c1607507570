#pragma once

#include "decision/calibration/log_linear.hpp"

// A model's vastest margins often belong to wild rows, of which it knows least. So no case is held surer than
// the surest held-out cases proved to be.
namespace patrec::calibration {

/// The lowest error rate, erring high, of any number of the surest cases.
double least_doubt_of(const Vector& doubts, const std::vector<bool>& are_wrong, const Truths& truths);

/// Moves each row's posteriors towards the frequencies under which they hold, until it has about its least
/// doubt. Rows keep their order of doubt.
void keep_doubt(const ClassTile& posteriors, const Vector& frequencies, const double* least_doubts);

}  // namespace patrec::calibration
