#include "patrec/max_entropy.hpp"

#include <algorithm>

#include "density/maxent/column.hpp"
#include "density/maxent/polynomial.hpp"
#include "density/maxent/quadrature.hpp"
#include "model/pack.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

using maxent::ColumnDensity;
using maxent::Constraints;

/// A value that is constant in a class is spread this far each way, as a share of the table's range.
constexpr double kSpreadOfConstant = 1e-3;
/// The user's functions are called from one thread, on this many rows at a time.
constexpr Index kFeatureBlock = 40 * kTileRows;

void require_in_support(const Constraints& constraints, const DataView& column) {
  const Matrix values = copy_rows(column, Missing::reject);
  for (Index i = 0; i < values.size(); ++i) {
    if (constraints.contains(values[i])) continue;
    fail("X has ", values[i], " at row ", column.source_row(i), ", ", column.column_label(0),
         ", which is not in the support; it must match to the last bit, so add the value or round both");
  }
}

/// Whether the constraints, taken from rows that all have this value, leave room for no density.
bool pins_to_point(const Constraints& constraints, double value) {
  if (!constraints.support.empty() || constraints.count == 0) return false;
  return constraints.features != nullptr || constraints.count >= 2 || value == constraints.domain.low ||
         value == constraints.domain.high;
}

/// The density with the moments of a uniform one around a value.
ColumnDensity spread_around(const Constraints& constraints, double value, double spread,
                            const std::string& what) {
  const auto uniform = maxent::Quadrature::on_panels(
      {std::max(value - spread, constraints.domain.low), std::min(value + spread, constraints.domain.high)});
  const DataView points(uniform.points.data(), length(uniform.points), 1);
  return ColumnDensity::from_data(constraints, points.with_weights(uniform.weights), what);
}

}  // namespace

FeatureFunctions::FeatureFunctions(std::vector<std::function<double(double)>> functions)
    : count_(length(functions)) {
  evaluator_ = [functions = std::move(functions)](Span<const double> x, double* out) {
    for (const auto& function : functions) out = std::transform(x.begin(), x.end(), out, std::cref(function));
  };
}

FeatureFunctions::FeatureFunctions(Index count, Evaluator evaluator)
    : count_(count), evaluator_(std::move(evaluator)) {}

void MaxEntropyOptions::check_together() const {
  require(!features || (features->count() > 0 && features->evaluator()),
          "features must hold at least one function");
  validate_bounds(bounds);
  require(bounds.empty() || support.empty(), "give bounds or a support, not both");
}

State MaxEntropyOptions::store_features() const {
  return features ? State(std::shared_ptr<const Model>(features)) : State();
}

void MaxEntropyOptions::read_features(const State& entry) {
  features = model_cast<FeatureFunctions>(restore(entry));
}

struct MaxEntropy::Fitted {
  Fitted(const Options& options, Index cols)
      : features(options.features),
        n_constraints(options.n_constraints()),
        domains(column_intervals(options.bounds, cols)),
        support(options.support) {
    std::sort(support.begin(), support.end());
    support.erase(std::unique(support.begin(), support.end()), support.end());
  }

  Constraints constraints(Index col) const { return {features.get(), n_constraints, domains[col], support}; }

  std::shared_ptr<const FeatureFunctions> features;
  Index n_constraints;
  std::vector<Interval> domains;
  Vector support;
  std::vector<ColumnDensity> columns;
};

MaxEntropy::MaxEntropy(Options options) : options_(std::move(options)) { options_.validate(); }

MaxEntropy MaxEntropy::from_moments(const Vector& moments, Options options) {
  require_finite("moments", moments);
  if (!options.features) options.moments = length(moments);
  require(length(moments) == options.n_constraints(), "moments has ", moments.size(),
          " values but there are ", options.n_constraints(), " features; give a mean for each");
  MaxEntropy density(std::move(options));
  auto fitted = std::make_shared<Fitted>(density.options_, 1);
  fitted->columns.push_back(ColumnDensity::from_moments(fitted->constraints(0), moments));
  density.begin_fit(1);
  density.fitted_ = std::move(fitted);
  return density;
}

const MaxEntropy::Fitted& MaxEntropy::fitted() const {
  require_fitted();
  return *fitted_;
}

double MaxEntropy::entropy() const {
  double total = 0;
  for (const ColumnDensity& column : fitted().columns) total += column.entropy();
  return total;
}

Matrix MaxEntropy::moments() const {
  Matrix result(n_features(), fitted().n_constraints);
  for (Index j = 0; j < n_features(); ++j) {
    const ColumnDensity& column = fitted_->columns[j];
    Vector means = column.means;
    if (!options_.features) means = maxent::transform_moments(means, column.origin, column.scale);
    std::copy(means.begin(), means.end(), result.row(j));
  }
  return result;
}

