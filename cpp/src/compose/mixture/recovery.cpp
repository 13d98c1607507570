#include "compose/mixture/recovery.hpp"

#include <algorithm>
#include <cmath>

namespace patrec::mixture {
namespace {

constexpr double kEmptyShare = 1e-14;
// In nats a row. Runs often reach one maximum with its components in different orders, and rounding
// must not choose between them.
constexpr double kSameObjective = 1e-7;
// So many rows that share a value are a cluster in their own right; fewer may be a coincidence of rounding.
constexpr double kNoCoincidence = 250;
constexpr int kRecoveryRounds = 3;

// Before any regularisation; pooled moments give every component the same.
Vector own_variances(const Moments& moments, Index k) {
  const bool is_pooled = moments.form == Scatter::pooled;
  const Index step = moments.form == Scatter::diagonal ? 1 : moments.dims() + 1;
  const double* scatter = is_pooled ? moments.scatter.data() : moments.scatter.row(k);
  const double weight = is_pooled ? moments.total_weight() : moments.weights[k];
  Vector variances(moments.dims());
  for (Index j = 0; weight > 0 && j < moments.dims(); ++j) variances[j] = scatter[j * step] / weight;
  return variances;
}

// A spherical component meets the floor only if it has no spread in any column.
Matrix spreads_of(const Fit& fit, bool shares_one_variance) {
  const GaussianParameters& gaussians = fit.components.gaussians;
  Matrix spreads(gaussians.count(), gaussians.dims());
  for (Index k = 0; k < gaussians.count(); ++k) {
    Vector own = fit.moments ? own_variances(*fit.moments, k) : gaussians.variances(k);
    if (shares_one_variance) own.assign(own.size(), *std::max_element(own.begin(), own.end()));
    std::copy(own.begin(), own.end(), spreads.row(k));
  }
  return spreads;
}

// A column's variance over the components that have more than `flat`, or infinity. They are taken
// together, so that splitting one of them changes nothing.
double variance_of_the_rest(const Components& components, const Matrix& spreads, Index col, double flat) {
  double weight = 0;
  double mean = 0;
  double scatter = 0;
  for (Index k = 0; k < components.count(); ++k) {
    const double own = components.weights[k];
    if (spreads(k, col) < flat || own == 0) continue;
    const double apart = components.gaussians.means(k, col) - mean;
    scatter += own * (spreads(k, col) + apart * apart * weight / (weight + own));
    weight += own;
    mean += apart * own / weight;
  }
  return weight > 0 ? scatter / weight : kInfinity;
}

// Half a deviation along the column in which a component is widest for that column's scale, with
// the other columns following as they covary. Nothing if it has no spread.
Vector widest_step(const GaussianParameters& gaussians, const Moments& moments, Index k) {
  const Index dims = gaussians.dims();
  const Vector variances = gaussians.variances(k);
  const Vector spreads = own_variances(moments, k);
  Vector share(dims);
  for (Index j = 0; j < dims; ++j) {
    double all = 0;
    for (Index other = 0; other < gaussians.count(); ++other) {
      const double apart = gaussians.means(other, j) - gaussians.means(k, j);
      all += moments.weights[other] * (apart * apart + variances[j]);
    }
    if (spreads[j] > 0 && all > 0) share[j] = variances[j] / all;
  }
  const Index widest = std::max_element(share.begin(), share.end()) - share.begin();
  if (share[widest] == 0) return {};
  const Matrix covariance = gaussians.covariance_matrix(k);
  Vector result(dims);
  for (Index j = 0; j < dims; ++j) result[j] = covariance(widest, j) / (2 * std::sqrt(variances[widest]));
  return result;
}

void split(Moments& moments, Index donor, Index taker, const Vector& step) {
  moments.weights[taker] = moments.weights[donor] /= 2;
  for (Index j = 0; j < moments.dims(); ++j) {
    moments.means(taker, j) = moments.means(donor, j) + step[j];
    moments.means(donor, j) -= step[j];
  }
  if (moments.form == Scatter::pooled) return;
  const Index size = moments.scatter.size() / moments.count();
  for (Index i = 0; i < size; ++i) moments.scatter[taker * size + i] = moments.scatter[donor * size + i] /= 2;
}

// A start in which each of the `failed` components takes half of a large one, while any can be split.
std::optional<Fit> split_for(const std::vector<Index>& failed, const Fit& fit, const Update& update) {
  Moments moments = *fit.moments;
  const double least = 2 * least_rows(fit.components);
  // Each component gives at most once, since `fit` describes it only as it was.
  Vector spare = moments.weights;
  for (const Index k : failed) spare[k] = 0;
  Index restarted = 0;
  while (restarted < length(failed)) {
    const Index donor = std::max_element(spare.begin(), spare.end()) - spare.begin();
    if (spare[donor] <= least) break;
    spare[donor] = 0;
    const Vector step = widest_step(fit.components.gaussians, *fit.moments, donor);
    if (!step.empty()) split(moments, donor, failed[restarted++], step);
  }
  if (restarted == 0) return std::nullopt;
  Fit start(update.maximise(moments, fit.components));
  start.restarted = fit.restarted + restarted;
  return start;
}

}  // namespace

double least_rows(const Components& components) {
  const CovarianceType type = components.gaussians.type;
  if (type == CovarianceType::tied) return 0;
  return type == CovarianceType::full ? static_cast<double>(components.used_dims()) + 0.5 : 1.5;
}

std::vector<Index> failed_components(const Fit& fit) {
  std::vector<Index> failed;
  if (!fit.moments) return failed;
  const Repairs& repairs = fit.components.repairs;
  const double empty = kEmptyShare * fit.moments->total_weight();
  for (Index k = 0; k < fit.components.count(); ++k) {
    const double weight = fit.moments->weights[k];
    const bool is_repaired = std::binary_search(repairs.floored.begin(), repairs.floored.end(), k) ||
                             std::binary_search(repairs.singular.begin(), repairs.singular.end(), k);
    if (weight <= empty || (is_repaired && weight < least_rows(fit.components))) failed.push_back(k);
  }
  return failed;
}

bool is_flag(const FitContext& context, Index col) {
  // Only a column whose values all lie at its two ends has so large a variance.
  const double most = (context.mean[col] - context.minimum[col]) * (context.maximum[col] - context.mean[col]);
  return most > 0 && context.variance[col] > (1 - 1e-6) * most;
}

double unearned_likelihood(const Fit& fit, const FitContext& context, Columns columns, double most_rows) {
  // A component with less of a flag's variance than this holds one value of it.
  constexpr double kFlat = 1e-4;
  const bool of_flags = columns == Columns::flags;
  const GaussianParameters& gaussians = fit.components.gaussians;
  const Vector& weights = fit.components.weights;
  const Matrix spreads = spreads_of(fit, !of_flags && gaussians.type == CovarianceType::spherical);
  Vector flat = context.variance;
  Vector widths = context.variance;
  for (Index j = 0; j < gaussians.dims(); ++j) {
    flat[j] *= of_flags ? kFlat : flat_share(context);
    // The whole column's width would also take away what a cluster gains by lying apart.
    if (!of_flags) widths[j] = std::min(widths[j], variance_of_the_rest(fit.components, spreads, j, flat[j]));
  }
  double total = 0;
  for (Index k = 0; k < gaussians.count(); ++k) {
    if (fit.moments && fit.moments->weights[k] >= most_rows) continue;
    const Vector variances = gaussians.variances(k);
    for (Index j = 0; j < gaussians.dims(); ++j) {
      if (is_flag(context, j) != of_flags || !(spreads(k, j) < flat[j] && variances[j] > 0)) continue;
      total += weights[k] * std::max(0.0, 1 + std::log(widths[j] / variances[j])) / 2;
    }
  }
  return total;
}

bool is_better(const Fit& fit, const Fit& other, const Update& update) {
  if (update.needs_every_component()) {
    const Index surplus = length(failed_components(fit)) - length(failed_components(other));
    if (surplus != 0) return surplus < 0;
  }
  const double most_rows = update.is_maximum_likelihood() ? kNoCoincidence : kInfinity;
  const auto earned = [&](const Fit& one) {
    return one.objective() / update.objective_unit() -
           unearned_likelihood(one, update.context(), Columns::flags) -
           unearned_likelihood(one, update.context(), Columns::others, most_rows);
  };
  return earned(fit) > earned(other) + kSameObjective;
}

Fit run_with_recovery(Data& data, const Update& update, Fit start, const Stopping& stopping) {
  Fit fit = run_em(data, update, std::move(start), stopping);
  if (!update.needs_every_component() || stopping.max_iter == 0) return fit;
  for (int round = 0; round < kRecoveryRounds; ++round) {
    const std::vector<Index> failed = failed_components(fit);
    if (failed.empty()) break;
    std::optional<Fit> restart = split_for(failed, fit, update);
    if (!restart) break;
    Fit retry = run_em(data, update, std::move(*restart), {stopping.max_iter, stopping.tol});
    // A far outlier takes a component again whatever the start, and the first fit then stands.
    if (failed_components(retry).size() >= failed.size()) break;
    fit = std::move(retry);
  }
  return fit;
}

}  // namespace patrec::mixture
