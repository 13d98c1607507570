#pragma once

#include "density/gaussian/em/fit.hpp"
#include "patrec/mixture.hpp"
#include "runtime/random.hpp"

namespace patrec::mixture {

/// Finds starts for EM on a bounded sample of the rows, which is drawn once and only if needed.
class Starts {
 public:
  /// No start will have more than `most_components`.
  Starts(Data& data, const MixtureOptions& options, Index most_components);

  Data& data() const { return data_; }
  const MixtureOptions& options() const { return options_; }
  /// Distinct attempts draw distinct random numbers.
  Fit find(const Update& update, Index count, Index attempt);
  /// Whether there are rows enough for so many components.
  bool can_support(Index count);
  /// The moments of all the rows as one group. Takes a pass.
  Moments overall(Scatter form);

 private:
  RowsInMemory& sample();
  /// One Gaussian whose Mahalanobis distance is the columns' own units (spherical), standardised
  /// ones (diag) or whitened ones (tied).
  const GaussianParameters& metric(CovarianceType type);
  Fit best_short_run(const Update& update, Index count, Random& random);
  Components first_guess(const Update& update, Index count, Random& random);

  Data& data_;
  const MixtureOptions& options_;
  Index most_components_;
  RowSample drawn_;
  std::optional<RowsInMemory> sample_;
  std::optional<GaussianParameters> metrics_[4];
};

/// The best of `n_init` runs.
Fit fit_mixture(Starts& starts, const Update& update, Index count);
/// One run from an earlier fit of the same structure.
Fit continue_mixture(Data& data, const Update& update, const MixtureOptions& options, const Fit& earlier);
/// Throws unless the options and the data suit the mixture from which `what` is to go on.
void require_same_structure(const char* what, const MixtureOptions& options, const Fit& earlier, Index dims);

}  // namespace patrec::mixture
