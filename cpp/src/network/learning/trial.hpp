#pragma once

#include <optional>

#include "decision/held_out/sample.hpp"
#include "network/learning/corrections.hpp"
#include "runtime/lazy.hpp"

namespace patrec::network {

/// A fitted network's way to its corrections. It keeps a bounded sample of the training rows, in memory only,
/// and tries the network on them when the corrections are first wanted.
class Trial {
 public:
  explicit Trial(Corrections known) : known_(std::move(known)) {}
  /// What is `known` comes from rows that are gone, as after a load.
  Trial(BayesianNetwork fitted, held_out::Sample sample, Corrections known = {});

  /// An empty sample that suits a network and rows like these.
  static held_out::Sample sample_for(const BayesianNetwork& network, const DataView& x);
  /// For a network that has just learned these rows. `earlier` is null if it keeps nothing of others.
  static std::shared_ptr<const Trial> after(const Trial* earlier, const BayesianNetwork& fitted,
                                            const DataView& x);

  const Corrections& corrections() const;

 private:
  BayesianNetwork network_;  ///< under the options of its fit, and without a trial
  std::optional<held_out::Sample> sample_;
  Corrections known_;
  Lazy<Corrections> found_;
};

}  // namespace patrec::network
