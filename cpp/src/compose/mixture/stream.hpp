#pragma once

#include "density/gaussian/em/fit.hpp"
#include "patrec/mixture.hpp"

// Stepwise EM. It cannot find clusters, only follow them, so a stream is young until it has had
// ample rows: it keeps them, and fits them afresh as they grow.
namespace patrec::mixture {

inline constexpr Index kMostKeptCells = 1'048'576;

/// The rows with which a stream comes of age, whatever their weights: a few heavy rows show no clusters.
Index ample_rows(Index count, CovarianceType type, Index dims);
/// Whether rows have grown enough to be worth a fresh fit. All such fits cost about three of the last.
bool has_outgrown(Index earlier_rows, Index rows);
RowSample joined(const RowSample* earlier, const DataView& x);

/// The kept rows and a batch, which may be too large to copy.
class RowsInTwoParts final : public Data {
 public:
  RowsInTwoParts(const RowSample& kept, const DataView& batch, const FitContext& context);

  Expectation pass(const Components& components, Scatter form) override;
  RowSample sample(Index max_rows, std::uint64_t random_state) override;

 private:
  const RowSample& kept_;
  DataView batch_;
};

PATREC_API State sample_state(const RowSample& sample);
PATREC_API RowSample sample_from_state(const State& state, Index dims);

/// The moments of `rows[k]` rows from each Gaussian.
Moments as_rows(const GaussianParameters& gaussians, Vector rows);
/// A context for rows of which only the moments are known.
FitContext context_of_moments(const Moments& moments);

/// The components with which to share out a batch, if some have had so few rows that they would
/// never take another: those are widened towards the columns' own variances.
std::optional<Components> with_starved_components_widened(const Fit& earlier, const RowsInMemory& batch);

/// Whether a batch lies far from every component, as when a sorted stream comes to a new cluster.
bool is_unlike(const Components& components, const DataView& batch);
/// Draws from each component, which together weigh as much as its rows.
RowSample stand_ins(const Fit& fit);

/// Shares a batch out among `components`, and blends its moments into those of the earlier rows.
Moments blend_batch(Data& batch, const Components& components, Moments earlier, double learning_decay);
/// The M step on such a blend. The record of the last full run is kept.
Fit after_batch(const Fit& earlier, const Update& update, Moments blend);

}  // namespace patrec::mixture
