#include "patrec/bayesian_gaussian.hpp"

#include <algorithm>
#include <cmath>

#include "density/gaussian/bayesian/posterior.hpp"
#include "density/gaussian/em/components.hpp"
#include "density/gaussian/gapped_tile.hpp"
#include "density/gaussian/operations.hpp"
#include "kernels/mixture.hpp"
#include "linalg/large.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"
#include "runtime/variates.hpp"

namespace patrec {
namespace {

using bayesian::Evidence;
using bayesian::Posterior;

constexpr Index kStudentDrawsPerStream = 1024;

GaussianParameters scaled(GaussianParameters gaussian, double factor) {
  linalg::check_interrupt_before(gaussian.covariances.size());
  for (double& value : gaussian.covariances) value *= factor;
  return gaussian;
}

void require_positive(const char* name, double value) {
  require(value > 0 && std::isfinite(value), name, " must be a finite number above 0; got ", value);
}

// Shapes that do not suit the rows are refused where the matrix is used.
void require_covariance(const char* name, const Array<double>& given) {
  if (given.empty()) return;
  require(given.rank() <= 2, name, " cannot have shape ", given.shape());
  const bool is_matrix = given.rank() == 2 && given.rows() == given.cols();
  const CovarianceType type = is_matrix ? CovarianceType::full : CovarianceType::diag;
  const Index dims = is_matrix ? given.rows() : given.size();
  mixture::require_covariances(
      name, {type, Matrix(1, dims), linalg::copy_of(given.data(), covariance_shape(type, 1, dims)), {}});
}

Moments complete_moments(const DataView& x) {
  try {
    return group_moments(x, {}, 1, Scatter::full);
  } catch (const InvalidArgument& error) {
    if (!FitContext::describe(x, Missing::allow).has_missing) throw;
    fail("a BayesianGaussian has no exact posterior with gaps unless its covariance is given: ",
         error.what());
  }
}

}  // namespace

void BayesianGaussianOptions::check_together() const {
  const auto is_infinite = [](double value) { return value == kInfinity; };
  require(mean_precision_prior != 0.0 &&
              std::none_of(mean_prior_covariance.begin(), mean_prior_covariance.end(), is_infinite),
          "the prior on the mean must be proper; for a nearly flat one give a large but finite "
          "mean_prior_covariance, or a small mean_precision_prior above 0");
  if (knows_covariance()) {
    require(covariance_prior.empty() && !degrees_of_freedom_prior,
            "a known covariance has no prior; leave out covariance, or else covariance_prior and ",
            "degrees_of_freedom_prior");
    require(mean_prior_covariance.empty() || !mean_precision_prior,
            "mean_prior_covariance and mean_precision_prior both say how sure mean_prior is; give one");
  } else {
    require(mean_prior_covariance.empty(),
            "mean_prior_covariance needs a known covariance; without one, give ",
            "mean_precision_prior, the number of rows that mean_prior is worth");
  }
  require_covariance("covariance", covariance);
  require_covariance("mean_prior_covariance", mean_prior_covariance);
  require_covariance("covariance_prior", covariance_prior);
}

struct BayesianGaussian::Fitted {
  Fitted(Posterior given, const Options& options, State rows);

  bool is_student() const { return std::isfinite(freedom); }
  double used_dims() const {
    return static_cast<double>(posterior.law.dims() - length(posterior.law.ignored));
  }
  /// The predictive's centre and scale matrix.
  GaussianParameters predictive(const Options& options) const;
  /// Replaces the scores of the rows of a tile that have gaps.
  void score_student_gaps(const double* tile, Index rows, double* out, double* scratch) const;

