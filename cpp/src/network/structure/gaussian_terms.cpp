#include "network/structure/gaussian_terms.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "network/learning/regression.hpp"
#include "network/learning/statistics.hpp"
#include "runtime/constants.hpp"

namespace patrec::structure {
namespace {

/// The doubles of prepared moments, apart from those without a discrete parent.
constexpr Index kMostPrepared = 1U << 22U;
constexpr double kSafeShare = 1e-4;

}  // namespace

GaussianTerms::GaussianTerms(const TrainingTable& table)
    : table_(table),
      missing_(table.has_gaps() ? Missing::allow : Missing::reject),
      positions_(table.n_variables()) {
  for (Index j = 0; j < table.n_variables(); ++j) {
    positions_[j] = length(continuous_);
    if (!table.is_discrete(j)) continuous_.push_back(j);
  }
}

std::pair<std::vector<Index>, std::vector<Index>> GaussianTerms::divide(
    const std::vector<Index>& parents) const {
  std::pair<std::vector<Index>, std::vector<Index>> kinds;
  kinds.second.reserve(parents.size() + 1);
  for (const Index parent : parents)
    (table_.is_discrete(parent) ? kinds.first : kinds.second).push_back(parent);
  std::sort(kinds.first.begin(), kinds.first.end());
  return kinds;
}

void GaussianTerms::prepare(const std::vector<Index>& parents) {
  const std::vector<Index> switches = divide(parents).first;
  if (missing_ == Missing::allow || continuous_.empty() || prepared_.count(switches) > 0) return;
  const Shape sizes = table_.shape_of(switches);
  const Index size =
      switches.empty() ? 0 : element_count(sizes) * network::moment_cell_size(length(continuous_));
  if (prepared_size_ + size > kMostPrepared) return;
  prepared_size_ += size;
  prepared_[switches] = network::family_moments(table_.view(), switches, sizes, continuous_, missing_);
}

Vector GaussianTerms::moments(const DataView& rows, const std::vector<Index>& switches,
                              const std::vector<Index>& members) const {
  const auto found = prepared_.find(switches);
  if (found == prepared_.end())
    return network::family_moments(rows, switches, table_.shape_of(switches), members, missing_);
  const Vector& all = found->second;
  const Index dims = length(continuous_);
  const Index size = network::moment_cell_size(dims);
  Vector cells;
  cells.reserve(length(all) / size * network::moment_cell_size(length(members)));
  for (Index start = 0; start < length(all); start += size) {
    cells.push_back(all[start]);
    for (const Index i : members) cells.push_back(all[start + 1 + positions_[i]]);
    for (const Index i : members) {
      for (const Index j : members)
        cells.push_back(all[start + 1 + dims + positions_[i] * dims + positions_[j]]);
    }
  }
  return cells;
}

double GaussianTerms::log_likelihood(const DataView& rows, Index child,
                                     const std::vector<Index>& parents) const {
  auto [switches, members] = divide(parents);
  members.push_back(child);
  const Vector cells = moments(rows, switches, members);
  const Index dims = length(members);
  return network::regression_log_likelihood(cells, dims, network::fit_regressions(cells, dims, 0));
}

double GaussianTerms::log_likelihood(Index child, const std::vector<Index>& parents) const {
  return log_likelihood(table_.view(), child, parents);
}

// Cholesky's rows of the parents, to which the child and then each candidate is the next.
Vector GaussianTerms::quick_log_likelihoods(Index child, const std::vector<Index>& parents,
                                            const std::vector<Index>& candidates) const {
  Vector terms(candidates.size(), kNaN);
  const auto found = prepared_.find({});
  const auto is_discrete = [&](Index v) { return table_.is_discrete(v); };
  if (found == prepared_.end() || std::any_of(parents.begin(), parents.end(), is_discrete)) return terms;
  const Index dims = length(continuous_);
  const Index k = length(parents);
  const double weight = found->second[0];
  const auto scatter = [&](Index a, Index b) {
    return found->second[1 + dims + positions_[a] * dims + positions_[b]];
  };
  Matrix rows(k + 2, k + 1);
  // Returns the scatter that the first `count` parents leave, or NaN if rounding could matter.
  const auto eliminate = [&](Index v, Index count, double* row) {
    double rest = scatter(v, v);
    for (Index i = 0; i < count; ++i) {
      row[i] = (scatter(parents[i], v) - std::inner_product(row, row + i, rows.row(i), 0.0)) / rows(i, i);
      rest -= row[i] * row[i];
    }
    return rest > kSafeShare * scatter(v, v) ? rest : kNaN;
  };
  for (Index i = 0; i < k; ++i) rows(i, i) = std::sqrt(eliminate(parents[i], i, rows.row(i)));
  const double residual = eliminate(child, k, rows.row(k));
  double* row = rows.row(k + 1);
  for (Index i = 0; i < length(candidates); ++i) {
    if (is_discrete(candidates[i])) continue;
    const double own = eliminate(candidates[i], k, row);
    const double shared = scatter(child, candidates[i]) - std::inner_product(row, row + k, rows.row(k), 0.0);
    const double left = residual - shared * (shared / own);
    if (left > kSafeShare * scatter(child, child))
      terms[i] = -0.5 * weight * (kLogTwoPi + 1 + std::log(left / weight));
  }
  return terms;
}

double GaussianTerms::gain(Index child, const std::vector<Index>& parents, Index added) const {
  DataView rows = table_.view();
  if (missing_ == Missing::allow) {
    std::vector<Index> observing;
    for (Index r = 0; r < table_.rows(); ++r) {
      if (table_.is_observed(r, added)) observing.push_back(r);
    }
    rows = rows.select_rows(std::move(observing));
  }
  return log_likelihood(rows, child, followed_by(parents, added)) - log_likelihood(rows, child, parents);
}

double GaussianTerms::n_parameters(const std::vector<Index>& parents) const {
  double configurations = 1;
  double each = network::Regression::kExtra;
  for (const Index parent : parents) {
    if (table_.is_discrete(parent)) {
      configurations *= static_cast<double>(table_.n_states(parent));
    } else {
      ++each;
    }
  }
  return configurations * each;
}

}  // namespace patrec::structure
