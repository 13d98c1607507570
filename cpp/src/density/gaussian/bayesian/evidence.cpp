#include "density/gaussian/bayesian/evidence.hpp"

#include <cmath>
#include <map>

#include "density/gaussian/regularise.hpp"
#include "linalg/large.hpp"
#include "linalg/linalg.hpp"
#include "model/pack.hpp"
#include "runtime/fail.hpp"

namespace patrec::bayesian {
namespace {

// Within a block, the rows that have the same gaps share one inverse.
constexpr Index kBlockRows = 16384;

struct PatternSums {
  double weight = 0;
  Vector deviations;
};

// Keyed by the columns that are missing.
using Patterns = std::map<std::vector<Index>, PatternSums>;

Patterns sum_by_pattern(const DataView& rows, const Vector& centre) {
  const Index dims = rows.cols();
  Patterns patterns;
  Vector row(dims);
  std::vector<Index> gaps;
  for (Index r = 0; r < rows.rows(); ++r) {
    linalg::check_interrupt_at(r);
    pack_rows(rows.slice(r, 1), centre.data(), row.data(), dims, Missing::allow);
    gaps.clear();
    for (Index j = 0; j < dims; ++j) {
      if (!std::isnan(row[j])) continue;
      gaps.push_back(j);
      row[j] = 0;
    }
    PatternSums& sums = patterns[gaps];
    const double weight = rows.weight(r);
    sums.weight += weight;
    sums.deviations.resize(dims);
    for (Index j = 0; j < dims; ++j) sums.deviations[j] += weight * row[j];
  }
  return patterns;
}

Evidence evidence_with_gaps(const DataView& x, const Matrix& covariance, const Vector& centre) {
  const Index dims = x.cols();
  const auto add = [&](Evidence& total, Index begin, Index count, int /*worker*/) {
    for (const auto& [gaps, sums] : sum_by_pattern(x.slice(begin, count), centre)) {
      if (length(gaps) == dims) continue;
      check_interrupt();
      const Matrix precision = inverse_of(covariance, gaps);
      for (Index i = 0; i < precision.size(); ++i) total.precision[i] += sums.weight * precision[i];
      add_product(total.pull, precision, sums.deviations);
    }
  };
  return parallel_reduce(
      x.rows(), kBlockRows, static_cast<double>(dims * dims + 100), dims * (dims + 2) * Index{sizeof(double)},
      [&] { return Evidence{linalg::zeros({dims, dims}), centre, Vector(dims)}; }, add,
      [](Evidence& into, const Evidence& from) { into.merge(from); });
}

}  // namespace

Matrix inverse_of(const Matrix& matrix, const std::vector<Index>& absent) {
  const auto factor = whitening_factor(matrix.data(), matrix.rows(), absent);
  if (!factor) fail("a covariance is too near singular, or too large, to be inverted; rescale the data");
  return linalg::multiply(factor->inverse_root, factor->inverse_root, linalg::Transpose::first);
}

void add_product(Vector& sum, const Matrix& matrix, const Vector& vector) {
  for (Index i = 0; i < matrix.rows(); ++i) {
    linalg::check_interrupt_at(i);
    for (Index j = 0; j < matrix.cols(); ++j) sum[i] += matrix(i, j) * vector[j];
  }
}

Evidence Evidence::of_rows(const DataView& x, const Matrix& covariance) {
  FitContext own = FitContext::describe(x, Missing::allow);
  for (double& mean : own.mean) mean = std::isnan(mean) ? 0 : mean;
  if (own.has_missing) return evidence_with_gaps(x, covariance, own.mean);
  Evidence evidence = of_prior(std::move(own.mean), covariance);
  for (double& value : evidence.precision) value *= own.total_weight;
  return evidence;
}

Evidence Evidence::of_prior(Vector mean, const Matrix& covariance) {
  return {inverse_of(covariance), std::move(mean), Vector(covariance.rows())};
}

void Evidence::merge(const Evidence& other) {
  const Index dims = length(centre);
  require(length(other.centre) == dims, "these statistics come from rows with different columns");
  Vector offset(dims);
  for (Index j = 0; j < dims; ++j) {
    if (precision(j, j) == 0) centre[j] = other.centre[j];
    offset[j] = other.centre[j] - centre[j];
    pull[j] += other.pull[j];
  }
  add_product(pull, other.precision, offset);
  for (Index i = 0; i < precision.size(); ++i) precision[i] += other.precision[i];
}

State Evidence::state() const {
  return State::map().set("precision", triangles_state(precision)).set("centre", centre).set("pull", pull);
}

Evidence Evidence::from_state(const State& state) {
  Vector centre = state["centre"].vector();
  const Index dims = length(centre);
  require(dims > 0, "these statistics have no columns");
  return {triangles_from_state(state["precision"], {dims, dims}), std::move(centre),
          state["pull"].vector(dims)};
}

}  // namespace patrec::bayesian
