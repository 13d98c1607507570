#include "patrec/histogram.hpp"

#include <cmath>
#include <numeric>

#include "density/parzen/cell_table.hpp"
#include "density/parzen/distinct_rows.hpp"
#include "model/bounds.hpp"
#include "model/pack.hpp"
#include "model/weight_unit.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace patrec {
namespace {

/// The cube root of 24 sqrt(pi), from the bin width that is best for a Gaussian.
constexpr double kScottFactor = 3.4908302122502484;

/// The bins of one column.
class Axis {
 public:
  explicit Axis(const Vector& edges) : edges_(edges), last_(length(edges) - 2) {
    for (Index bin = 0; bin <= last_; ++bin) {
      log_widths_.push_back(is_ignored() ? 0.0 : std::log(edges[bin + 1] - edges[bin]));
    }
    bins_per_unit_ = static_cast<double>(last_ + 1) / (edges.back() - edges.front());
  }

  bool is_ignored() const { return edges_.front() == edges_.back(); }
  Index n_bins() const { return last_ + 1; }
  double log_width(Index bin) const { return log_widths_[bin]; }

  /// -1 outside the edges.
  std::int32_t bin_of(double value) const {
    if (is_ignored()) return 0;
    if (value < edges_.front() || value > edges_.back()) return -1;
    // The guess is right for equal bins, but for rounding.
    auto bin =
        static_cast<Index>(std::min(static_cast<double>(last_), (value - edges_.front()) * bins_per_unit_));
    if (value < edges_[bin] || value >= edges_[bin + 1]) {
      bin = std::upper_bound(edges_.begin(), edges_.end() - 1, value) - edges_.begin() - 1;
    }
    return static_cast<std::int32_t>(bin);
  }

 private:
  const Vector& edges_;
  Index last_;
  double bins_per_unit_;
  Vector log_widths_;
};

std::vector<Axis> axes_of(const std::vector<Vector>& edges) { return {edges.begin(), edges.end()}; }

void validate_edges(const Vector& edges) {
  require(length(edges) >= 2, "bins, given as edges, needs at least two for a column");
  require_finite("bins", edges);
  require(std::adjacent_find(edges.begin(), edges.end(), std::greater_equal<>()) == edges.end() &&
              std::isfinite(edges.back() - edges.front()),
          "bins, given as edges, must be strictly increasing");
}

/// The entry for a column in an option that has one for all columns, or one for each.
template <class T>
const T& for_column(const std::vector<T>& option, Index col, Index cols) {
  require(option.size() == 1 || length(option) == cols, "bins has entries for ", option.size(),
          " columns but X has ", cols, "; give one for all columns, or one for each");
  return option[option.size() == 1 ? 0 : col];
}

/// Scott's rule. It reads the whole table's context, so that all classes get one grid.
Index scott_bins(double span, Index col, const FitContext& context, double unit) {
  Index dimensions = 0;
  for (Index j = 0; j < length(context.mean); ++j) dimensions += context.is_constant(j) ? 0 : 1;
  if (context.is_constant(col)) return 1;
  const double n = std::max(context.observed_weight[col] / unit, 1.0);
  const double width =
      kScottFactor * std::sqrt(context.variance[col]) * std::pow(n, -1 / static_cast<double>(dimensions + 2));
  return static_cast<Index>(std::fmin(std::fmax(std::ceil(span / width), 1), Histogram::kMostBins));
}

Vector equal_edges(const HistogramOptions& options, Interval ends, Index col, const FitContext& context,
                   double unit) {
  if (!std::isfinite(ends.low)) ends.low = context.minimum[col];
  if (!std::isfinite(ends.high)) ends.high = context.maximum[col];
  const double span = ends.high - ends.low;
  require(std::isfinite(span), "the range of column ", col, " is beyond float64; rescale it");
  const Index bins = options.bins.empty() ? scott_bins(span, col, context, unit)
                                          : for_column(options.bins, col, length(context.mean));
  Vector edges{ends.low};
  for (Index k = 1; k < bins; ++k) {
    const double edge = ends.low + static_cast<double>(k) * (span / static_cast<double>(bins));
    // Bins narrower than the spacing of float64 merge.
    if (edges.back() < edge && edge < ends.high) edges.push_back(edge);
  }
  edges.push_back(ends.high);
  return edges;
}

std::vector<Vector> choose_edges(const HistogramOptions& options, const DataView& x,
                                 const FitContext& context) {
  std::vector<Interval> ends = column_intervals(options.bounds, x.cols());
  std::vector<Vector> edges;
  const bool are_equal = options.edges.empty() || length(options.bins) == x.cols();
  if (!options.bounds.empty()) require_inside(x, ends, "bounds");
  // One class cannot see the others' weights, and must choose the same grid as they do.
  const bool sees_all_weights = x.is_weighted() && x.total_weight() == context.total_weight;
  const double unit = sees_all_weights ? weight_unit(x.rows(), [&](Index r) { return x.weight(r); }) : 1.0;
  for (Index j = 0; j < x.cols(); ++j) {
    edges.push_back(are_equal ? equal_edges(options, ends[j], j, context, unit)
                              : for_column(options.edges, j, x.cols()));
    ends[j] = {edges[j].front(), edges[j].back()};
  }
  require_inside(x, ends, "bins");
  return edges;
}

CellTable count_cells(const DataView& x, const std::vector<Axis>& axes) {
  const Index cols = x.cols();
  CellTable table(cols);
  Vector values(kTileRows * cols);
  std::vector<std::int32_t> bins(cols);
  for (Index begin = 0; begin < x.rows(); begin += kTileRows) {
    check_interrupt();
    const Index count = std::min(kTileRows, x.rows() - begin);
    pack_rows(x.slice(begin, count), nullptr, values.data(), cols, Missing::reject);
    for (Index r = 0; r < count; ++r) {
      for (Index j = 0; j < cols; ++j) bins[j] = axes[j].bin_of(values[r * cols + j]);
      table.add(bins.data(), x.weight(begin + r));
    }
  }
  return table.sorted();
}

State edges_state(const std::vector<Vector>& edges) {
  State state = State::list();
  for (const Vector& column : edges) state.push(column);
  return state;
}

}  // namespace

