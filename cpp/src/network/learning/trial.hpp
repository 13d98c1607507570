#pragma once

#include <optional>

#include "decision/held_out/sample.hpp"
#include "network/learning/examination.hpp"
#include "network/learning/rare_rows.hpp"
#include "runtime/lazy.hpp"

namespace patrec::network {

/// A fitted network's way to its corrections. It keeps a bounded sample of the training rows, in memory only,
/// and examines the network on them when the corrections are first wanted.
class Trial {
 public:
  /// What a network has learned from.
  struct Lessons {
    void add(const BayesianNetwork& network, const DataView& x, std::uint64_t first_draw = 0);

    std::optional<held_out::Sample> sample;
    RareRows rare_rows;
    /// Of rows that are gone, as after a load, or that given parameters stand for; and what they showed.
    double earlier_weight = 0;
    Corrections earlier_corrections;
    Recipe recipe;
  };

  Trial(BayesianNetwork fitted, Lessons lessons);

  const Lessons& lessons() const { return lessons_; }
  const Corrections& corrections() const;

 private:
  BayesianNetwork network_;  ///< under the options of its fit, and without a trial
  Lessons lessons_;
  Lazy<Corrections> found_;
};

/// A copy that keeps no trial.
BayesianNetwork uncalibrated(BayesianNetwork network);

}  // namespace patrec::network
