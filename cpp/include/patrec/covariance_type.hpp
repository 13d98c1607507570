#pragma once

#include <cstdint>

#include "patrec/state.hpp"

namespace patrec {

/// The structure of the covariances of K Gaussians in d dimensions, and the shape that holds them.
enum class CovarianceType : std::uint8_t {
  full,      ///< a matrix each: (K, d, d)
  tied,      ///< one matrix for all: (d, d)
  diag,      ///< a variance for each column of each: (K, d)
  spherical  ///< one variance each: (K,)
};

inline constexpr const char* kCovarianceTypes = "full tied diag spherical";

PATREC_API const char* to_string(CovarianceType type);
/// Reads "full", "tied", "diag" or "spherical".
PATREC_API CovarianceType covariance_type_from(const State& name);
PATREC_API Shape covariance_shape(CovarianceType type, Index n_gaussians, Index n_features);

}  // namespace patrec
