#include "density/parzen/bandwidth/bandwidth.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "density/parzen/bandwidth/plug_in.hpp"
#include "density/parzen/bandwidth/search.hpp"
#include "density/parzen/bandwidth/spread.hpp"
#include "density/parzen/bandwidth/widths.hpp"
#include "density/parzen/window.hpp"
#include "model/constant.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

// The least deviation of a window, in its column's steps. At half a step a density ripples by 1%. Posteriors
// do not ripple, and nor do two values, so there it may go down to the deviation of the rounding itself.
constexpr double kSmoothSteps = 0.5;
constexpr double kRoundingSteps = 0.28867513459481287;

constexpr const char* kNoLeaveOneOut =
    "leave-one-out needs two distinct rows in a class, so Scott's rule chose the bandwidth";

std::string name_columns(const std::vector<Index>& columns, const DataView& x) {
  const std::string first = x.column_label(columns.front());
  return columns.size() == 1 ? first : concat(first, " and ", columns.size() - 1, " more");
}

/// Deviations from variances. A column without spread takes that of the whole table, if it has any.
Vector deviations_from(const Vector& variances, const DataView& x, const FitContext& context,
                       std::vector<std::string>& notes) {
  Vector deviations(variances.size());
  std::vector<Index> ignored;
  std::vector<Index> borrowed;
  for (Index j = 0; j < length(variances); ++j) {
    if (is_constant_but_for_rounding(context, j)) {
      ignored.push_back(j);
      continue;
    }
    if (variances[j] == 0) borrowed.push_back(j);
    deviations[j] = std::sqrt(variances[j] == 0 ? context.variance[j] : variances[j]);
    require(std::isnormal(deviations[j]), "the variance of ", x.column_label(j),
            " is beyond the range of float64, so no bandwidth can be chosen; rescale the column");
  }
  if (!ignored.empty()) notes.push_back(concat("constant, and ignored: ", name_columns(ignored, x)));
  if (!borrowed.empty())
    notes.push_back(
        concat("constant in a class, and given the spread of all rows: ", name_columns(borrowed, x)));
  return deviations;
}

/// Scott's or Silverman's deviation of a window, in deviations of the data.
double reference_factor(BandwidthRule rule, Index dimensions, double n) {
  const auto d = static_cast<double>(dimensions);
  const double unbiased = n >= 2 ? std::sqrt(n / (n - 1)) : 1.0;
  return unbiased * std::pow(rule == BandwidthRule::silverman ? n * (d + 2) / 4 : n, -1 / (d + 4));
}

/// A slanted window can be neither reflected nor a cube along the columns.
bool may_slant(const KernelDensityOptions& options) {
  return options.bounds.empty() && options.kernel != WindowKernel::hypercube;
}

Vector column_steps(Span<const DistinctRows> classes, const FitContext& context) {
  Vector steps = usual_steps(classes);
  for (Index j = 0; j < length(steps); ++j) {
    // The table's own step is the more precise, where they agree.
    if (steps[j] < 1.01 * context.step(j)) steps[j] = context.step(j);
  }
  return steps;
}

/// The plug-in rule on the one or two columns that vary. The others keep their `deviations`.
Bandwidth plug_in(const DistinctRows& data, const std::vector<Index>& varied, Vector deviations,
                  const Vector& all_steps, bool is_diagonal) {
  Vector steps(varied.size());
  for (Index j = 0; j < length(varied); ++j) steps[j] = all_steps[varied[j]];
  const Matrix own =
      length(varied) == data.rows.cols()
          ? plug_in_covariance(data, steps, is_diagonal)
          : plug_in_covariance(
                DistinctRows::of(DataView(data.rows).with_weights(data.weights).select_columns(varied)),
                steps, is_diagonal);
  for (Index j = 0; j < own.rows(); ++j) deviations[varied[j]] = std::sqrt(own(j, j));
  if (own.rows() == 1 || is_diagonal) return deviations;
  Matrix covariance(length(deviations), length(deviations));
  for (Index j = 0; j < length(deviations); ++j) covariance(j, j) = deviations[j] * deviations[j];
  covariance(varied[0], varied[1]) = covariance(varied[1], varied[0]) = own(0, 1);
  return covariance;
}

/// The bandwidth at which the options' kernel has these deviations, or this covariance.
Bandwidth for_kernel(const KernelDensityOptions& options, Bandwidth deviations, Index dimensions) {
  return stretched(std::move(deviations),
                   1 / WindowShape(options.kernel, options.metric, dimensions).spread());
}