Matrix MaxEntropy::coefficients() const {
  Matrix result(n_features(), fitted().n_constraints + 1);
  for (Index j = 0; j < n_features(); ++j) {
    const ColumnDensity& column = fitted_->columns[j];
    if (column.is_ignored()) continue;
    const Vector terms =
        maxent::substitute(column.coefficients, -column.origin / column.scale, 1 / column.scale);
    std::copy(terms.begin(), terms.end(), result.row(j));
  }
  return result;
}

void MaxEntropy::fit_rows(const DataView& x, const FitContext& context) {
  auto fitted = std::make_shared<Fitted>(options_, x.cols());
  if (!options_.bounds.empty()) require_inside(x, fitted->domains, "bounds");
  const FitContext own = FitContext::describe(x, Missing::reject);
  for (Index j = 0; j < x.cols(); ++j) {
    const Constraints constraints = fitted->constraints(j);
    const DataView column = x.select_columns({j});
    const std::string label = x.column_label(j);
    if (!options_.support.empty()) require_in_support(constraints, column);
    if (!own.is_constant(j) || !pins_to_point(constraints, own.minimum[j])) {
      fitted->columns.push_back(ColumnDensity::from_data(constraints, column, label));
    } else if (context.is_constant(j)) {
      add_note(Note::Kind::adjusted, "constant, and ignored: " + label);
      fitted->columns.push_back(ColumnDensity::ignored(constraints, own.minimum[j]));
    } else {
      add_note(Note::Kind::adjusted, "constant in a class, and given a small spread: " + label);
      fitted->columns.push_back(
          spread_around(constraints, own.minimum[j], kSpreadOfConstant * context.range(j), label));
    }
  }
  fitted_ = std::move(fitted);
}

Traits MaxEntropy::traits() const {
  Traits traits;
  traits.fits_on_any_thread = !options_.features;
  return traits;
}

std::vector<Index> MaxEntropy::ignored_columns() const {
  const Matrix terms = coefficients();
  std::vector<Index> ignored;
  for (Index col = 0; context().is_measured() && col < n_features(); ++col) {
    const auto is_zero = [](double term) { return term == 0; };
    if (context().is_constant(col) && std::all_of(terms.row(col), terms.row(col) + terms.cols(), is_zero))
      ignored.push_back(col);
  }
  return ignored;
}

ScoringPlan MaxEntropy::scoring_plan() const {
  const Index block = options_.features ? kFeatureBlock : kTileRows;
  return {block, kTileRows * n_features() + (options_.features ? block * n_features() : 0),
          static_cast<double>(n_features() * (4 * options_.n_constraints() + 10))};
}

void MaxEntropy::score_block(const DataView& rows, double* out, double* scratch) const {
  const Index n = rows.rows();
  const Index cols = rows.cols();
  // A block of one tile is scored where it is packed; a longer one is gathered column by column.
  const bool is_one_tile = n <= kTileRows;
  double* columns = is_one_tile ? scratch : scratch + kTileRows * cols;
  const Index stride = std::max(n, kTileRows);
  for (Index begin = 0; begin < n; begin += kTileRows) {
    const Index count = std::min(kTileRows, n - begin);
    pack_tile(rows.slice(begin, count), nullptr, scratch, Missing::reject);
    for (Index j = 0; j < cols && !is_one_tile; ++j) {
      std::copy_n(scratch + j * kTileRows, count, columns + j * stride + begin);
    }
  }
  std::fill_n(out, n, 0.0);
  for (Index j = 0; j < cols; ++j) {
    fitted_->columns[j].add_log_densities(fitted_->constraints(j), {columns + j * stride, n}, out);
  }
}

Matrix MaxEntropy::draw(Index n_samples, std::uint64_t random_state) const {
  Matrix samples(n_samples, n_features());
  for (Index j = 0; j < n_features(); ++j) {
    Random random(random_state, j);
    const Vector values = fitted().columns[j].draw(fitted_->constraints(j), n_samples, random);
    for (Index i = 0; i < n_samples; ++i) samples(i, j) = values[i];
  }
  return samples;
}

State MaxEntropy::fitted_state() const {
  State columns = State::list();
  for (const ColumnDensity& column : fitted().columns) columns.push(column.state());
  State state;
  state.set("columns", std::move(columns));
  return state;
}

void MaxEntropy::restore_fitted(const State& fitted) {
  const std::vector<State>& stored = fitted["columns"].items(n_features());
  auto restored = std::make_shared<Fitted>(options_, n_features());
  for (Index j = 0; j < n_features(); ++j) {
    restored->columns.push_back(ColumnDensity::from_state(restored->constraints(j), stored[j]));
  }
  fitted_ = std::move(restored);
}

}  // namespace patrec
