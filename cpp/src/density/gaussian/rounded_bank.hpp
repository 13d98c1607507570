#pragma once

#include "density/gaussian/bank.hpp"
#include "density/gaussian/rounding.hpp"

namespace patrec {

/// A bank's Gaussians in float32.
class RoundedBank {
 public:
  explicit RoundedBank(const GaussianBank& bank);

  /// As `score_rows`, but in float32 where the rows are, and where posteriors under these offsets and log
  /// priors allow it. The priors may be null. `tile` is only scratch.
  static void score(const GaussianBank& bank, const double* offsets, const double* log_priors,
                    const DataView& rows, double* tile, double* out, Index stride, double* scratch);

 private:
  static void exact_log_density(const GaussianBank& bank, Index k, double offset, const double* tile,
                                Index rows, double* out, double* scratch);
  void measure_errors(const GaussianBank& bank, const Vector& scales);
  double error_at(double squared_distance, double length) const;
  void log_densities(const GaussianBank& bank, const double* offsets, const float* tile,
                     const kernels::ClassTile& out, float* scratch) const;

  FloatFrame frame_;
  std::vector<float> means_;
  std::vector<float> factors_;  ///< empty if float32 does not suit the bank
  double error_by_distance_ = 0;
  double error_by_length_ = 0;
  double longest_mean_ = 0;
};

}  // namespace patrec
