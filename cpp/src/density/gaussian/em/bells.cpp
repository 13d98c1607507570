#include "density/gaussian/em/bells.hpp"

#include <cmath>
#include <functional>
#include <numeric>

#include "density/gaussian/borrowing.hpp"
#include "density/gaussian/em/remedies.hpp"
#include "density/gaussian/em/student_tails.hpp"
#include "density/gaussian/incomplete.hpp"
#include "density/gaussian/regularise.hpp"
#include "patrec/student.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec::mixture {
namespace {

// With fewer degrees of freedom, the likelihood is highest on a handful of rows.
constexpr double kLeastFreedom = 1;
constexpr double kMostFreedom = 1000;
constexpr double kFirstFreedom = 4;
// The likelihood is measured at the present freedom, and this far to either side in its logarithm.
constexpr double kFreedomProbe = 3e-3;
// Gaps and wild rows leave a first estimate far off, so steps are taken from the same weights until no log
// determinant changes by this much.
constexpr double kSettledVolume = 0.05;
constexpr int kMostFirstSteps = 100;

// One of Newton's steps in the logarithm.
double likelier_freedom(double freedom, const double* probes) {
  const double slope = (probes[2] - probes[0]) / (2 * kFreedomProbe);
  const double bend = (2 * probes[1] - probes[0] - probes[2]) / (kFreedomProbe * kFreedomProbe);
  const double step = bend > std::abs(slope) ? slope / bend : slope > 0 ? 1 : slope < 0 ? -1 : 0;
  return std::clamp(freedom * std::exp(step), kLeastFreedom, kMostFreedom);
}

GaussianParameters table_gaussians(const FitContext& context, Index count, CovarianceType type) {
  const Index dims = length(context.mean);
  Moments moments{scatter_for(type), Vector(count, 1.0), repeated_rows(context.mean, count),
                  repeated_rows(context.variance, count)};
  if (type == CovarianceType::full) {
    moments.scatter = Array<double>::filled({count, dims, dims});
    for (Index at = 0; at < count * dims; ++at)
      moments.scatter[at * dims + at % dims] = context.variance[at % dims];
  }
  return moments.estimate(type, constant_columns(context));
}

// Heavy tails would let a scale shrink onto a heap however many rows lie elsewhere. Adds to what
// floor_at_steps returned.
void floor_at_heaps(GaussianParameters& gaussians, const Survey& survey, Vector& lacked) {
  for (Index k = 0; gaussians.type != CovarianceType::spherical && k < gaussians.count(); ++k) {
    const Vector least = survey.least_variances(gaussians.means.row(k));
    for (Index j = 0; j < gaussians.dims(); ++j) {
      double& variance =
          covariance_values(gaussians, k)[j * (gaussians.has_matrices() ? gaussians.dims() + 1 : 1)];
      if (least[j] == 0 || variance >= least[j]) continue;
      lacked.resize(gaussians.count());
      lacked[k] += 1 - std::exchange(variance, least[j]) / least[j];
    }
  }
}

struct BellSums {
  MomentSums moments;
  Matrix gaps;
  Matrix probes;  ///< three log-likelihoods for each member
};

class Bells final : public em::Family {
 public:
  Bells(const DataView& x, const FitContext& context, Index count, CovarianceType type,
        std::optional<double> freedom)
      : x_(x), context_(&context), freedom_(freedom), survey_(std::make_shared<Lazy<Survey>>()) {
    require_observed_columns(context, x);
    require_room_for_covariances(type == CovarianceType::full ? count : 0, x.cols());
    fit_ = Fit(Components(Vector(count, 1.0), table_gaussians(context, count, type), context));
  }

  void score(em::Table& table) const override {
    const Components& own = fit_.components;
    WorkerScratch<> scratch(MeasuredTile::scratch_size(own.bank));
    parallel_blocks(x_.rows(), kTileRows, row_cost(own), [&](Index begin, Index count, int worker) {
      const DataView rows = x_.slice(begin, count);
      if (tails_.empty()) {
        score_rows(own.bank, own.bank.offsets().data(), rows, scratch[worker], table.from(begin), kTileRows,
                   scratch[worker] + own.dims() * kTileRows);
        return;
      }
      MeasuredTile(own, rows, scratch[worker]).for_each([&](Index k, const Distances& distances) {
        tails_[k].score(distances, &table(k, begin));
      });
    });
  }

