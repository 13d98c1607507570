#include <array>
#include <numeric>

#include "density/parzen/bandwidth.hpp"
#include "density/parzen/options.hpp"
#include "density/parzen/reflection.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

/// Local factors change a window's volume by at most e to this power, which keeps sums in range.
constexpr double kLargestLogVolume = 300;

double largest_log_factor(Index cols) {
  return kLargestLogVolume / static_cast<double>(std::max<Index>(cols, 2));
}

double widest(const Vector& local_factors) {
  return local_factors.empty() ? 1.0 : *std::max_element(local_factors.begin(), local_factors.end());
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

}  // namespace

struct KernelDensity::Fitted {
  Fitted(const Options& options, DistinctRows rows, Bandwidth chosen, Vector factors)
      : data(std::move(rows)),
        total_weight(data.total_weight()),
        bandwidth(std::move(chosen)),
        local_factors(std::move(factors)),
        window(options, bandwidth, data),
        reflection(options.bounds, data.rows.cols(), window, widest(local_factors)),
        tree(window, data, local_factors, options.rtol, options.atol, reflection.n_images()) {}

  ScoringPlan plan() const {
    const Index cols = window.cols();
    return {kTileRows, WindowTree::kScratchSize + kTileRows * cols,
            static_cast<double>(data.size() * (3 * cols + 30))};
  }

  void score_block(const DataView& rows, bool leaves_out, double* out, double* scratch) const {
    const Index cols = window.cols();
    double* points = scratch + WindowTree::kScratchSize;
    pack_rows(rows, nullptr, points, cols, Missing::reject);
    std::array<WindowSum, kTileRows> sums;
    Index count = 0;
    for (Index r = 0; r < rows.rows(); ++r) {
      double* point = points + r * cols;
      if (window.is_on_sphere()) sphere::require_place(point, rows, r);
      out[r] = reflection.contains(point) ? 0.0 : -kInfinity;
      if (out[r] != 0) continue;
      const Index own = leaves_out ? data.find(point) : -1;
      if (own >= 0 && data.weights[own] < total_weight) {
        sums[count].left_out = tree.position_of(own);
        out[r] = std::log(total_weight / (total_weight - data.weights[own]));
      }
      window.transform(point);
      sums[count++].point = point;
    }
    tree.add_up({sums.data(), count}, scratch);
    for (Index i = 0; i < count; ++i) {
      reflection.add_images(tree, sums[i], scratch);
      out[(sums[i].point - points) / cols] += tree.log_density(sums[i]);
    }
  }

  Vector score(const DataView& x, bool leaves_out) const {
    Vector scores(x.rows());
    WorkerScratch<> scratch(plan().scratch_size);
    parallel_blocks(x.rows(), kTileRows, plan().row_cost, [&](Index begin, Index count, int worker) {
      score_block(x.slice(begin, count), leaves_out, scores.data() + begin, scratch[worker]);
    });
    return scores;
  }

  DistinctRows data;
  double total_weight;
  Bandwidth bandwidth;
  Vector local_factors;
  Window window;
  Reflection reflection;
  WindowTree tree;
};

KernelDensity::KernelDensity(Options options) : options_(std::move(options)) { options_.validate(); }

const KernelDensity::Fitted& KernelDensity::fitted() const {
  require_fitted();
  return *fitted_;
}

const Matrix& KernelDensity::rows() const { return fitted().data.rows; }
const Vector& KernelDensity::weights() const { return fitted().data.weights; }
const Bandwidth& KernelDensity::bandwidth() const { return fitted().bandwidth; }
const Vector& KernelDensity::local_factors() const { return fitted().local_factors; }

