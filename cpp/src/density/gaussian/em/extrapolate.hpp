#pragma once

#include "density/gaussian/moments.hpp"

namespace patrec::mixture {

/// The parabola through the moments of three successive EM steps, which must outlive it.
class Extrapolation {
 public:
  /// Distances are measured in the deviations of `gaussians`, so that units do not matter.
  Extrapolation(const Moments& first, const Moments& second, const Moments& third,
                const GaussianParameters& gaussians);

  /// The stride that would end a geometric approach: 1 / (1 - rate), and at least 1.
  double stride() const { return stride_; }
  /// A stride of 1 gives the third moments. A component that would lose most of its weight, or of
  /// its spread in some direction, goes less far.
  Moments at(double stride) const;

 private:
  void move_component(Index k, double stride, Moments& result) const;
  bool is_safe(Index k, const Moments& result) const;

  const Moments& first_;
  const Moments& second_;
  const Moments& third_;
  const GaussianParameters& gaussians_;
  double stride_ = 1;
};

}  // namespace patrec::mixture
