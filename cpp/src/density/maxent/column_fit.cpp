#include <cmath>
#include <numeric>

#include "density/maxent/column.hpp"
#include "density/maxent/polynomial.hpp"
#include "density/maxent/solver.hpp"
#include "model/pack.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec::maxent {
namespace {

/// Where the mass lies, roughly.
struct Location {
  double centre;
  double scale;
};

/// From what is known of the mean and the deviation; NaN stands for what is not.
Location locate(const Constraints& constraints, double mean, double deviation) {
  const bool is_finite_set = !constraints.support.empty();
  const double low = is_finite_set ? constraints.support[0] : constraints.domain.low;
  const double high = is_finite_set ? *(constraints.support.end() - 1) : constraints.domain.high;
  if (std::isnan(mean)) {
    mean = std::isfinite(high - low) ? low + 0.5 * (high - low) : std::clamp(0.0, low, high);
  }
  const double room = is_finite_set ? high - low : std::min(mean - low, high - mean);
  const double scale = deviation > 0 ? deviation : room;
  return {mean, std::isnormal(scale) && scale > 0 ? scale : 1.0};
}

std::string name_of_mean(const Constraints& constraints, Index number) {
  if (constraints.features != nullptr) return concat("the mean of features[", number, "]");
  return number == 0 ? "E x" : concat("E x^", number + 1);
}

std::string name_of_domain(const Constraints& constraints) {
  if (!constraints.support.empty()) return "the support";
  return concat("[", constraints.domain.low, ", ", constraints.domain.high, "]");
}

/// The exponential or Gaussian density with the first moments of t.
Vector start_of_powers(Index count, Interval domain) {
  Vector start(count);
  if (count >= 2) start[1] = -0.5;
  if (count == 1 && -domain.low != domain.high) start[0] = -domain.low < domain.high ? -1 : 1;
  return start;
}

Problem problem_of(const Constraints& constraints, const ColumnDensity& density, Location location) {
  const auto standardise = [&](double x) { return (x - density.origin) / density.scale; };
  Problem problem;
  problem.features = constraints.features;
  problem.targets = density.means;
  problem.domain = {standardise(constraints.domain.low), standardise(constraints.domain.high)};
  for (const double value : constraints.support) problem.support.push_back(standardise(value));
  problem.centre = standardise(location.centre);
  problem.scale = location.scale / density.scale;
  problem.start = constraints.features != nullptr ? Vector(constraints.count)
                                                  : start_of_powers(constraints.count, problem.domain);
  return problem;
}

/// How many means it takes, from the first on, for nothing to have them.
Index first_unmatched(Problem problem) {
  const Vector targets = problem.targets;
  for (Index count = 1; count < length(targets); ++count) {
    problem.targets.assign(targets.begin(), targets.begin() + count);
    problem.start.assign(count, 0.0);
    if (solve(problem).outcome == Solution::Outcome::unmatched) return count;
  }
  return length(targets);
}

/// Finds the coefficients of a density whose origin, scale and means are set. Errors show the means
/// as `shown`, and end in `remedy`.
void solve_for(ColumnDensity& density, const Constraints& constraints, Location location, const Vector& shown,
               const std::string& what, const char* remedy) {
  const Problem problem = problem_of(constraints, density, location);
  const auto refuse = [&](Index count) {
    fail("no density on ", name_of_domain(constraints), " has ", what, ": ",
         name_of_mean(constraints, count - 1), " = ", shown[count - 1], " is impossible",
         count > 1 ? " given those before it; " : "; ", remedy);
  };
  const bool has_exact_test = constraints.features == nullptr && constraints.support.empty();
  if (has_exact_test) {
    if (const Index order = first_impossible_moment(problem.targets, problem.domain)) refuse(order);
  }
  Solution solution = solve(problem);
  if (solution.outcome == Solution::Outcome::unmatched && !has_exact_test) refuse(first_unmatched(problem));
  require(solution.outcome != Solution::Outcome::unattained, "no density of greatest entropy on ",
          name_of_domain(constraints), " has ", what,
          ": the entropy keeps growing as mass moves outwards; give finite bounds, or match other moments");
  require(solution.outcome == Solution::Outcome::solved, "float64 is too coarse to find a density with ",
          what, ", which are impossible or nearly so; match fewer moments, or give a support");
  const double log_scale = constraints.support.empty() ? std::log(density.scale) : 0.0;
  const Vector& multipliers = solution.multipliers;
  const double offset =
      std::inner_product(multipliers.begin(), multipliers.end(), density.means.begin(), 0.0);
  density.coefficients = {-offset - solution.entropy - log_scale};
  density.coefficients.insert(density.coefficients.end(), multipliers.begin(), multipliers.end());
  density.edges = std::move(solution.edges);
}

ColumnDensity placed_at(const Constraints& constraints, Location location) {
  ColumnDensity density;
  if (constraints.features == nullptr) {
    density.origin = location.centre;
    density.scale = location.scale;
  }
  return density;
}

Vector feature_means(const Constraints& constraints, const ColumnDensity& density, const DataView& column) {
  constexpr Index kBlock = 4096;
  const double total_weight = column.total_weight();
  Vector means(constraints.count);
  Vector values(kBlock);
  for (Index begin = 0; begin < column.rows(); begin += kBlock) {
    check_interrupt();
    const Index count = std::min(kBlock, column.rows() - begin);
    pack_rows(column.slice(begin, count), &density.origin, values.data(), 1, Missing::reject);
    for (Index i = 0; i < count; ++i) values[i] /= density.scale;
    const Matrix features = evaluate(constraints.features, constraints.count, {values.data(), count});
    for (Index k = 0; k < constraints.count; ++k) {
      double total = 0;
      for (Index i = 0; i < count; ++i) {
        if (!std::isfinite(features(k, i))) {
          fail(name_of_mean(constraints, k), " is infinite because of row ", column.source_row(begin + i),
               ", ", column.column_label(0), "; drop the row or change the features");
        }
        total += column.weight(begin + i) * features(k, i);
      }
      means[k] += total / total_weight;
    }
  }
  return means;
}

}  // namespace