void KernelDensity::fit_rows(const DataView& x, const FitContext& context) {
  if (!options_.bounds.empty()) require_inside(x, column_intervals(options_.bounds, x.cols()), "bounds");
  if (options_.metric == WindowMetric::haversine && x.cols() == 2) {
    const Matrix places = copy_rows(x, Missing::reject);
    for (Index r = 0; r < x.rows(); ++r) sphere::require_place(places.row(r), x, r);
  }
  DistinctRows data = DistinctRows::of(x);
  Bandwidth bandwidth = options_.bandwidth;
  if (!shared_widths_.empty()) {
    bandwidth = std::exchange(shared_widths_, {});
  } else if (std::holds_alternative<BandwidthRule>(bandwidth)) {
    ChosenWidths chosen = density_widths(options_, data, x, context);
    for (std::string& note : chosen.notes) add_note(Note::Kind::adjusted, std::move(note));
    bandwidth = std::move(chosen.widths);
  }
  Vector factors;
  if (options_.adaptive) {
    Options relative = options_;
    relative.atol = 0;
    Fitted pilot(relative, std::move(data), bandwidth, {});
    factors = abramson_factors(pilot.score(pilot.data.rows, false), pilot.data);
    data = std::move(pilot.data);
  }
  fitted_ =
      std::make_shared<const Fitted>(options_, std::move(data), std::move(bandwidth), std::move(factors));
}

std::vector<Index> KernelDensity::ignored_columns() const {
  std::vector<Index> ignored;
  const auto* widths = std::get_if<Vector>(&bandwidth());
  for (Index col = 0; widths != nullptr && col < length(*widths); ++col) {
    if ((*widths)[col] == 0) ignored.push_back(col);
  }
  return ignored;
}

ScoringPlan KernelDensity::scoring_plan() const { return fitted().plan(); }

void KernelDensity::score_block(const DataView& rows, double* out, double* scratch) const {
  fitted_->score_block(rows, false, out, scratch);
}

LeaveOut KernelDensity::leaves_out() const {
  // A row has helped to scale the columns, which flatters it where the rows are few for their width.
  const bool is_flattered =
      std::holds_alternative<BandwidthRule>(options_.bandwidth) && fitted().data.size() < 4 * n_features();
  return is_flattered ? LeaveOut::never : LeaveOut::with_equal_rows;
}

Vector KernelDensity::score_left_out(const DataView& x, const Vector& /*weights*/) const {
  return fitted().score(query_rows(x), true);
}

Matrix KernelDensity::draw(Index n_samples, std::uint64_t random_state) const {
  constexpr Index kBlock = 1024;
  const Fitted& model = fitted();
  const Index cols = n_features();
  Vector cumulative(model.data.weights.size());
  std::partial_sum(model.data.weights.begin(), model.data.weights.end(), cumulative.begin());
  Matrix samples(n_samples, cols);
  WorkerScratch<> scratch(cols);
  parallel_blocks(n_samples, kBlock, 50.0 * static_cast<double>(cols + 2),
                  [&](Index begin, Index count, int worker) {
                    Random random(random_state, begin / kBlock);
                    for (Index i = begin; i < begin + count; ++i) {
                      const Index source = random.pick(cumulative);
                      const double factor = model.local_factors.empty() ? 1.0 : model.local_factors[source];
                      std::copy_n(model.data.rows.row(source), cols, samples.row(i));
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

  const bool is_chosen = std::holds_alternative<BandwidthRule>(options_.bandwidth);
  Bandwidth bandwidth = bandwidth_from(fitted["bandwidth"]);
  require(
      is_chosen ? std::holds_alternative<Vector>(bandwidth) : bandwidth.index() == options_.bandwidth.index(),
      "the stored bandwidth is not of the kind that the options ask for");

  Vector factors = options_.adaptive ? fitted["local_factors"].vector(data.size()) : Vector();
  for (const double factor : factors) {
    if (!(std::abs(std::log(factor)) <= 1.001 * largest_log_factor(n_features()))) {
      fail("a local factor of ", factor, " is out of range");
    }
  }
  fitted_ =
      std::make_shared<const Fitted>(options_, std::move(data), std::move(bandwidth), std::move(factors));
}

}  // namespace patrec
