#include "patrec/student.hpp"

#include <cmath>

#include "density/gaussian/em/bells.hpp"
#include "density/gaussian/em/student_tails.hpp"
#include "density/gaussian/operations.hpp"
#include "em/ascent.hpp"
#include "model/column_law.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {

void StudentTOptions::check_together() const {
  require(covariance_type != CovarianceType::tied,
          "covariance_type must be 'full', 'diag' or 'spherical'; one density has none to be 'tied' to");
}

struct StudentT::Fitted {
  Fitted(GaussianParameters parameters, double freedom)
      : bell({1.0}, std::move(parameters)), tails(bell, 0, freedom) {}

  mixture::Components bell;
  mixture::StudentTails tails;
};

StudentT::StudentT(Options options) : options_(options) { options_.validate(); }

StudentT StudentT::from_parameters(const Vector& location, const Array<double>& scale,
                                   double degrees_of_freedom) {
  return from_parameters(Gaussian::from_parameters(location, scale).parameters(), degrees_of_freedom, false);
}

StudentT StudentT::from_parameters(GaussianParameters parameters, double degrees_of_freedom, bool was_found) {
  StudentT density({was_found ? std::nullopt : std::optional(degrees_of_freedom), parameters.type});
  density.begin_fit(parameters.dims());
  density.fitted_ = std::make_shared<Fitted>(std::move(parameters), degrees_of_freedom);
  return density;
}

const StudentT::Fitted& StudentT::fitted() const {
  require_fitted();
  return *fitted_;
}

Vector StudentT::location() const { return fitted().bell.gaussians.means.values(); }
Matrix StudentT::scale() const { return fitted().bell.gaussians.covariance_matrix(0); }
double StudentT::degrees_of_freedom() const { return fitted().tails.freedom(); }
std::vector<Index> StudentT::ignored_columns() const { return fitted().bell.gaussians.ignored; }

Traits StudentT::traits() const {
  Traits traits{Missing::allow};
  traits.free_covariances = options_.covariance_type == CovarianceType::full ? 1 : 0;
  return traits;
}

std::shared_ptr<const ColumnLaw> StudentT::column_law() const {
  return std::make_shared<BellMixture>(
      std::vector<Bell>{{1, location()[0], std::sqrt(scale()[0]), degrees_of_freedom()}});
}

std::optional<Index> StudentT::free_parameters() const {
  return fitted().bell.n_parameters() + (options_.degrees_of_freedom ? 0 : 1);
}

std::shared_ptr<const em::Family> StudentT::family(const DataView& x, const FitContext& context,
                                                   Index count) const {
  return mixture::bell_family(x, context, count, options_.covariance_type, options_.degrees_of_freedom);
}

void StudentT::fit_rows(const DataView& x, const FitContext& context) {
  constexpr em::Stopping kSettled{1000, 1e-10};
  em::Table weights(x.rows(), 1);
  for (Index row = 0; row < x.rows(); ++row) weights(0, row) = x.weight(row);
  const em::Ascent ascent = em::ascend(
      em::Softmax(x), {family(x, context, 1)->refitted(weights), Matrix::filled({1, 1}, 1)}, kSettled);
  fitted_ = std::static_pointer_cast<const StudentT>(ascent.family->members()[0])->fitted_;
  for (Note& note : ascent.family->notes("")) add_note(note.kind, std::move(note.text));
  if (!ascent.climb.converged) {
    add_note(Note::Kind::not_converged,
             "EM did not converge, as when many rows share a value; give more degrees_of_freedom");
  }
}

ScoringPlan StudentT::scoring_plan() const {
  const GaussianBank& bank = fitted().bell.bank;
  return {kTileRows, mixture::MeasuredTile::scratch_size(bank), bank.row_cost() + 30};
}

void StudentT::score_block(const DataView& rows, double* out, double* scratch) const {
  mixture::MeasuredTile(fitted_->bell, rows, scratch)
      .for_each(
          [&](Index /*k*/, const mixture::Distances& distances) { fitted_->tails.score(distances, out); });
}

Matrix StudentT::draw(Index n_samples, std::uint64_t random_state) const {
  constexpr Index kStreamRows = 1024;
  GaussianParameters about_zero = fitted().bell.gaussians;
  const Matrix centre = std::exchange(about_zero.means, Matrix(1, n_features()));
  const GaussianSampler sampler(about_zero);
  const double shape = degrees_of_freedom() / 2;
  Matrix rows(n_samples, n_features());
  parallel_blocks(n_samples, kStreamRows, sampler.row_cost(), [&](Index begin, Index count, int /*worker*/) {
    Random random(random_state, begin / kStreamRows);
    for (Index r = begin; r < begin + count; ++r) {
      sampler.draw(0, random, rows.row(r));
      const double stretch = std::sqrt(shape / random.gamma(shape));
      for (Index j = 0; j < n_features(); ++j) rows(r, j) = centre[j] + stretch * rows(r, j);
    }
  });
  return rows;
}

State StudentT::fitted_state() const {
  return State::map()
      .set("parameters", fitted_->bell.gaussians.state())
      .set("degrees_of_freedom", degrees_of_freedom());
}

void StudentT::restore_fitted(const State& fitted) {
  GaussianParameters parameters = GaussianParameters::from_state(fitted["parameters"], n_features());
  const double freedom = fitted["degrees_of_freedom"].real();
  require(parameters.count() == 1 && freedom > 0 && std::isfinite(freedom),
          "a stored StudentT must have one location, and positive degrees of freedom");
  fitted_ = std::make_shared<Fitted>(std::move(parameters), freedom);
}

}  // namespace patrec
