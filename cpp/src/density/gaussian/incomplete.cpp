#include "density/gaussian/incomplete.hpp"

#include <algorithm>
#include <cmath>

#include "density/gaussian/class_gaussians.hpp"
#include "density/gaussian/em/fit.hpp"
#include "model/constant.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

using mixture::Components;
using mixture::Expectation;
using Estimate = FunctionRef<GaussianParameters(const Moments&)>;

constexpr mixture::Stopping kFullRun{1000, std::nullopt};
constexpr mixture::Stopping kPilotRun{30, std::nullopt, -kInfinity, 0.01};

// The same rows, with no covariance between columns.
Moments widened(const Moments& diagonal, Scatter form) {
  const Index dims = diagonal.dims();
  const Shape shape = form == Scatter::full ? Shape{diagonal.count(), dims, dims} : Shape{dims, dims};
  Moments result{form, diagonal.weights, diagonal.means, Array<double>::filled(shape)};
  for (Index k = 0; k < diagonal.count(); ++k) {
    double* matrix = form == Scatter::full ? result.scatter.row(k) : result.scatter.data();
    for (Index j = 0; j < dims; ++j) matrix[j * (dims + 1)] += diagonal.scatter(k, j);
  }
  return result;
}

// Whether gaps leave a group one value of a column, which says nothing of its spread.
bool is_seen_once(const Moments& observed, Index k, Index j, const FitContext& context) {
  constexpr double kRounding = 1e-12;
  const double seen = observed.observed(k, j);
  return seen > 0 && seen < std::min(2.0, (1 - kRounding) * observed.weights[k]) &&
         observed.scatter(k, j) <= kRounding * kRounding * seen * context.variance[j];
}

// A mixture's rows when it is known which component each came from.
class RowsInGroups final : public mixture::Data {
 public:
  explicit RowsInGroups(const IncompleteRows& rows)
      : Data(rows.context, rows.observed.total_weight()), observed_(rows.observed) {
    std::vector<std::vector<Index>> numbers(rows.observed.count());
    for (Index row = 0; row < rows.groups.size(); ++row) numbers[rows.groups[row]].push_back(row);
    for (std::vector<Index>& own : numbers) groups_.push_back(rows.x.select_rows(std::move(own)));
    if (rows.groups.empty()) groups_ = {rows.x};
  }

  Expectation pass(const Components& components, Scatter form) override {
    const Index count = components.count();
    Expectation all{
        widened({Scatter::diagonal, Vector(count), Matrix(count, dims()), Matrix(count, dims())}, form), 0, 0,
        Matrix(count, dims() + 1)};
    for (Index k = 0; k < count; ++k) {
      if (groups_[k].rows() == 0) continue;
      const Expectation own =
          mixture::expect(Components({1.0}, components.gaussians.select(k)), Scatter::full, groups_[k]);
      all.log_likelihood += own.log_likelihood;
      all.rows += own.rows;
      std::copy(own.gaps.begin(), own.gaps.end(), all.gaps.row(k));
      place(own.moments, k, all.moments);
    }
    return all;
  }

  RowSample sample(Index /*max_rows*/, std::uint64_t /*random_state*/) override {
    fail("rows whose groups are known need no search for a start");
  }

 private:
  void place(const Moments& own, Index k, Moments& all) const {
    all.weights[k] = observed_.weights[k];
    // Nothing else holds the mean of a column that the group never observes.
    for (Index j = 0; j < dims(); ++j) {
      all.means(k, j) = observed_.observed(k, j) > 0 ? own.means[j] : context().mean[j];
    }
    double* scatter = all.form == Scatter::full ? all.scatter.row(k) : all.scatter.data();
    for (Index i = 0; i < own.scatter.size(); ++i) scatter[i] += own.scatter[i];
  }

  const Moments& observed_;
  std::vector<DataView> groups_;
};

class GroupUpdate final : public mixture::Update {
 public:
  GroupUpdate(Scatter form, const FitContext& context, Estimate estimate)
      : Update(form == Scatter::full ? CovarianceType::full : CovarianceType::tied, {}, context),
        estimate_(estimate) {}

  Components maximise(const Moments& moments, const Components& previous) const override {
    return {Vector(moments.count(), 1.0), estimate_(moments), context(), previous.repairs};
  }

  double objective(const Components& /*used*/, const Expectation& pass,
                   const Components& /*next*/) const override {
    return pass.log_likelihood / pass.moments.total_weight();
  }

  bool is_maximum_likelihood() const override { return true; }

 private:
  Estimate estimate_;
};