void HistogramOptions::check_together() const {
  require(edges.empty() || bounds.empty(), "bins given as edges cannot be combined with bounds");
  for (const Vector& column : edges) validate_edges(column);
  validate_bounds(bounds);
}

State HistogramOptions::store_edges() const { return edges_state(edges); }

void HistogramOptions::read_edges(const State& entry) {
  for (const State& column : entry.items()) edges.push_back(column.vector());
}

struct Histogram::Fitted {
  Fitted(std::vector<Vector> column_edges, CellTable counted, double alpha)
      : edges(std::move(column_edges)), axes(axes_of(edges)), table(std::move(counted)) {
    cells = Array<std::int32_t>(table.size(), length(axes));
    std::copy_n(table.cell(0), cells.size(), cells.data());
    // In logs, since a grid over many columns has more cells than float64 can count.
    double log_added = std::log(alpha);
    for (const Axis& axis : axes) log_added += std::log(static_cast<double>(axis.n_bins()));
    const double log_counted = std::log(std::accumulate(table.counts().begin(), table.counts().end(), 0.0));
    log_total = std::max(log_added, log_counted) + std::log1p(std::exp(-std::abs(log_added - log_counted)));
    added_share = std::exp(log_added - log_total);
    log_empty_mass = std::log(alpha) - log_total;
    for (const double count : table.counts()) log_masses.push_back(std::log(count + alpha) - log_total);
  }

  double log_density(const double* row, std::int32_t* bins) const {
    double log_volume = 0;
    for (Index j = 0; j < length(axes); ++j) {
      bins[j] = axes[j].bin_of(row[j]);
      if (bins[j] < 0) return -kInfinity;
      log_volume += axes[j].log_width(bins[j]);
    }
    const Index entry = table.find(bins);
    return (entry < 0 ? log_empty_mass : log_masses[entry]) - log_volume;
  }

  std::vector<Vector> edges;
  std::vector<Axis> axes;
  CellTable table;
  Array<std::int32_t> cells;
  Vector log_masses;
  double log_total;
  double log_empty_mass;
  /// The share of the mass that `alpha` spreads over all cells.
  double added_share;
};

Histogram::Histogram(Options options) : options_(std::move(options)) { options_.validate(); }

const Histogram::Fitted& Histogram::fitted() const {
  require_fitted();
  return *fitted_;
}

const std::vector<Vector>& Histogram::edges() const { return fitted().edges; }
const Array<std::int32_t>& Histogram::cells() const { return fitted().cells; }
const Vector& Histogram::counts() const { return fitted().table.counts(); }