  std::shared_ptr<const Family> refitted(const em::Table& weights) const override {
    const Vector totals = weights.totals();
    std::shared_ptr<const Bells> next = stepped(weights, totals);
    bool is_settled = fit_.moments || (!is_student() && !context_->has_missing);
    for (int step = 1; !is_settled && step < kMostFirstSteps; ++step) {
      const std::shared_ptr<const Bells> last = std::exchange(next, next->stepped(weights, totals));
      is_settled = true;
      for (Index k = 0; k < length(totals); ++k) {
        const double change =
            next->fit_.components.bank.log_determinant(k) - last->fit_.components.bank.log_determinant(k);
        is_settled = is_settled && std::abs(change) < kSettledVolume;
      }
    }
    return next;
  }

  Densities members() const override {
    Densities all(fit_.components.count());
    for (Index k = 0; k < length(all); ++k) {
      GaussianParameters own = fit_.components.gaussians.select(k);
      if (is_student()) {
        all[k] = std::make_shared<StudentT>(
            StudentT::from_parameters(std::move(own), tails_[k].freedom(), !freedom_));
      } else {
        all[k] = std::make_shared<Gaussian>(Gaussian::from_parameters(std::move(own)));
      }
    }
    return all;
  }

  std::optional<Index> n_parameters() const override {
    return fit_.components.n_parameters() + 1 - (freedom_ ? fit_.components.count() : 0);
  }

  // Student's tails take wild rows, which then have no claim to a member.
  em::Merit merit(double log_likelihood) const override {
    return {length(failed_components(fit_, *context_, true, is_student())),
            log_likelihood - unearned_likelihood(fit_, survey(), *context_)};
  }

  std::vector<Note> notes(const std::string& noun) const override {
    const Components& own = fit_.components;
    std::vector<std::string> names(own.count(), "these rows");
    for (Index k = 0; own.count() > 1 && k < own.count(); ++k) names[k] = concat(noun, " ", k);
    std::vector<Note> all;
    for (std::string& text : describe_repairs(own.repairs, own.gaussians.ignored, names))
      all.push_back({Note::Kind::adjusted, std::move(text)});
    if (fit_.is_damped) all.push_back({Note::Kind::adjusted, kDampingNote});
    return all;
  }

 private:
  const Survey& survey() const {
    return survey_->get([&] { return Survey(x_, *context_); });
  }
  bool is_student() const { return freedom_ != kInfinity; }

  // Under Student's law a row counts for less, the farther it lies. It could have lain anywhere within its
  // steps, or else flags and counts would look like a sharp peak with heavy tails.
  void weigh_rows(const MeasuredTile& tile, const std::vector<StudentTails>& probes, double* weights,
                  Matrix& sums) const {
    tile.for_each([&](Index k, Distances distances) {
      if (tails_.empty()) return;
      const Repairs& repairs = fit_.components.repairs;
      double blurred[kTileRows] = {};
      if (repairs.lacks(k)) {
        const double each = repairs.lacked[k] / 2 / static_cast<double>(fit_.components.used_dims());
        for (Index r = 0; r < distances.rows; ++r)
          blurred[r] = distances.exponents[r] - each * distances.observed[r];
        distances.exponents = blurred;
      }
      double* own = weights + k * kTileRows;
      double scores[kTileRows];
      for (Index at = 3 * k; !probes.empty() && at < 3 * k + 3; ++at) {
        probes[at].score(distances, scores);
        sums[at] += std::inner_product(own, own + distances.rows, scores, 0.0);
      }
      const double freedom = tails_[k].freedom();
      for (Index r = 0; r < distances.rows; ++r)
        own[r] *= (freedom + distances.observed[r]) / (freedom - 2 * distances.exponents[r]);
    });
  }

