#include <cmath>

#include "compose/mixture/conjugate.hpp"
#include "compose/mixture/runs.hpp"
#include "compose/mixture/stream.hpp"
#include "compose/mixture/variational.hpp"
#include "model/column_law.hpp"
#include "runtime/fail.hpp"

namespace patrec {

using mixture::Fit;

BayesianGaussianMixture::BayesianGaussianMixture(Options options) { set_options(std::move(options)); }

void BayesianGaussianMixture::set_options(Options options) {
  options.validate();
  options_ = std::move(options);
}

void BayesianGaussianMixture::fit_data(mixture::Data& data) {
  const Fit* earlier = options_.warm_start ? fit_.get() : nullptr;
  if (earlier != nullptr) mixture::require_same_structure("warm_start", options_, *earlier, data.dims());
  run(data, *options_.n_components, earlier);
}

void BayesianGaussianMixture::fit_afresh(mixture::Data& data, Index n_components) {
  run(data, options_.means_init.empty() ? n_components : *options_.n_components, nullptr);
}

void BayesianGaussianMixture::run(mixture::Data& data, Index n_components, const Fit* earlier) {
  mixture::SampledData sampled(data, options_, n_components);
  const mixture::VariationalUpdate update(options_, n_components, data.context(), data.total_weight(), [&] {
    return sampled.overall(scatter_for(*options_.covariance_type));
  });
  adopt_posterior(earlier != nullptr ? mixture::continue_mixture(data, update, options_, *earlier)
                                     : mixture::fit_mixture(sampled, update, n_components),
                  update.prior(), options_.weight_concentration_prior_type);
}

void BayesianGaussianMixture::maximise(Moments moments, const FitContext& context) {
  require(covariance_type() == options_.covariance_type,
          "covariance_type differs from that of the fitted mixture");
  const mixture::VariationalUpdate update(options_, moments.count(), context, moments.total_weight(),
                                          [&] { return mixture::overall(moments); });
  adopt_posterior(mixture::after_batch(*fit_, update, std::move(moments)), update.prior(),
                  options_.weight_concentration_prior_type);
}

void BayesianGaussianMixture::adopt_posterior(Fit fit, const MixturePrior& prior,
                                              WeightPriorType weight_prior) {
  posterior_ = std::make_shared<const mixture::Posterior>(prior, weight_prior, fit);
  posterior_->concentrations.set_offsets(fit.components);
  adopt(std::move(fit));
}

const mixture::Posterior& BayesianGaussianMixture::posterior() const {
  require_fitted();
  return *posterior_;
}

const MixturePrior& BayesianGaussianMixture::prior() const { return posterior().prior; }
const Matrix& BayesianGaussianMixture::weight_concentration() const {
  return posterior().concentrations.weights;
}
const Vector& BayesianGaussianMixture::mean_precision() const {
  return posterior().concentrations.mean_precision;
}
const Vector& BayesianGaussianMixture::degrees_of_freedom() const {
  return posterior().concentrations.degrees_of_freedom;
}

void BayesianGaussianMixture::score_block(const DataView& rows, double* out, double* scratch) const {
  posterior_->score(fitted().components, rows, out, scratch);
}

std::shared_ptr<const ColumnLaw> BayesianGaussianMixture::column_law() const {
  std::vector<Bell> bells(n_components());
  for (Index k = 0; k < n_components(); ++k) {
    const mixture::Student& student = posterior_->students[k];
    const double variance = fitted().components.gaussians.variances(k)[0] * student.spread / student.freedom;
    bells[k] = {weights()[k], means()[k], std::sqrt(variance), student.freedom};
  }
  return std::make_shared<BellMixture>(std::move(bells));
}

void BayesianGaussianMixture::reshape_draw(Index component, Random& random, double* row) const {
  const mixture::Student& student = posterior_->students[component];
  const GaussianParameters& gaussians = fitted().components.gaussians;
  double stretch = 0;
  for (Index j = 0; j < gaussians.dims(); ++j) {
    if (j == 0 || gaussians.type == CovarianceType::diag) {
      stretch = std::sqrt(student.spread / (2 * random.gamma(student.freedom / 2)));
    }
    const double mean = gaussians.means(component, j);
    row[j] = mean + (row[j] - mean) * stretch;
  }
}

State BayesianGaussianMixture::fitted_state() const {
  return mixture_state()
      .set("prior", posterior_->prior.state())
      .set("weight_prior", mixture::name_of(posterior_->weight_prior));
}

void BayesianGaussianMixture::restore_fitted(const State& fitted) {
  Fit fit = Fit::from_state(fitted, n_features());
  if (!fit.moments) fitted["moments"].reject("present");
  const MixturePrior prior = MixturePrior::from_state(fitted["prior"]);
  const auto least_freedom = static_cast<double>(std::max<Index>(fit.components.used_dims() - 1, 0));
  const double freedom = prior.degrees_of_freedom.value_or(0);
  const bool is_sound = prior.weight_concentration > 0 && prior.mean_precision > 0 &&
                        freedom > least_freedom &&
                        std::isfinite(prior.weight_concentration + prior.mean_precision + freedom +
                                      fit.moments->total_weight()) &&
                        length(prior.mean) == n_features() && !prior.covariance.empty();
  if (!is_sound) fitted["prior"].reject("a proper prior for these features");
  adopt_posterior(std::move(fit), prior, mixture::weight_prior_from(fitted["weight_prior"]));
  restore_first_rows(fitted);
}

}  // namespace patrec
