#include "neighbors/metric_space.hpp"

#include "kernels/points.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/variates.hpp"

namespace patrec {
namespace {

using Kind = kernels::Norm::Kind;

constexpr const char* kNeedsDenseRows = "this metric cannot take a sparse X; use X.toarray()";

kernels::Norm norm_of(const SearchOptions& options) {
  double p = 2;
  switch (options.metric) {
    case Metric::minkowski: p = options.p; break;
    case Metric::manhattan:
    case Metric::precomputed: p = 1; break;
    case Metric::chebyshev: p = kInfinity; break;
    case Metric::hamming: return {Kind::hamming, 1};
    case Metric::canberra: return {Kind::canberra, 1};
    case Metric::dice:
    case Metric::bray_curtis: return {Kind::bray_curtis, 1};
    case Metric::jaccard: return {Kind::jaccard, 1};
    default: break;
  }
  if (p == 1) return {Kind::manhattan, p};
  if (p == 2) return {Kind::euclidean, p};
  if (p == 3 || p == 4) return {Kind::whole_power, p};
  return {p == kInfinity ? Kind::chebyshev : Kind::any_power, p};
}

/// Taking the first value off first leaves a constant row exactly zero, and quarters cannot overflow.
void subtract_mean(Span<double> values) {
  const double first = values[0];
  double mean = 0;
  for (double& value : values) {
    value = value / 4 - first / 4;
    mean += value / static_cast<double>(values.size());
  }
  for (double& value : values) value -= mean;
}

/// Turns (latitude, longitude) into points on the unit sphere.
void put_on_sphere(const DataView& rows, double* point) {
  for (Index r = 0; r < rows.rows(); ++r, point += 3) {
    const double latitude = point[0];
    const double longitude = point[1];
    // A pole that was rounded to single precision lies a little beyond pi / 2.
    if (std::abs(latitude) > kPi / 2 + 1e-6) {
      fail("metric='haversine' takes (latitude, longitude) in radians, but row ", rows.source_row(r),
           " has latitude ", latitude,
           "; check the order of the columns, and convert degrees with numpy.radians");
    }
    point[0] = std::cos(latitude) * std::cos(longitude);
    point[1] = std::cos(latitude) * std::sin(longitude);
    point[2] = std::sin(latitude);
  }
}

void require_distances(const DataView& rows, const double* values) {
  for (Index i = 0; i < rows.rows() * rows.cols(); ++i) {
    if (values[i] >= 0) continue;
    fail("Negative values in data: metric='precomputed' needs distances, but X has ", values[i], " at row ",
         rows.source_row(i / rows.cols()), ", ", rows.column_label(i % rows.cols()));
  }
}

void require_in_range(const DataView& rows, const double* values, Index cols) {
  const double* const end = values + rows.rows() * cols;
  const double* const bad = std::find_if(values, end, [](double value) { return !std::isfinite(value); });
  if (bad == end) return;
  fail("row ", rows.source_row((bad - values) / cols),
       " is too large for its distances to be computed; rescale it");
}

}  // namespace

double log_ball_volume(double p, Index dimensions) {
  const auto d = static_cast<double>(dimensions);
  return d * (std::log(2.0) + log_gamma(1 + 1 / p)) - log_gamma(1 + d / p);
}

void write_dense(const SparseRows& rows, Index row, double* out) {
  std::fill_n(out, rows.cols, 0.0);
  for (Index k = rows.offsets[row]; k < rows.offsets[row + 1]; ++k) out[rows.indices[k]] = rows.values[k];
}

MetricSpace::MetricSpace(const SearchOptions& options, Index n_features)
    : n_features_(n_features), metric_(options.metric), norm_(norm_of(options)) {
  require(metric_ != Metric::haversine || n_features == 2,
          "metric='haversine' needs two features, latitude and longitude; got ", n_features);
}

MetricSpace::MetricSpace(const SearchOptions& options, const DataView& training_rows)
    : MetricSpace(options, training_rows.cols()) {
  stores_rows_ = is_angular() && !training_rows.is_sparse() && size_of(training_rows.column(0).dtype) <= 4;
  if (!ColumnMap::is_needed(options)) return;
  require(!training_rows.is_sparse(), kNeedsDenseRows);
  map_.emplace(options, training_rows);
}

MetricSpace::MetricSpace(const SearchOptions& options, Index n_features, const State& state)
    : MetricSpace(options, n_features) {
  stores_rows_ = is_angular() && state.has("rows") && !state.has("sparse_points");
  if (ColumnMap::is_needed(options)) map_.emplace(options, n_features, state);
}

void MetricSpace::write_to(State& state) const {
  if (map_) map_->write_to(state);
}

double MetricSpace::scale_for(double largest) const {
  const bool has_own_size = !map_ && !keeps_rows();
  require(!has_own_size || stores_rows_ || largest < 2,
          "the points of this metric must lie between -1 and 1");
  if (has_own_size || metric_ == Metric::hamming || largest == 0 || std::abs(std::ilogb(largest)) < 100)
    return 1;
  // Each column counts alike in a Canberra distance, however small it is, and only |x| + |y| can overflow.
  return metric_ == Metric::canberra && largest > 1 ? 0.5 : unit_scale(largest) * (largest > 1 ? 0x1p99 : 1);
}

void MetricSpace::require_resolution(Index rows, Panels<double>::RowSource stored,
                                     FunctionRef<Index(Index)> row_number) const {
  if (scale_ >= 1 || metric_ == Metric::canberra) return;
  Vector point(cols());
  Vector previous(cols());
  double finest = kInfinity;
  double largest = 0;
  Index largest_row = 0;
  for (Index r = 0; r < rows; ++r, point.swap(previous)) {
    check_interrupt();
    stored(r, 1, point.data());
    complete(Role::indexed, point.data(), 1);
    double step = 0;
    for (Index j = 0; j < cols(); ++j) {
      step = std::max(step, std::abs(point[j] - previous[j]));
      if (std::abs(point[j]) > largest) largest_row = r;
      largest = std::max(largest, std::abs(point[j]));
    }
    if (r > 0 && step > 0) finest = std::min(finest, step);
  }
  const bool has_powers = norm_.kind == Kind::euclidean || norm_.kind == Kind::whole_power;
  require(std::pow(finest, has_powers ? norm_.p : 1) > 0x1p-970, "row ", row_number(largest_row),
          " holds a value so large that the distances between other rows are lost beside it in 64-bit "
          "floating point; drop or clip such values");
}

double MetricSpace::log_unit_volume() const {
  return log_ball_volume(norm_.p, n_features_) - (map_ ? map_->log_determinant() : 0);
}

void MetricSpace::read(const DataView& rows, Role role, double* stored) const {
  if (rows.is_sparse()) {
    require(keeps_rows() || metric_ == Metric::cosine, kNeedsDenseRows);
    const SparseRows sparse = stores_rows_ ? SparseRows::of(rows) : read_sparse(rows, role);
    for (Index r = 0; r < rows.rows(); ++r) write_dense(sparse, r, stored + r * cols());
    return;
  }
  pack_rows(rows, map_ ? map_->centre() : nullptr, stored, cols(), Missing::reject);
  if (is_precomputed()) require_distances(rows, stored);
  if (is_precomputed() && role == Role::indexed) {
    // Leave-one-out knows a row by its distance of 0, which rounding may have missed.
    for (Index r = 0; r < rows.rows() && rows.source_row(r) < cols(); ++r)
      stored[r * cols() + rows.source_row(r)] = 0;
  }
  if (is_angular() && !stores_rows_) normalise(rows.rows(), role, stored);
  if (metric_ == Metric::haversine) put_on_sphere(rows, stored);
  if (is_boolean()) {
    std::transform(stored, stored + rows.rows() * cols(), stored, [](double value) { return value != 0; });
  }
  if (!map_) return;
  map_->apply(stored, rows.rows());
  require_in_range(rows, stored, cols());
}

void MetricSpace::complete(Role role, double* stored, Index count) const {
  if (stores_rows_) normalise(count, role, stored);
  if (scale_ == 1) return;
  for (double& value : Span<double>(stored, count * cols())) value *= scale_;
}

void MetricSpace::embed(const DataView& rows, Role role, double* points) const {
  read(rows, role, points);
  complete(role, points, rows.rows());
  if (scale_ > 1) require_in_range(rows, points, cols());
}

SparseRows MetricSpace::read_sparse(const DataView& rows, Role role) const {
  require(keeps_rows() || metric_ == Metric::cosine, kNeedsDenseRows);
  require(!is_precomputed(), "metric='precomputed' cannot take a sparse X; give all the distances");
  SparseRows given = SparseRows::of(rows);
  SparseRows points{cols(), {0}, {}, {}};
  for (Index r = 0; r < rows.rows(); ++r) {
    const Index begin = given.offsets[r];
    const Index end = given.offsets[r + 1];
    double lacks_direction = 0;
    if (is_angular())
      kernels::points().make_unit(given.values.data() + begin, 1, end - begin, 0, &lacks_direction);
    points.indices.insert(points.indices.end(), given.indices.begin() + begin, given.indices.begin() + end);
    points.values.insert(points.values.end(), given.values.begin() + begin, given.values.begin() + end);
    if (lacks_direction != 0) {
      points.indices.push_back(zero_row_axis(role));
      points.values.push_back(1);
    }
    points.offsets.push_back(length(points.values));
  }
  return points;
}

void MetricSpace::normalise(Index count, Role role, double* points) const {
  for (double* row = points; row < points + count * cols(); row += cols()) {
    std::fill_n(row + n_features_, kZeroRowAxes, 0.0);
    if (metric_ == Metric::correlation) subtract_mean({row, n_features_});
  }
  kernels::points().make_unit(points, count, n_features_, cols(), points + zero_row_axis(role));
}

double MetricSpace::whole_root(double key) const {
  if (norm_.p == 4) return std::sqrt(std::sqrt(key));
  // std::cbrt may miss an exact cube by an ulp, which would lose a row on the rim of a ball.
  const double root = std::cbrt(key);
  const double rounded = static_cast<float>(std::min(root, 0x1p127));
  return rounded * rounded * rounded == key ? rounded : root;
}

double MetricSpace::distance(double key) const {
  if (is_angular()) return key / 2;
  if (metric_ == Metric::squared_euclidean) return key / scale_ / scale_;
  if (metric_ == Metric::haversine) return 2 * std::asin(std::min(std::sqrt(key) / 2, 1.0));
  switch (norm_.kind) {
    case Kind::euclidean: return std::sqrt(key) / scale_;
    case Kind::whole_power: return whole_root(key) / scale_;
    case Kind::hamming: return key / static_cast<double>(n_features_);
    default: return is_relative() ? key : key / scale_;
  }
}

double MetricSpace::key_limit(double radius) const {
  constexpr double kGenerous = 1 + 32 * kEpsilon;
  if (is_angular()) return 2 * radius;
  if (metric_ == Metric::squared_euclidean) return radius * scale_ * scale_;
  if (metric_ == Metric::haversine)
    return radius < kPi ? std::pow(2 * std::sin(radius / 2), 2) * kGenerous : kInfinity;
  switch (norm_.kind) {
    case Kind::euclidean:
    case Kind::whole_power: return std::pow(radius * scale_, norm_.p) * kGenerous;
    case Kind::hamming: return radius * static_cast<double>(n_features_) * kGenerous;
    default: return is_relative() ? radius : radius * scale_;
  }
}

}  // namespace patrec