/// Whether a window is a thousand times narrower in some column when the others are held.
bool is_needle(const KernelDensityOptions& options, const Bandwidth& bandwidth) {
  if (!std::holds_alternative<Matrix>(bandwidth)) return false;
  const Vector widths = column_widths(bandwidth);
  const Vector ratios = shortfalls(Window(options, bandwidth, Vector(widths.size())), widths);
  return *std::max_element(ratios.begin(), ratios.end()) > 1000;
}

ChosenBandwidth angle_for(const KernelDensityOptions& options, Span<const DistinctRows> classes) {
  const std::optional<Bandwidth> angle = best_bandwidth(options, classes, {1.0}, {});
  if (!angle) return {1.0, {"leave-one-out needs two distinct rows in a class, so the bandwidth is 1"}};
  return {std::max(std::get<double>(*angle), 1e-12), {}};
}

}  // namespace

ChosenBandwidth density_bandwidth(const KernelDensityOptions& options, const DistinctRows& data,
                                  const DataView& x, const FitContext& context) {
  if (options.metric == WindowMetric::haversine) return angle_for(options, {&data, 1});
  const BandwidthRule rule = std::get<BandwidthRule>(options.bandwidth);
  require(rule != BandwidthRule::sheather_jones || x.cols() == 1,
          "bandwidth 'sheather-jones' is a rule for one column, but X has ", x.cols(), "; use 'auto'");
  ChosenBandwidth result;
  const Vector variances = data.variances();
  const Vector deviations = deviations_from(variances, x, context, result.notes);
  const Index dimensions = count_positive(deviations);
  const Bandwidth reference =
      stretched(deviations, reference_factor(rule, dimensions, data.effective_size()));
  if (rule == BandwidthRule::scott || rule == BandwidthRule::silverman) {
    result.bandwidth = for_kernel(options, reference, dimensions);
    return result;
  }
  if (dimensions == 0 && rule != BandwidthRule::cv)
    return {Vector(x.cols(), 1.0), {"all rows are equal, so the bandwidth is 1"}};

  std::vector<Index> varied;
  for (Index j = 0; j < x.cols(); ++j) {
    if (variances[j] > 0 && deviations[j] > 0) varied.push_back(j);
  }
  const Vector steps = column_steps({&data, 1}, context);
  Vector least = steps;
  for (Index j = 0; j < x.cols(); ++j)
    least[j] *= context.range(j) < 1.5 * steps[j] ? kRoundingSteps : kSmoothSteps;
  std::optional<Bandwidth> chosen;
  if (rule == BandwidthRule::cv || length(varied) > 2) {
    const bool slants = rule == BandwidthRule::automatic && may_slant(options);
    chosen = best_bandwidth(options, {&data, 1}, window_shapes({&data, 1}, deviations, least, slants), least);
  } else if (!varied.empty()) {
    chosen = for_kernel(
        options, plug_in(data, varied, std::get<Vector>(reference), steps, !may_slant(options)), dimensions);
  }
  if (!chosen && rule == BandwidthRule::cv) result.notes.emplace_back(kNoLeaveOneOut);
  result.bandwidth = no_narrower(options, chosen.value_or(for_kernel(options, reference, dimensions)), least);
  if (is_needle(options, result.bandwidth))
    result.notes.emplace_back("some columns are collinear, so the windows are nearly flat");
  return result;
}

ChosenBandwidth classifier_bandwidth(const KernelDensityOptions& options, const DataView& x, const Labels& y,
                                     Span<const std::int32_t> groups, const FitContext& context,
                                     Index most_queries) {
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
  if (options.metric == WindowMetric::haversine) return angle_for(options, classes);
  ChosenBandwidth result;
  const Vector deviations = deviations_from(pooled, x, context, result.notes);
  const Vector least = std::get<Vector>(stretched(column_steps(classes, context), kRoundingSteps));
  std::vector<Bandwidth> shapes = window_shapes(classes, deviations, least, may_slant(options));
  if (count_positive(deviations) > 1 && classes.size() > 1) {
    // Deviations blow up columns that rarely change, such as the border of an image; ranges do not.
    Vector ranges(x.cols());
    for (Index j = 0; j < x.cols(); ++j) ranges[j] = deviations[j] > 0 ? context.range(j) : 0;
    shapes.insert(shapes.begin() + 1, std::move(ranges));
  }
  const std::optional<Bandwidth> chosen = best_bandwidth(options, classes, shapes, least, most_queries);
  if (!chosen) result.notes.emplace_back(kNoLeaveOneOut);
  result.bandwidth = no_narrower(
      options, chosen.value_or(for_kernel(options, deviations, count_positive(deviations))), least);
  return result;
}

}  // namespace patrec
