#pragma once

#include <cstdint>

#include "patrec/state.hpp"

namespace patrec {

/// The structure of the covariances of K Gaussians in d dimensions. The first four are also the ways to hold
/// them.
enum class CovarianceType : std::uint8_t {
  full,       ///< a matrix each: (K, d, d)
  tied,       ///< one matrix for all: (d, d)
  diag,       ///< a variance for each column of each: (K, d)
  spherical,  ///< one variance each: (K,)
  // The families of Celeux and Govaert (1995), as mclust names them. The letters say whether volume, shape
  // and orientation are Equal, Vary, or are those of the Identity.
  // clang-format off
  EII, VII, EEI, VEI, EVI, VVI, EEE, VEE, EVE, VVE, EEV, VEV, EVV, VVV
  // clang-format on
};

inline constexpr const char* kCovarianceTypes = "full tied diag spherical";
inline constexpr const char* kCovarianceFamilies =
    "full tied diag spherical EII VII EEI VEI EVI VVI EEE VEE EVE VVE EEV VEV EVV VVV";

PATREC_API const char* to_string(CovarianceType type);
/// Reads one of kCovarianceFamilies.
PATREC_API CovarianceType covariance_type_from(const State& name);
/// Which of the first four holds covariances of this type.
PATREC_API CovarianceType storage_of(CovarianceType type);
PATREC_API Shape covariance_shape(CovarianceType type, Index n_gaussians, Index n_features);

}  // namespace patrec