  Posterior posterior;
  State statistics;
  double freedom = kInfinity;  ///< of the predictive
  GaussianBank bank;
  /// The log normalising constant of the Student t's marginal, by its number of columns. It lacks the
  /// volume of the gaps, which depends on which they are.
  Vector student_offsets;
};

BayesianGaussian::Fitted::Fitted(Posterior given, const Options& options, State rows)
    : posterior(std::move(given)), statistics(std::move(rows)) {
  if (!options.knows_covariance()) {
    freedom = posterior.degrees_of_freedom - static_cast<double>(posterior.law.dims() - 1);
    require_positive("the posterior's mean precision", posterior.mean_precision);
    require_positive("the predictive's degrees of freedom", freedom);
  }
  bank = GaussianBank(predictive(options));
  if (!is_student()) return;
  for (Index observed = 0; observed <= posterior.law.dims() - length(posterior.law.ignored); ++observed) {
    const auto seen = static_cast<double>(observed);
    student_offsets.push_back(
        log_gamma_ratio(freedom / 2, seen / 2) -
        (seen * std::log(freedom * kPi) + (used_dims() - seen) * kLogTwoPi + bank.log_determinant(0)) / 2);
  }
}

// A marginal of a Student t keeps its degrees of freedom.
void BayesianGaussian::Fitted::score_student_gaps(const double* tile, Index rows, double* out,
                                                  double* scratch) const {
  const GappedTile gaps(bank, tile, rows, scratch);
  gaps.for_each_exponent([&](Index /*k*/, const double* exponents, const double* volumes) {
    double log_bases[kTileRows];
    std::copy_n(exponents, round_up(rows, kernels::kPadding), log_bases);
    kernels::mixture().student(log_bases, rows, 1 / freedom, -1, 0);
    for (Index r = 0; r < rows; ++r) {
      if (gaps.gaps(r) == 0) continue;
      Index observed = length(student_offsets) - 1 - gaps.gaps(r);
      for (const Index j : posterior.law.ignored) observed += std::isnan(tile[j * kTileRows + r]) ? 1 : 0;
      out[r] = student_offsets[observed] + volumes[r] -
               (freedom + static_cast<double>(observed)) / 2 * log_bases[r];
    }
  });
}

GaussianParameters BayesianGaussian::Fitted::predictive(const Options& options) const {
  if (is_student()) return scaled(posterior.law, (1 + 1 / posterior.mean_precision) / freedom);
  GaussianParameters sum = posterior.law;
  const Matrix known = bayesian::known_covariance(options, sum.dims());
  for (Index i = 0; i < known.size(); ++i) sum.covariances[i] += known[i];
  return sum;
}

BayesianGaussian::BayesianGaussian(Options options) : options_(std::move(options)) { options_.validate(); }

const BayesianGaussian::Fitted& BayesianGaussian::fitted() const {
  require_fitted();
  return *fitted_;
}

Vector BayesianGaussian::posterior_mean() const { return fitted().posterior.law.means.values(); }

Matrix BayesianGaussian::posterior_covariance() const {
  const Posterior& posterior = fitted().posterior;
  if (!fitted_->is_student()) return posterior.law.covariance_matrix(0);
  if (fitted_->freedom <= 2) return Matrix::filled({n_features(), n_features()}, kInfinity);
  return scaled(posterior.law, 1 / (posterior.mean_precision * (fitted_->freedom - 2))).covariance_matrix(0);
}

Gaussian BayesianGaussian::map() const {
  const Fitted& own = fitted();
  // The divisor is the posterior's degrees of freedom, plus the columns, plus 2.
  Gaussian mode =
      own.is_student()
          ? Gaussian::from_parameters(scaled(own.posterior.law, 1 / (own.freedom + 2 * own.used_dims() + 1)))
          : Gaussian::from_parameters(posterior_mean(), bayesian::known_covariance(options_, n_features()));
  mode.set_columns(schema().columns);
  return mode;
}

Matrix BayesianGaussian::predictive_scale() const {
  return fitted().predictive(options_).covariance_matrix(0);
}
double BayesianGaussian::predictive_degrees_of_freedom() const { return fitted().freedom; }

Traits BayesianGaussian::traits() const {
  Traits traits{Missing::allow};
  traits.needs_class_ranges = !options_.knows_covariance();
  return traits;
}

std::vector<Index> BayesianGaussian::ignored_columns() const { return fitted().posterior.law.ignored; }

void BayesianGaussian::fit_rows(const DataView& x, const FitContext& context) {
  finish(accumulate(x), context);
}

State BayesianGaussian::accumulate(const DataView& x) const {
  if (!options_.knows_covariance()) return complete_moments(x).state();
  return Evidence::of_rows(x, bayesian::known_covariance(options_, x.cols())).state();
}

State BayesianGaussian::merge_statistics(const State& first, const State& second) const {
  if (!options_.knows_covariance()) return merge_moment_states(first, second);
  Evidence both = Evidence::from_state(first);
  both.merge(Evidence::from_state(second));
  return both.state();
}

State BayesianGaussian::statistics() const { return fitted().statistics; }

void BayesianGaussian::finish(const State& statistics, const FitContext& context) {
  require(length(context.mean) == n_features(), "the context of a fit must describe each of its columns");
  Posterior posterior =
      options_.knows_covariance()
          ? bayesian::normal_posterior(options_, Evidence::from_state(statistics), context)
          : bayesian::wishart_posterior(options_, Moments::from_state(statistics, n_features()), context);
  for (std::string& text : describe_repairs({}, posterior.law.ignored, {})) {
    add_note(Note::Kind::adjusted, std::move(text));
  }
  fitted_ = std::make_shared<Fitted>(std::move(posterior), options_, statistics);
}

ScoringPlan BayesianGaussian::scoring_plan() const {
  const GaussianBank& bank = fitted().bank;
  return {kTileRows, n_features() * kTileRows + bank.scratch_size(), bank.row_cost() + 20};
}

void BayesianGaussian::score_block(const DataView& rows, double* out, double* scratch) const {
  const Fitted& own = *fitted_;
  double* tile = scratch;
  double* rest = tile + n_features() * kTileRows;
  if (!own.is_student()) {
    score_rows(own.bank, own.bank.offsets().data(), rows, tile, out, kTileRows, rest);
    return;
  }
  const bool has_gaps = pack_tile(rows, nullptr, tile, Missing::allow);
  const double no_offset = 0;
  own.bank.log_densities(tile, rows.rows(), &no_offset, out, kTileRows, rest);
  kernels::mixture().student(out, rows.rows(), 1 / own.freedom, (own.freedom + own.used_dims()) / 2,
                             own.student_offsets.back());
  if (has_gaps) own.score_student_gaps(tile, rows.rows(), out, rest);
}

Matrix BayesianGaussian::draw(Index n_samples, std::uint64_t random_state) const {
  const Fitted& own = fitted();
  const Vector mean = posterior_mean();
  GaussianParameters centred = own.predictive(options_);
  centred.means = Matrix(1, n_features());
  const GaussianSampler sampler(centred);
  Matrix rows(n_samples, n_features());
  parallel_blocks(n_samples, kStudentDrawsPerStream, sampler.row_cost(),
                  [&](Index begin, Index count, int /*worker*/) {
                    Random random(random_state, begin / kStudentDrawsPerStream);
                    for (Index r = begin; r < begin + count; ++r) {
                      sampler.draw(0, random, &rows(r, 0));
                      const double stretch =
                          own.is_student() ? std::sqrt(own.freedom / 2 / random.gamma(own.freedom / 2)) : 1;
                      for (Index j = 0; j < n_features(); ++j) rows(r, j) = mean[j] + stretch * rows(r, j);
                    }
                  });
  return rows;
}

State BayesianGaussian::fitted_state() const {
  const Posterior& posterior = fitted_->posterior;
  State state;
  state.set("posterior", posterior.law.state()).set("statistics", fitted_->statistics);
  if (fitted_->is_student()) {
    state.set("mean_precision", posterior.mean_precision)
        .set("degrees_of_freedom", posterior.degrees_of_freedom);
  }
  return state;
}

// The statistics are checked when a partial_fit comes to read them.
void BayesianGaussian::restore_fitted(const State& fitted) {
  Posterior posterior{GaussianParameters::from_state(fitted["posterior"], n_features())};
  require(posterior.law.count() == 1 && posterior.law.type == CovarianceType::full,
          "a stored BayesianGaussian must have one mean and one full matrix");
  fitted.read("mean_precision", posterior.mean_precision);
  fitted.read("degrees_of_freedom", posterior.degrees_of_freedom);
  fitted_ = std::make_shared<Fitted>(std::move(posterior), options_, fitted["statistics"]);
}

}  // namespace patrec