void Histogram::fit_rows(const DataView& x, const FitContext& context) {
  std::vector<Vector> edges = choose_edges(options_, x, context);
  CellTable table = count_cells(x, axes_of(edges));
  fitted_ = std::make_shared<const Fitted>(std::move(edges), std::move(table), options_.alpha);
  for (Index j = 0; j < x.cols(); ++j) {
    if (fitted_->axes[j].is_ignored())
      add_note(Note::Kind::adjusted, "constant, and ignored: " + x.column_label(j));
  }
}

std::vector<Index> Histogram::ignored_columns() const {
  std::vector<Index> ignored;
  for (Index col = 0; col < n_features(); ++col) {
    if (edges()[col].front() == edges()[col].back()) ignored.push_back(col);
  }
  return ignored;
}

ScoringPlan Histogram::scoring_plan() const {
  return {kTileRows, (kTileRows + 1) * n_features(), 20.0 * static_cast<double>(n_features() + 1)};
}

void Histogram::score_block(const DataView& rows, double* out, double* scratch) const {
  const Index cols = rows.cols();
  pack_rows(rows, nullptr, scratch, cols, Missing::reject);
  auto* bins = new (scratch + kTileRows * cols) std::int32_t[cols];
  for (Index r = 0; r < rows.rows(); ++r) out[r] = fitted_->log_density(scratch + r * cols, bins);
}

Vector Histogram::score_left_out(const DataView& x, const Vector& weights) const {
  const Fitted& model = fitted();
  const DataView rows = query_rows(x);
  Vector scores(rows.rows());
  Vector row(rows.cols());
  std::vector<std::int32_t> bins(rows.cols());
  for (Index r = 0; r < rows.rows(); ++r) {
    if (r % kTileRows == 0) check_interrupt();
    pack_rows(rows.slice(r, 1), nullptr, row.data(), rows.cols(), Missing::reject);
    scores[r] = model.log_density(row.data(), bins.data());
    const Index entry = scores[r] > -kInfinity ? model.table.find(bins.data()) : -1;
    if (entry < 0) continue;
    const double count = counts()[entry];
    const double own = std::min(weights[r], count);
    const double share_left = std::max(1 - std::exp(std::log(own) - model.log_total), kEpsilon);
    scores[r] += std::log((count - own + options_.alpha) / (count + options_.alpha) / share_left);
  }
  return scores;
}

Matrix Histogram::draw(Index n_samples, std::uint64_t random_state) const {
  const Fitted& model = fitted();
  Vector cumulative(counts().size());
  std::partial_sum(counts().begin(), counts().end(), cumulative.begin());
  Matrix samples(n_samples, n_features());
  Random random(random_state);
  for (Index i = 0; i < n_samples; ++i) {
    if (i % 1024 == 0) check_interrupt();
    const Index entry = random.uniform() < model.added_share ? -1 : random.pick(cumulative);
    for (Index j = 0; j < n_features(); ++j) {
      const Index bin = entry < 0 ? random.below(model.axes[j].n_bins()) : model.cells(entry, j);
      const double* ends = model.edges[j].data() + bin;
      samples(i, j) = ends[0] + random.uniform() * (ends[1] - ends[0]);
    }
  }
  return samples;
}

State Histogram::fitted_state() const {
  State state;
  state.set("edges", edges_state(edges())).set("cells", cells()).set("counts", counts());
  return state;
}

void Histogram::restore_fitted(const State& fitted) {
  std::vector<Vector> edges;
  for (const State& stored : fitted["edges"].items(n_features())) {
    const Vector& column = edges.emplace_back(stored.vector());
    const bool is_ignored = column.size() == 2 && column[0] == column[1] && std::isfinite(column[0]);
    if (!is_ignored) validate_edges(column);
  }
  const auto cells = fitted["cells"].array<std::int32_t>({kAnySize, n_features()});
  const Vector counts = fitted["counts"].vector(cells.rows());
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  require(total > 0 && std::isfinite(total), "counts must have a positive and finite sum");
  CellTable table(n_features());
  for (Index i = 0; i < cells.rows(); ++i) {
    if (counts[i] <= 0) fail("the count of cell ", i, " is not positive");
    for (Index j = 0; j < n_features(); ++j) {
      if (cells(i, j) < 0 || cells(i, j) > length(edges[j]) - 2) fail("cell ", i, " lies outside the grid");
    }
    table.add(cells.row(i), counts[i]);
  }
  fitted_ = std::make_shared<const Fitted>(std::move(edges), std::move(table), options_.alpha);
}

}  // namespace patrec
