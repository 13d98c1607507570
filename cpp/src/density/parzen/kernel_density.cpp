#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "density/parzen/bandwidth/bandwidth.hpp"
#include "density/parzen/options.hpp"
#include "density/parzen/sums/window_sums.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

/// Local factors change a window's volume by at most e to this power, which keeps sums in range.
constexpr double kLargestLogVolume = 300;

double largest_log_factor(Index cols) {
  return kLargestLogVolume / static_cast<double>(std::max<Index>(cols, 2));
}

/// Abramson's law: a window's width goes as the inverse root of the pilot density at its row.
Vector abramson_factors(const Vector& log_pilot, const DistinctRows& data) {
  const double total = data.total_weight();
  double mean = 0;
  for (Index i = 0; i < data.size(); ++i) mean += data.weights[i] / total * log_pilot[i];
  require(std::isfinite(mean), "sample_weight spans too wide a range for adaptive bandwidths");
  const double limit = largest_log_factor(data.rows.cols());
  Vector factors(log_pilot.size());
  for (Index i = 0; i < data.size(); ++i) {
    factors[i] = std::exp(std::clamp(0.5 * (mean - log_pilot[i]), -limit, limit));
  }
  return factors;
}

bool can_give(const KernelDensityOptions& options, const Bandwidth& bandwidth) {
  if (!std::holds_alternative<BandwidthRule>(options.bandwidth))
    return bandwidth.index() == options.bandwidth.index();
  if (options.metric == WindowMetric::haversine) return std::holds_alternative<double>(bandwidth);
  return std::holds_alternative<Vector>(bandwidth) ||
         (std::holds_alternative<Matrix>(bandwidth) && options.bounds.empty());
}

}  // namespace

KernelDensity::KernelDensity(Options options) : options_(std::move(options)) { options_.validate(); }

const WindowSums& KernelDensity::sums() const {
  require_fitted();
  return *sums_;
}

const Matrix& KernelDensity::rows() const { return sums().data().rows; }
const Vector& KernelDensity::weights() const { return sums().data().weights; }
const Bandwidth& KernelDensity::bandwidth() const { return sums().bandwidth; }
const Vector& KernelDensity::local_factors() const { return sums().local_factors; }

void KernelDensity::fit_rows(const DataView& x, const FitContext& context) {
  if (!options_.bounds.empty()) require_inside(x, column_intervals(options_.bounds, x.cols()), "bounds");
  if (options_.metric == WindowMetric::haversine && x.cols() == 2) {
    const Matrix places = copy_rows(x, Missing::reject);
    for (Index r = 0; r < x.rows(); ++r) sphere::require_place(places.row(r), x, r);
  }
  const bool is_chosen_here = !shared_bandwidth_ && std::holds_alternative<BandwidthRule>(options_.bandwidth);
  // Rounded values merge into far fewer, which repays their sort.
  const bool defers_sort = x.cols() == 1 && !x.is_weighted() && !is_chosen_here && context.step(0) == 0;
  const auto rows = defers_sort ? std::make_shared<const KeptRows>(x)
                                : std::make_shared<const KeptRows>(DistinctRows::of(x));
  Bandwidth bandwidth = std::exchange(shared_bandwidth_, {}).value_or(options_.bandwidth);
  if (is_chosen_here) {
    ChosenBandwidth chosen = density_bandwidth(options_, rows->distinct(), x, context);
    for (std::string& note : chosen.notes) add_note(Note::Kind::adjusted, std::move(note));
    bandwidth = std::move(chosen.bandwidth);
  }
  Vector factors;
  if (options_.adaptive) {
    Options relative = options_;
    relative.atol = 0;
    const WindowSums pilot(relative, rows, bandwidth, {});
    factors = abramson_factors(pilot.score(pilot.data().rows, false), pilot.data());
  }
  sums_ = std::make_shared<const WindowSums>(options_, rows, std::move(bandwidth), std::move(factors),
                                             holds_floats(x));
}

