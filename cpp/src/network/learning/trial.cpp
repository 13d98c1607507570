#include "network/learning/trial.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/pack.hpp"

namespace patrec::network {
namespace {

using held_out::LabelledRows;
using held_out::Sample;
using held_out::Trials;

constexpr Index kRowsToRefit = 16384;
constexpr Index kRowsToSubtract = 4096;
constexpr Index kRowsBesideRarest = 65536;
constexpr Index kMostCells = Index{1} << 19;
constexpr Index kFolds = 5;

/// A weight counts as so many rows, which may recur by chance, as the cells of a table of counts do.
Trials trials_of(const Sample& sample) {
  const LabelledRows given = sample.rows();
  const double total = std::accumulate(given.own_weights.begin(), given.own_weights.end(), 0.0);
  const double unit = std::max(total / static_cast<double>(sample.capacity()), 1.0);
  LabelledRows copies;
  std::vector<Index> rows;
  for (Index r = 0; r < given.size(); ++r) {
    const double count = std::max(std::floor(given.own_weights[r] / unit), 1.0);
    rows.insert(rows.end(), static_cast<Index>(count), r);
    copies.weights.resize(rows.size(), given.weights[r] / count);
    copies.own_weights.resize(rows.size(), given.own_weights[r] / count);
  }
  copies.dense = copy_rows(given.unweighted().select_rows(rows), Missing::allow);
  copies.classes.resize(rows.size());
  const double growth = static_cast<double>(rows.size()) / static_cast<double>(given.size());
  return {std::move(copies), sample.table_rows() * growth, kFolds};
}

}  // namespace

BayesianNetwork uncalibrated(BayesianNetwork network) {
  BayesianNetworkOptions options = network.options();
  options.calibration = Calibration::none;
  network.set_options(options);
  return network;
}

void Trial::Lessons::add(const BayesianNetwork& network, const DataView& x, std::uint64_t first_draw) {
  const std::vector<std::int32_t> ranks = rare_rows.rank(network, x);
  if (!sample) {
    // A rare state is decided only if the others are shown to pass for it even more seldom than it comes.
    const bool has_rarest = std::count(ranks.begin(), ranks.end(), RareRows::kRanks - 1) > 0;
    const Index rows = has_leaves(network) ? kRowsToRefit : has_rarest ? kRowsBesideRarest : kRowsToSubtract;
    sample.emplace(RareRows::kRanks, Sample::capacity_for(x, rows, kMostCells));
  }
  sample = sample->with_rows(x, ranks, {}, first_draw);
}

Trial::Trial(BayesianNetwork fitted, Lessons lessons)
    : network_(uncalibrated(std::move(fitted))), lessons_(std::move(lessons)) {}

const Corrections& Trial::corrections() const {
  if (!lessons_.sample || lessons_.sample->size() == 0) return lessons_.earlier_corrections;
  return found_.get([&] {
    const Trials trials = trials_of(*lessons_.sample);
    const double weight =
        trials.sample.view().total_weight() * trials.table_rows / static_cast<double>(trials.sample.size());
    const double share = weight / (weight + lessons_.earlier_weight);
    Corrections earlier;
    for (const auto& [variable, correction] : lessons_.earlier_corrections) {
      if (!correction.is_outgrown(network_.state_weights(variable))) earlier.emplace(variable, correction);
    }
    // A few rows cannot overrule what many showed before they were gone.
    if (share < 0.5 && trials.sample.size() < lessons_.sample->capacity() / 2) return earlier;
    return examine(network_, lessons_.recipe, trials, share, earlier);
  });
}

}  // namespace patrec::network