ExpectedMoments run(const IncompleteRows& rows, Scatter form, Estimate estimate,
                    const mixture::Stopping& stopping) {
  const FitContext& context = rows.context;
  const GroupUpdate update(form, context, estimate);
  const CovarianceStructure columns_apart{CovarianceType::diag, form == Scatter::pooled};
  const Moments first = widened(filled_moments(rows.observed, columns_apart, context), form);
  RowsInGroups data(rows);
  mixture::Fit fit = mixture::run_em(data, update, mixture::Fit(update.maximise(first, {})), stopping);
  return {std::move(fit.moments).value_or(first), std::move(fit.components.repairs), fit.converged,
          fit.is_damped};
}

}  // namespace

void require_observed_columns(const FitContext& context, const DataView& x) {
  for (Index j = 0; j < length(context.observed_weight); ++j) {
    if (context.observed_weight[j] > 0) continue;
    fail(x.column_label(j),
         " of X is NaN in every row, so nothing can be learned about it; drop that column");
  }
}

std::optional<std::string> ignore_unobserved_columns(FitContext& context) {
  std::string names;
  for (Index j = 0; j < length(context.observed_weight); ++j) {
    if (context.observed_weight[j] > 0) continue;
    context.minimum[j] = context.maximum[j] = context.mean[j] = context.variance[j] = 0;
    names += concat(names.empty() ? "" : ", ", "column ", j);
  }
  if (names.empty()) return std::nullopt;
  return concat("NaN in every row so far: ", names);
}

Moments mergeable_moments(const DataView& x, Span<const std::int32_t> groups, Index n_groups, Scatter form) {
  Moments moments = group_moments(x, groups, n_groups, form, Missing::allow);
  require(moments.form == form,
          "X contains NaN, and under a full covariance gaps need all the rows at once; call fit, or use a "
          "diagonal or spherical covariance");
  return moments;
}

Moments filled_moments(const Moments& observed, CovarianceStructure structure, const FitContext& context) {
  const Index dims = observed.dims();
  const bool is_spherical = structure.type == CovarianceType::spherical;
  // The cells that have one variance pool their squares and weights in one place.
  const auto place = [&](Index k, Index j) {
    return (structure.shared ? 0 : k * dims) + (is_spherical ? 0 : j);
  };
  Vector squares(observed.scatter.size());
  Vector weights(observed.scatter.size());
  for (Index k = 0; k < observed.count(); ++k) {
    for (Index j = 0; j < dims; ++j) {
      if (is_constant_but_for_rounding(context, j)) continue;
      squares[place(k, j)] += observed.scatter(k, j);
      weights[place(k, j)] += observed.observed(k, j);
    }
  }
  Moments result{Scatter::diagonal, observed.weights, observed.means, observed.scatter};
  for (Index k = 0; k < observed.count(); ++k) {
    for (Index j = 0; observed.weights[k] > 0 && j < dims; ++j) {
      if (observed.observed(k, j) == 0) result.means(k, j) = context.mean[j];
      if (is_constant_but_for_rounding(context, j)) continue;
      const Index at = place(k, j);
      if (!structure.shared && !is_spherical && is_seen_once(observed, k, j, context)) {
        result.scatter(k, j) = observed.weights[k] * context.variance[j];
        continue;
      }
      const double variance = weights[at] > 0 ? squares[at] / weights[at] : context.variance[j];
      result.scatter(k, j) += std::max(observed.weights[k] - observed.observed(k, j), 0.0) * variance;
    }
  }
  return result;
}

ExpectedMoments expected_moments(const IncompleteRows& rows, Scatter form, Estimate estimate) {
  return run(rows, form, estimate, kFullRun);
}

std::optional<Note> ExpectedMoments::note() const {
  if (!converged) {
    return Note{Note::Kind::not_converged,
                concat("EM over the missing values did not converge in ", kFullRun.max_iter,
                       " steps; too few rows observe some columns together, so use shrinkage or a simpler "
                       "covariance type")};
  }
  if (!is_damped) return std::nullopt;
  return Note{Note::Kind::adjusted, mixture::kDampingNote};
}

Moments pilot_moments(const IncompleteRows& rows, Scatter form) {
  if (form == Scatter::diagonal) return filled_moments(rows.observed, {CovarianceType::diag}, rows.context);
  const auto estimate = [&](const Moments& moments) {
    return estimate_classes(moments, {CovarianceType::full, form == Scatter::pooled}, rows.context);
  };
  return run(rows, form, estimate, kPilotRun).moments;
}

}  // namespace patrec