std::vector<Index> KernelDensity::ignored_columns() const {
  std::vector<Index> ignored;
  for (Index col = 0; col < sums().kept->view().cols(); ++col) {
    if (sums().window.ignores(col)) ignored.push_back(col);
  }
  return ignored;
}

ScoringPlan KernelDensity::scoring_plan() const { return sums().plan(); }

void KernelDensity::score_block(const DataView& rows, double* out, double* scratch) const {
  sums_->score_block(rows, false, out, scratch);
}

LeaveOut KernelDensity::leaves_out() const {
  // A row has helped to scale the columns, which flatters it where the rows are few for their width.
  const bool is_flattered =
      std::holds_alternative<BandwidthRule>(options_.bandwidth) && sums().data().size() < 4 * n_features();
  return is_flattered ? LeaveOut::never : LeaveOut::with_equal_rows;
}

Vector KernelDensity::score_left_out(const DataView& x, const Vector& /*weights*/) const {
  return sums().score(query_rows(x), true);
}

Matrix KernelDensity::draw(Index n_samples, std::uint64_t random_state) const {
  constexpr Index kBlock = 1024;
  const WindowSums& model = sums();
  const Index cols = n_features();
  Vector cumulative(model.data().weights.size());
  std::partial_sum(model.data().weights.begin(), model.data().weights.end(), cumulative.begin());
  Matrix samples(n_samples, cols);
  WorkerScratch<> scratch(cols);
  parallel_blocks(n_samples, kBlock, 50.0 * static_cast<double>(cols + 2),
                  [&](Index begin, Index count, int worker) {
                    Random random(random_state, begin / kBlock);
                    for (Index i = begin; i < begin + count; ++i) {
                      const Index source = random.pick(cumulative);
                      const double factor = model.local_factors.empty() ? 1.0 : model.local_factors[source];
                      std::copy_n(model.data().rows.row(source), cols, samples.row(i));
                      model.window.displace(samples.row(i), factor, random, scratch[worker]);
                      model.reflection.fold(samples.row(i));
                    }
                  });
  return samples;
}

State KernelDensity::fitted_state() const {
  State state;
  state.set("rows", rows()).set("weights", weights()).set("bandwidth", bandwidth_state(bandwidth()));
  if (options_.adaptive) state.set("local_factors", local_factors());
  return state;
}

void KernelDensity::restore_fitted(const State& fitted) {
  DistinctRows data;
  data.rows = fitted["rows"].array({kAnySize, n_features()});
  data.weights = fitted["weights"].vector(data.size());
  require(data.size() > 0, "a kernel density needs at least one row");
  require_finite("rows", data.rows);
  const bool are_positive =
      std::all_of(data.weights.begin(), data.weights.end(), [](double w) { return w > 0; });
  require(are_positive && std::isfinite(data.total_weight()), "weights must be positive and finite");

  for (Index i = 1; i < data.size(); ++i) {
    const double* row = data.rows.row(i);
    if (std::lexicographical_compare(row, row + n_features(), row - n_features(), row))
      fail("rows must be in lexicographic order");
  }

  Bandwidth bandwidth = bandwidth_from(fitted["bandwidth"]);
  require(can_give(options_, bandwidth), "the stored bandwidth is not of the kind that the options ask for");

  Vector factors = options_.adaptive ? fitted["local_factors"].vector(data.size()) : Vector();
  for (const double factor : factors) {
    if (!(std::abs(std::log(factor)) <= 1.001 * largest_log_factor(n_features()))) {
      fail("a local factor of ", factor, " is out of range");
    }
  }
  const bool are_floats = std::all_of(data.rows.begin(), data.rows.end(), [](double value) {
    return std::abs(value) <= std::numeric_limits<float>::max() && static_cast<float>(value) == value;
  });
  sums_ = std::make_shared<const WindowSums>(options_, std::make_shared<const KeptRows>(std::move(data)),
                                             std::move(bandwidth), std::move(factors), are_floats);
}

}  // namespace patrec
