#include <algorithm>

#include "patrec/neighbors.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

constexpr const char* kAlgorithmNames[] = {"auto", "kd_tree", "brute"};

/// In the order of `Metric`, and then those of kAliases.
const std::initializer_list<const char*> kMetricNames = {
    "minkowski",   "euclidean",  "manhattan",   "chebyshev", "cosine",  "mahalanobis", "precomputed",
    "sqeuclidean", "seuclidean", "correlation", "haversine", "hamming", "jaccard",     "dice",
    "canberra",    "braycurtis", "p",           "l2",        "l1",      "cityblock",   "infinity"};
constexpr Metric kAliases[] = {Metric::minkowski, Metric::euclidean, Metric::manhattan, Metric::manhattan,
                               Metric::chebyshev};

}  // namespace

void SearchOptions::read_algorithm(const State& entry) {
  const int choice = entry.choice({"auto", "kd_tree", "brute", "ball_tree"});
  algorithm = choice == 3 ? SearchAlgorithm::kd_tree : static_cast<SearchAlgorithm>(choice);
}

void SearchOptions::read_metric(const State& entry) {
  const auto first_alias = static_cast<int>(kMetricNames.size() - std::size(kAliases));
  int choice = 0;
  try {
    choice = entry.choice(kMetricNames);
  } catch (const InvalidArgument& error) {
    fail(error.what(), "; for another metric, give its distances with metric='precomputed'");
  }
  metric = choice < first_alias ? static_cast<Metric>(choice) : kAliases[choice - first_alias];
}

void SearchOptions::read_metric_params(const State& entry) {
  if (entry.type() != State::Type::map) entry.reject("a dict");
  for (const State& parameter : entry.items()) {
    const std::string& key = parameter.name();
    require(parameter.is_null() || key == "p" || key == "w" || key == "V" || key == "VI",
            "metric_params takes 'p', 'w', 'V' and 'VI'; got '", key, "'");
  }
  entry.read("p", p);
  entry.read("w", column_weights);
  entry.read("VI", inverse_covariance);
  if (metric == Metric::standardized_euclidean) {
    entry.read("V", variances);
  } else {
    entry.read("V", covariance);
  }
}

void SearchOptions::check_together() const {
  if (metric == Metric::mahalanobis) {
    require(covariance.empty() != inverse_covariance.empty(),
            "metric='mahalanobis' needs either the covariance or its inverse: give metric_params={'V': ...} "
            "or {'VI': ...}");
  } else {
    require(covariance.empty() && inverse_covariance.empty(),
            "a matrix in metric_params, 'V' or 'VI', belongs to metric='mahalanobis'");
  }
  require(variances.empty() == (metric != Metric::standardized_euclidean),
          "metric='seuclidean' goes with the columns' variances as metric_params={'V': ...}");
  require(column_weights.empty() || metric == Metric::minkowski,
          "metric_params['w'] belongs to metric='minkowski'");
  require_finite("metric_params['V']", covariance);
  require_finite("metric_params['VI']", inverse_covariance);
  require_finite("metric_params['V']", variances);
  require_finite("metric_params['w']", column_weights);
  for (Index j = 0; j < length(variances); ++j) {
    require(variances[j] > 0, "metric_params['V'] must be positive; got ", variances[j], " for column ", j,
            ", so drop that column or give it any variance");
  }
  for (Index j = 0; j < length(column_weights); ++j) {
    require(column_weights[j] >= 0, "metric_params['w'] cannot be negative; got ", column_weights[j],
            " for column ", j);
  }
}

State SearchOptions::store_algorithm() const { return kAlgorithmNames[static_cast<int>(algorithm)]; }
State SearchOptions::store_metric() const { return kMetricNames.begin()[static_cast<int>(metric)]; }

State SearchOptions::store_metric_params() const {
  State params;
  if (!covariance.empty()) params.set("V", covariance);
  if (!inverse_covariance.empty()) params.set("VI", inverse_covariance);
  if (!variances.empty()) params.set("V", variances);
  if (!column_weights.empty()) params.set("w", column_weights);
  return params;
}

}  // namespace patrec
