#pragma once

#include <optional>

#include "density/gaussian/em/remedies.hpp"
#include "patrec/mixture.hpp"

namespace patrec::mixture {

/// The rows of a fit, with a bounded sample of them. Each part is made when it is first wanted.
class SampledData {
 public:
  /// No mixture will have more than `most_components`.
  SampledData(Data& data, const MixtureOptions& options, Index most_components);

  Data& all() const { return data_; }
  const FitContext& context() const { return data_.context(); }
  const MixtureOptions& options() const { return options_; }
  RowsInMemory& sample();
  const Survey& survey();
  /// One Gaussian whose Mahalanobis distance is the columns' own units (spherical), standardised
  /// ones (diag) or whitened ones (tied).
  const GaussianParameters& metric(CovarianceType type);
  /// Whether there are rows enough for so many components.
  bool can_support(Index count);
  /// The moments of all the rows as one group. Takes a pass.
  Moments overall(Scatter form);
  /// Makes every part, after which threads may share this.
  void complete();

 private:
  Data& data_;
  const MixtureOptions& options_;
  Index most_components_;
  RowSample drawn_;
  std::optional<RowsInMemory> sample_;
  std::optional<Survey> survey_;
  std::optional<GaussianParameters> metrics_[4];
};

}  // namespace patrec::mixture
