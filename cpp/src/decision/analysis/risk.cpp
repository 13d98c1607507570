#include <algorithm>
#include <cmath>

#include "decision/analysis/problem.hpp"
#include "decision/decider.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace patrec::analysis {
namespace {

constexpr Index kBatchCells = 1U << 19U;

/// The mean of a stream of numbers, and the variance of that mean.
class RunningMean {
 public:
  void add(double value) {
    const double step = value - mean_;
    mean_ += step / ++count_;
    squares_ += step * (value - mean_);
  }
  double mean() const { return mean_; }
  double variance() const { return squares_ / (count_ - 1) / count_; }

 private:
  double count_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

/// The least expected loss under each row's posterior.
Vector conditional_risks(const Problem& problem, const DataView& rows) {
  const Index n_classes = problem.n_classes();
  const Matrix scores = problem.log_densities(rows);
  Vector risks(rows.rows());
  WorkerScratch<> scratch(n_classes);
  const auto row_cost = static_cast<double>(n_classes * (n_classes + 20));
  parallel_blocks(rows.rows(), kTileRows, row_cost, [&](Index begin, Index count, int worker) {
    double* joint = scratch[worker];
    for (Index r = begin; r < begin + count; ++r) {
      double highest = -kInfinity;
      for (Index k = 0; k < n_classes; ++k) highest = std::max(highest, scores(k, r));
      if (!std::isfinite(highest)) fail("a class density drew a row at which its log density is ", highest);
      double total = 0;
      for (Index k = 0; k < n_classes; ++k) {
        joint[k] = problem.priors[k] * std::exp(scores(k, r) - highest);
        total += joint[k];
      }
      risks[r] = problem.least_risk(joint) / total;
    }
  });
  return risks;
}

/// Averages the conditional risk, which varies less than the loss of each draw. Half the draws are
/// shared out by the priors and half evenly, since a rare class may carry most of the risk.
RiskEstimate monte_carlo_risk(const Problem& problem, const RiskOptions& options) {
  const Index batch = std::max<Index>(kBatchCells / (problem.n_features() + problem.n_classes()), kTileRows);
  const auto [least, most] = std::minmax_element(problem.loss.begin(), problem.loss.end());
  const double highest_risk = problem.n_classes() > 1 ? (*most - *least) / 2 : 0;
  Random seeds(options.random_state);
  double value = 0;
  double variance = 0;
  for (Index k = 0; k < problem.n_classes(); ++k) {
    const double prior = problem.priors[k];
    const double share = (prior + 1 / static_cast<double>(problem.n_classes())) / 2;
    const Index n_draws = std::max<Index>(std::llround(share * static_cast<double>(options.n_samples)), 2);
    RunningMean risk;
    for (Index done = 0; done < n_draws; done += batch) {
      check_interrupt();
      const Matrix draws = problem.densities[k]->sample(std::min(batch, n_draws - done), seeds.bits());
      for (const double one : conditional_risks(problem, draws)) risk.add(one);
    }
    value += prior * risk.mean();
    // The draws may all have missed a thin boundary, so one more is taken to lie where the risk is highest.
    variance += prior * prior * (risk.variance() + std::pow(highest_risk / static_cast<double>(n_draws), 2));
  }
  return {value, std::sqrt(variance), RiskMethod::monte_carlo};
}

RiskEstimate least_risk(const Problem& problem, const RiskOptions& options) {
  options.validate();
  const bool is_free = options.method == RiskMethod::automatic;
  if (is_free || options.method == RiskMethod::closed_form) {
    if (const auto risk = closed_form_risk(problem)) return {*risk, 0, RiskMethod::closed_form};
    require(is_free, "the closed form needs two Gaussian classes with one covariance; pass method='auto'");
  }
  if (is_free || options.method == RiskMethod::quadrature) {
    if (const auto risk = quadrature_risk(problem)) return {*risk, 0, RiskMethod::quadrature};
    require(is_free, "quadrature needs continuous densities of one feature, each of which it can integrate ",
            "to 1; pass method='auto'");
  }
  return monte_carlo_risk(problem, options);
}

}  // namespace

RiskEstimate bayes_error(const Classifier& classifier, const RiskOptions& options) {
  return least_risk(Problem(classifier, options.priors, {}), options);
}

RiskEstimate bayes_risk(const Classifier& classifier, const Matrix& loss, const RiskOptions& options) {
  const Matrix& costs = loss.rank() == 0 ? classifier.decision_options().loss : loss;
  return least_risk(Problem(classifier, options.priors, costs), options);
}

double likelihood_ratio_threshold(const Vector& priors, const Matrix& loss) {
  const Vector shares = checked_priors("priors", priors, 2);
  const Matrix costs = checked_loss(loss, 2);
  const double missing_first = costs(0, 1) - costs(0, 0);
  const double missing_second = costs(1, 0) - costs(1, 1);
  require(missing_first >= 0 && missing_second >= 0,
          "loss must not cost less for a wrong decision than for the right one; loss[k][i] is the cost of "
          "deciding i when the truth is k");
  const double threshold = shares[1] * missing_second / (shares[0] * missing_first);
  require(!std::isnan(threshold), "with these priors and this loss both decisions always cost the same");
  return threshold;
}

ErrorBounds nearest_neighbor_bounds(double bayes_error, Index n_classes, Index k) {
  require(n_classes >= 2, "n_classes must be at least 2; got ", n_classes);
  require(k >= 1, "k must be at least 1; got ", k);
  require(k == 1 || n_classes == 2, "the bound for k > 1 holds for two classes only; pass k=1");
  const double guessing = static_cast<double>(n_classes - 1) / static_cast<double>(n_classes);
  require(bayes_error >= 0 && bayes_error <= guessing + 1e-9, "bayes_error must be from 0 to ", guessing,
          " with ", n_classes, " classes; got ", bayes_error);
  const double nearest = bayes_error * (2 - bayes_error / guessing);
  if (k == 1) return {bayes_error, nearest};
  return {bayes_error, std::min(bayes_error + std::sqrt(2 * nearest / static_cast<double>(k)), 1.0)};
}

}  // namespace patrec::analysis
