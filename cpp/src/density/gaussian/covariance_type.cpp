#include "patrec/covariance_type.hpp"

#include <initializer_list>
#include <string_view>

namespace patrec {
namespace {

const std::initializer_list<const char*> kTypeNames = {"full", "tied", "diag", "spherical", "EII", "VII",
                                                       "EEI",  "VEI",  "EVI",  "VVI",       "EEE", "VEE",
                                                       "EVE",  "VVE",  "EEV",  "VEV",       "EVV", "VVV"};

}  // namespace

const char* to_string(CovarianceType type) { return kTypeNames.begin()[static_cast<int>(type)]; }

CovarianceType covariance_type_from(const State& name) {
  return static_cast<CovarianceType>(name.choice(kTypeNames));
}

CovarianceType storage_of(CovarianceType type) {
  if (type < CovarianceType::EII) return type;
  const std::string_view letters = to_string(type);
  if (letters[1] == 'I') return CovarianceType::spherical;
  if (letters[2] == 'I') return CovarianceType::diag;
  return type == CovarianceType::EEE ? CovarianceType::tied : CovarianceType::full;
}

Shape covariance_shape(CovarianceType type, Index n_gaussians, Index n_features) {
  switch (storage_of(type)) {
    case CovarianceType::full: return {n_gaussians, n_features, n_features};
    case CovarianceType::tied: return {n_features, n_features};
    case CovarianceType::diag: return {n_gaussians, n_features};
    default: return {n_gaussians};
  }
}

}  // namespace patrec
