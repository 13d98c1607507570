#include "density/gaussian/constraint.hpp"
#include "density/gaussian/em/remedies.hpp"
#include "linalg/views.hpp"
#include "runtime/parallel.hpp"

namespace patrec::mixture {
namespace {

// Whether a component's own rows hold one value of a column. Gaps carry the floor of a step into the next.
bool is_flat(const Moments& own, Index k, Index j, const FitContext& context) {
  const Index at = own.form == Scatter::diagonal ? j : j * (own.dims() + 1);
  const double none = (context.has_missing ? kVarianceFloor : 1e-20) * own.weights[k] * context.variance[j];
  return own.form != Scatter::pooled && own.scatter.row(k)[at] <= none;
}

// Whether it lies ten deviations, in some column, from each component that has more rows.
bool is_wild(const Components& all, Index k) {
  const auto means = linalg::as_array(all.gaussians.means);
  for (Index other = 0; other < all.count(); ++other) {
    if (all.weights[other] <= all.weights[k]) continue;
    const Vector variances = all.gaussians.variances(other);
    const auto reach = 100 * linalg::as_array(variances);
    if (((means.row(k) - means.row(other)).square() <= reach || reach == 0).all()) return false;
  }
  return all.weights[k] < linalg::as_array(all.weights).maxCoeff() / 2;
}

// Equal numbers of rows lie wide apart in a valley. A step counts as width, so that a flag has none.
double plainness_of(const Vector& sorted, double variance, double step) {
  const Index parts = std::min<Index>(length(sorted) / 16, 32);
  const auto edge = [&](Index part) { return sorted[part * (length(sorted) - 1) / parts]; };
  if (parts < 3 || edge(parts - 1) == edge(1)) return 1;
  linalg::RowArray widths(parts);
  for (Index part = 0; part < parts; ++part) widths[part] = edge(part + 1) - edge(part) + step;
  double shallowest = 1;
  for (Index part = 1; part + 1 < parts; ++part) {
    const double peak = std::max(widths.head(part).minCoeff(), widths.tail(parts - 1 - part).minCoeff());
    if (peak > 0) shallowest = std::min(shallowest, peak / widths[part]);
  }
  return std::pow(shallowest * (edge(parts - 1) - edge(1) + step) / 3, 2) / variance;
}

}  // namespace

Survey::Survey(const DataView& x, const FitContext& context) : heaps(x.cols()), is_far(x.rows()) {
  const auto [cells, weights] = RowSample::draw(x, 1024, 0);
  // A weight counts as so many copies of its row.
  linalg::RowArray copies = linalg::RowArray::Ones(cells.rows());
  if (!weights.empty()) copies = linalg::as_array(weights);
  copies /= std::max(copies.minCoeff(), copies.mean() / 4);
  for (Index j = 0; j < x.cols(); ++j) {
    check_interrupt();
    Vector sorted;
    for (Index r = 0; r < cells.rows(); ++r)
      if (!std::isnan(cells(r, j))) sorted.insert(sorted.end(), std::lround(copies[r]), cells(r, j));
    std::sort(sorted.begin(), sorted.end());
    plainness.push_back(plainness_of(sorted, context.variance[j], context.step(j)));
    const Index n = length(sorted);
    const auto at = [&](Index i) { return i < 0 ? -kInfinity : i < n ? sorted[i] : kInfinity; };
    const double middle = (at(n / 10) + at(n - 1 - n / 10)) / 2;
    const double reach = 5 * (middle - at(n / 10));
    if (reach > 0 && std::max(context.maximum[j] - middle, middle - context.minimum[j]) > reach)
      for (Index r = 0; r < x.rows(); ++r) is_far[r] = is_far[r] || std::abs(x.at(r, j) - middle) > reach;
    for (Index begin = 0, end = 0; begin < n; begin = end) {
      const double value = sorted[begin];
      while (at(end) == value) ++end;
      const Index rows = end - begin;
      const Index size = std::min(4 * rows, n);  // of the heap and its nearest rows
      if (rows < 10 || rows == n) continue;
      Index from = std::max<Index>(end - size, 0);
      while (from < begin && at(from + size) - value < value - at(from)) ++from;
      const auto around = linalg::as_array(sorted).segment(from, size) - value;
      const auto others = static_cast<double>(size - rows);
      const auto is_rare = [&](Index i, Index far) { return at(i) != at(far) || std::isinf(at(i)); };
      // A value from a short list, such as a price, has the way to the next for its step.
      const double gap = std::min(value - at(begin - 1), at(end) - value);
      double spread = gap > 1.5 * context.step(j) ? gap * gap / 12 : 0;
      if (is_rare(begin - 1, begin - 1 - rows / 10) && is_rare(end, end + rows / 10))
        spread = around.square().sum() / others - std::pow(around.sum() / others, 2);
      if (spread > 0) heaps[j].emplace_back(value, std::min(spread, context.variance[j]));
    }
  }
}

Vector Survey::least_variances(const double* mean) const {
  Vector least(heaps.size());
  for (Index j = 0; j < length(least); ++j)
    for (auto [at, spread] : heaps[j]) least[j] = std::max(least[j], spread - std::pow(mean[j] - at, 2));
  return least;
}

double least_rows(const Components& components) {
  const Constraint family(components.type());
  const bool has_axes = family.orientation == 'V' || (family.orientation == 'E' && family.shape == 'V');
  return family.is_shared() ? 0 : has_axes ? static_cast<double>(components.used_dims()) + 0.5 : 1.5;
}

double unearned_likelihood(const Fit& fit, const Survey& survey, const FitContext& context) {
  const Components& all = fit.components;
  double total = 0;
  for (Index k = 0; k < all.count(); ++k) {
    if (const Vector& lacked = all.repairs.lacked; !lacked.empty())
      total += all.weights[k] * lacked[k % length(lacked)];
    if (all.gaussians.type == CovarianceType::spherical || !fit.moments) continue;
    const Vector variances = all.gaussians.variances(k);
    Vector fair = survey.least_variances(all.gaussians.means.row(k));
    for (Index j = 0; j < all.dims(); ++j) {
      const bool has_no_spread = context.step(j) == 0 && is_flat(*fit.moments, k, j, context);
      if (has_no_spread && fair[j] == 0) fair[j] = context.variance[j];
      if (fair[j] > variances[j] && variances[j] > 0)
        total += all.weights[k] * (std::log(fair[j] / variances[j]) + (has_no_spread ? 1 : 0));
    }
  }
  return total / 2;
}

std::vector<Index> failed_components(const Fit& fit, const FitContext& context, bool is_strict,
                                     bool has_tails) {
  const Components& all = fit.components;
  const double least = !is_strict ? least_rows(all) : least_rows(all) > 2 ? 2 * least_rows(all) - 0.5 : 1.5;
  std::vector<Index> failed;
  for (Index k = 0; fit.moments && all.count_with_noise() > 1 && k < all.count(); ++k) {
    const double rows = fit.moments->weights[k] * fit.rows_per_weight;
    bool is_point = is_strict || all.noise;
    for (Index j = 0; is_point && j < all.dims(); ++j)
      is_point = context.is_constant(j) || is_flat(*fit.moments, k, j, context);
    const bool is_held_up = is_strict || all.repairs.concern(k) || Constraint(all.type()).binds();
    // Copies of a few rows make a component singular, but seldom large.
    const bool lacks_rows =
        rows < least || (is_strict && all.repairs.is_singular(k) && all.weights[k] < 0.2 &&
                         length(all.repairs.singular) < all.count());
    const bool is_weak =
        (is_point || (is_held_up && lacks_rows)) && (all.noise || has_tails || !is_wild(all, k));
    if (is_weak || fit.moments->weights[k] <= 1e-14 * fit.moments->total_weight()) failed.push_back(k);
  }
  return failed;
}

em::Merit merit_of(const Fit& fit, const Update& update, const Survey& survey) {
  return {update.needs_every_component() ? length(failed_components(fit, update.context())) : 0,
          fit.objective() / update.objective_unit() - unearned_likelihood(fit, survey, update.context())};
}

}  // namespace patrec::mixture
