#include "density/parzen/bandwidth.hpp"

#include "density/parzen/leave_one_out.hpp"
#include "density/parzen/window.hpp"
#include "model/constant.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

std::string name_columns(const std::vector<Index>& columns, const DataView& x) {
  const std::string first = x.column_label(columns.front());
  return columns.size() == 1 ? first : concat(first, " and ", columns.size() - 1, " more");
}

/// Deviations from variances. A column without spread takes that of the whole table, if it has any.
ChosenWidths deviations(const Vector& variances, const DataView& x, const FitContext& context) {
  ChosenWidths result{Vector(variances.size()), {}};
  std::vector<Index> ignored;
  std::vector<Index> borrowed;
  for (Index j = 0; j < length(variances); ++j) {
    if (is_constant_but_for_rounding(context, j)) {
      ignored.push_back(j);
      continue;
    }
    if (variances[j] == 0) borrowed.push_back(j);
    result.widths[j] = std::sqrt(variances[j] == 0 ? context.variance[j] : variances[j]);
    require(std::isnormal(result.widths[j]), "the variance of ", x.column_label(j),
            " is beyond the range of float64, so no bandwidth can be chosen; rescale the column");
  }
  if (!ignored.empty()) result.notes.push_back(concat("constant, and ignored: ", name_columns(ignored, x)));
  if (!borrowed.empty()) {
    result.notes.push_back(
        concat("constant in a class, and given the spread of all rows: ", name_columns(borrowed, x)));
  }
  return result;
}

/// The radius, in standard deviations of the data, that gives any shape the spread of the Gaussian
/// window that the rule asks for.
double rule_radius(BandwidthRule rule, const WindowShape& shape, double n) {
  const auto d = static_cast<double>(shape.dimensions());
  const double unbiased = n >= 2 ? std::sqrt(n / (n - 1)) : 1.0;
  const double size = rule == BandwidthRule::silverman ? n * (d + 2) / 4 : n;
  return unbiased * std::pow(size, -1 / (d + 4)) / shape.deviation();
}

void stretch(Vector& units, double radius, const WindowShape& shape) {
  for (double& unit : units) unit *= radius / shape.unit_radius();
}

/// The deviation of a Gaussian with a column's quartiles, from evenly spaced rows.
double quartile_deviation(const std::vector<DistinctRows>& classes, Index col) {
  constexpr double kGaussianQuartileRange = 1.349;
  Index rows = 0;
  for (const DistinctRows& data : classes) rows += data.size();
  const Index step = ceil_div(rows, 500);
  Vector values;
  for (const DistinctRows& data : classes) {
    for (Index i = 0; i < data.size(); i += step) values.push_back(data.rows(i, col));
  }
  std::sort(values.begin(), values.end());
  return (values[3 * values.size() / 4] - values[values.size() / 4]) / kGaussianQuartileRange;
}

/// Scales for the columns that may serve better than their deviations.
std::vector<Vector> other_units(const std::vector<DistinctRows>& classes, const Vector& deviations,
                                const FitContext& context) {
  // Deviations blow up columns that rarely change, such as the border of an image; ranges do not.
  Vector ranges(deviations.size());
  // One wild value, such as a code for a gap, makes both so large that its column no longer counts.
  Vector robust = deviations;
  for (Index j = 0; j < length(deviations); ++j) {
    ranges[j] = context.range(j);
    const double central = quartile_deviation(classes, j);
    if (std::isnormal(central) && 2 * central < deviations[j]) robust[j] = central;
  }
  if (robust == deviations) return {ranges};
  return {ranges, robust};
}

constexpr const char* kNoLeaveOneOut =
    "leave-one-out needs two distinct rows in a class, so Scott's rule chose the bandwidth";

}  // namespace

ChosenWidths density_widths(const KernelDensityOptions& options, const DistinctRows& data, const DataView& x,
                            const FitContext& context) {
  ChosenWidths result = deviations(data.variances(), x, context);
  const WindowShape shape(options.kernel, options.metric, count_positive(result.widths));
  const BandwidthRule rule = std::get<BandwidthRule>(options.bandwidth);
  double radius = rule_radius(rule, shape, data.effective_size());
  if (rule == BandwidthRule::cv) {
    const LeaveOneOut leave_one_out({&data, 1}, result.widths, shape);
    if (leave_one_out.is_possible()) {
      radius = leave_one_out.search().radius;
    } else {
      result.notes.emplace_back(kNoLeaveOneOut);
    }
  }
  stretch(result.widths, radius, shape);
  return result;
}

ChosenWidths classifier_widths(const KernelDensityOptions& options, const DataView& x, const Labels& y,
                               Span<const std::int32_t> groups, const FitContext& context) {
  std::vector<DistinctRows> classes;
  Vector pooled(x.cols());
  for (std::vector<Index>& rows : y.rows_by_class()) {
    if (rows.empty()) continue;
    std::vector<std::int32_t> own_groups(groups.empty() ? 0 : rows.size());
    for (Index i = 0; i < length(own_groups); ++i) own_groups[i] = groups[rows[i]];
    classes.push_back(DistinctRows::of(x.select_rows(std::move(rows)), own_groups));
    const double share = classes.back().total_weight() / context.total_weight;
    const Vector variances = classes.back().variances();
    for (Index j = 0; j < x.cols(); ++j) pooled[j] += share * variances[j];
  }
  // The search starts from the first class, which must not depend on the labels' names.
  std::sort(classes.begin(), classes.end(),
            [](const DistinctRows& a, const DistinctRows& b) { return a.rows.values() < b.rows.values(); });
  ChosenWidths result = deviations(pooled, x, context);
  const WindowShape shape(options.kernel, options.metric, count_positive(result.widths));
  LeaveOneOut::Choice best{};
  if (const LeaveOneOut by_deviation(classes, result.widths, shape); by_deviation.is_possible()) {
    best = by_deviation.search();
  } else {
    result.notes.emplace_back(kNoLeaveOneOut);
    stretch(result.widths, rule_radius(BandwidthRule::scott, shape, 1), shape);
    return result;
  }
  if (shape.dimensions() > 1 && classes.size() > 1) {
    for (Vector& units : other_units(classes, result.widths, context)) {
      const LeaveOneOut in_units(classes, units, shape);
      LeaveOneOut::Choice other = in_units.search();
      if (!in_units.is_clearly_better(other, best)) continue;
      best = std::move(other);
      result.widths = std::move(units);
    }
  }
  stretch(result.widths, best.radius, shape);
  return result;
}

}  // namespace patrec