ColumnDensity ColumnDensity::from_data(const Constraints& constraints, const DataView& column,
                                       const std::string& what) {
  const FitContext own = FitContext::describe(column, Missing::reject);
  const bool has_spread = !own.is_constant(0) && (constraints.count >= 2 || constraints.features != nullptr);
  const double mean = own.is_constant(0) ? own.minimum[0] : own.mean[0];
  const Location location = locate(constraints, constraints.count > 0 ? mean : kNaN,
                                   has_spread ? std::sqrt(own.variance[0]) : kNaN);
  ColumnDensity density = placed_at(constraints, location);
  density.means = feature_means(constraints, density, column);
  solve_for(density, constraints, location, transform_moments(density.means, density.origin, density.scale),
            "the moments of " + what,
            "the column has too few distinct values, so match fewer moments or give a support");
  return density;
}

ColumnDensity ColumnDensity::from_moments(const Constraints& constraints, const Vector& moments) {
  const Index n_powers = constraints.features == nullptr ? constraints.count : 0;
  const double mean = n_powers >= 1 ? moments[0] : kNaN;
  double variance = n_powers >= 2 ? moments[1] - mean * mean : kNaN;
  if (std::abs(variance) <= 4 * kEpsilon * mean * mean) variance = 0;
  const Location location = locate(constraints, mean, std::sqrt(variance));
  ColumnDensity density = placed_at(constraints, location);
  density.means = transform_moments(moments, -density.origin / density.scale, 1 / density.scale);
  if (variance == 0) density.means[1] = 0;
  require_finite("the moments, in units of the deviation,", density.means);
  solve_for(density, constraints, location, moments, "these moments",
            "give raw moments, not central ones, that put the mass strictly inside the bounds or support");
  return density;
}

ColumnDensity ColumnDensity::ignored(const Constraints& constraints, double value) {
  return {value, 0, Vector(constraints.count), Vector(constraints.count + 1), {}};
}

}  // namespace patrec::maxent