  BellSums sums_under(const em::Table& weights) const {
    const Components& own = fit_.components;
    const Scatter form = scatter_for(own.gaussians.type);
    std::vector<StudentTails> probes;
    for (Index at = 0; !freedom_ && at < 3 * length(tails_); ++at)
      probes.emplace_back(
          own, at / 3, tails_[at / 3].freedom() * std::exp(kFreedomProbe * static_cast<double>(at % 3 - 1)));
    const Index cells = own.count() * kTileRows;
    WorkerScratch<> tiles(MeasuredTile::scratch_size(own.bank));
    WorkerScratch<> adding(cells + sums_scratch_size(own.dims()));
    WorkerScratch<> gap_scratch(context_->has_missing ? GappedTile::pass_scratch_size(own.bank) : 0);
    const auto add = [&](BellSums& sums, Index begin, Index count, int worker) {
      const MeasuredTile tile(own, x_.slice(begin, count), tiles[worker], gap_scratch[worker]);
      double* counted = adding[worker];
      std::copy_n(weights.from(begin), cells, counted);
      if (tile.gaps() || !tails_.empty()) weigh_rows(tile, probes, counted, sums.probes);
      for (Index k = 0; k < own.count(); ++k) {
        const double* rows = tile.gaps() ? tile.gaps()->expect(k, weights.from(begin) + k * kTileRows,
                                                               sums.moments, sums.gaps.row(k))
                                         : tile.tile();
        if (k == 0 || tile.gaps()) lay_out_by_row(rows, own.dims(), count, counted + cells);
        add_component(own, k, rows, count, counted + k * kTileRows, counted + cells, sums.moments);
      }
    };
    return parallel_reduce(
        x_.rows(), kTileRows, row_cost(own), MomentSums::bytes(form, own.count(), own.dims()),
        [&] {
          return BellSums{MomentSums(form, own.gaussians.means), Matrix(own.count(), own.dims() + 1),
                          Matrix(own.count(), 3)};
        },
        add,
        [](BellSums& into, const BellSums& from) {
          into.moments.merge(from.moments);
          for (Matrix BellSums::* part : {&BellSums::gaps, &BellSums::probes})
            std::transform((into.*part).begin(), (into.*part).end(), (from.*part).begin(),
                           (into.*part).begin(), std::plus<>());
        });
  }

  // Dividing by what the rows count for, not by their weights, converges much faster (Kent, Tyler and Vardi,
  // 1994).
  std::shared_ptr<const Bells> stepped(const em::Table& weights, const Vector& totals) const {
    const Components& before = fit_.components;
    BellSums sums = sums_under(weights);
    Expectation pass{sums.moments.moments(), 0, x_.rows(), std::move(sums.gaps)};
    const auto next = std::make_shared<Bells>(*this);
    Fit& fit = next->fit_;
    fit.is_damped = context_->has_missing &&
                    fill_in_for_scarce_rows(before, pass, *context_, before.count() > 1, fit_.is_damped);
    GaussianParameters gaussians = pass.moments.estimate(before.gaussians.type, before.gaussians.ignored);
    const Vector shares = normalised(totals);
    for (Index k = 0; k < before.count(); ++k) {
      if (shares[k] > em::kNoShare) continue;
      const Span<double> covariance = covariance_values(gaussians, k);
      std::copy_n(before.gaussians.covariance(k), covariance.size(), covariance.data());
      std::copy_n(before.gaussians.means.row(k), before.dims(), gaussians.means.row(k));
    }
    if (gaussians.has_matrices()) borrow_rows(gaussians, totals, *context_);
    Vector lacked = floor_at_steps(gaussians, *context_);
    if (is_student()) floor_at_heaps(gaussians, survey(), lacked);
    const Repairs lasting = lasting_repairs(gaussians, before.repairs, *context_);
    fit.components = Components(shares, std::move(gaussians), *context_, lasting);
    fit.components.repairs.lacked = std::move(lacked);
    fit.rows_per_weight = rows_per_weight(x_.rows(), std::accumulate(totals.begin(), totals.end(), 0.0));
    fit.moments = std::move(pass.moments);
    next->tails_.clear();
    for (Index k = 0; is_student() && k < before.count(); ++k) {
      const double found =
          tails_.empty() ? kFirstFreedom : likelier_freedom(tails_[k].freedom(), sums.probes.row(k));
      next->tails_.emplace_back(fit.components, k, freedom_.value_or(found));
    }
    return next;
  }

  DataView x_;
  const FitContext* context_;
  std::optional<double> freedom_;
  std::shared_ptr<const Lazy<Survey>> survey_;
  Fit fit_;
  std::vector<StudentTails> tails_;  ///< empty for Gaussians, and before the first step
};

}  // namespace

std::shared_ptr<const em::Family> bell_family(const DataView& x, const FitContext& context, Index count,
                                              CovarianceType type, std::optional<double> freedom) {
  return std::make_shared<Bells>(x, context, count, type, freedom);
}

}  // namespace patrec::mixture
