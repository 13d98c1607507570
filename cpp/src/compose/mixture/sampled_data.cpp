#include "compose/mixture/sampled_data.hpp"

#include <algorithm>

#include "density/gaussian/incomplete.hpp"
#include "runtime/fail.hpp"

namespace patrec::mixture {
namespace {

constexpr Index kSampleRows = 16384;
constexpr Index kSampleCells = 1'048'576;
constexpr Index kSampleRowsPerComponent = 32;

}  // namespace

SampledData::SampledData(Data& data, const MixtureOptions& options, Index most_components)
    : data_(data), options_(options), most_components_(most_components) {
  const Matrix& means = options.means_init;
  require(means.empty() || means.cols() == data.dims(), "means_init must have one column for each of the ",
          data.dims(), " features; got ", means.cols());
}

RowsInMemory& SampledData::sample() {
  if (!sample_) {
    const Index rows = std::max({std::min(kSampleRows, kSampleCells / data_.dims()), 2 * data_.dims(),
                                 kSampleRowsPerComponent * most_components_});
    drawn_ = data_.sample(rows, options_.random_state);
    sample_.emplace(view_of(drawn_), data_.context(), data_.total_weight());
  }
  return *sample_;
}

bool SampledData::can_support(Index count) {
  return static_cast<double>(count) <= data_.total_weight() || count <= sample().rows().rows();
}

const GaussianParameters& SampledData::metric(CovarianceType type) {
  std::optional<GaussianParameters>& metric = metrics_[static_cast<int>(type)];
  if (!metric) {
    const DataView& rows = sample().rows();
    Moments moments = group_moments(rows, {}, 1, scatter_for(type), Missing::allow);
    if (moments.has_gaps()) moments = pilot_moments({rows, {}, moments, data_.context()}, scatter_for(type));
    metric = Components({1.0}, moments.estimate(type, constant_columns(data_.context())), data_.context())
                 .gaussians;
  }
  return *metric;
}

Moments SampledData::overall(Scatter form) {
  return data_.pass(Components({1.0}, metric(CovarianceType::diag)), form).moments;
}

const Survey& SampledData::survey() {
  if (!survey_) survey_.emplace(sample().rows(), context());
  return *survey_;
}

void SampledData::complete() {
  survey();
  metric(CovarianceType::spherical);
  metric(CovarianceType::diag);
  if (scatter_for(storage_of(options_.covariance_type.value_or(CovarianceType::full))) != Scatter::diagonal)
    metric(CovarianceType::tied);
}

}  // namespace patrec::mixture
