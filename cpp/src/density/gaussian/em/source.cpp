#include <cmath>

#include "density/gaussian/em/pass.hpp"
#include "model/pack.hpp"
#include "runtime/fail.hpp"
#include "runtime/random.hpp"

namespace patrec {
namespace {

// Sums of many weights in different orders agree no more closely.
constexpr double kTotalWeightTolerance = 1e-6;

// One row from each of `count` equal shares of the total weight, in one sweep.
std::vector<Index> stratified_rows(const DataView& x, Index count, Random& random) {
  const double share = x.total_weight() / static_cast<double>(count);
  std::vector<Index> rows(count);
  Index row = 0;
  double reached = x.weight(0);
  for (Index i = 0; i < count; ++i) {
    const double position = (static_cast<double>(i) + random.uniform()) * share;
    if (x.is_weighted()) {
      while (reached <= position && row + 1 < x.rows()) reached += x.weight(++row);
    } else {
      row = std::min(static_cast<Index>(position), x.rows() - 1);
    }
    rows[i] = row;
  }
  return rows;
}

}  // namespace

Source::~Source() = default;

RowSample RowSample::draw(const DataView& x, Index max_rows, std::uint64_t random_state) {
  require(max_rows > 0, "max_rows must be at least 1; got ", max_rows);
  const DataView rows = x.without_weightless_rows();
  if (rows.rows() > max_rows) {
    Random random(random_state);
    return {copy_rows(rows.select_rows(stratified_rows(rows, max_rows, random)), Missing::allow), {}};
  }
  RowSample sample{copy_rows(rows, Missing::allow), Vector(rows.is_weighted() ? rows.rows() : 0)};
  for (Index row = 0; row < length(sample.weights); ++row) sample.weights[row] = rows.weight(row);
  return sample;
}

State pass_over(const State& parameters, const DataView& rows) {
  GaussianParameters gaussians = GaussianParameters::from_state(parameters["gaussians"], rows.cols());
  const Index count = gaussians.count();
  mixture::Components components(Vector(count, 1.0), std::move(gaussians));
  components.offsets = parameters["offsets"].vector(count);
  if (parameters.has("noise"))
    components.noise = mixture::Noise::from_state(parameters["noise"], rows.cols());
  const auto form = static_cast<Scatter>(parameters["form"].integer(0, static_cast<int>(Scatter::diagonal)));
  return mixture::expect(components, form, rows.without_weightless_rows()).state();
}

State merge_passes(const State& first, const State& second) {
  mixture::Expectation merged = mixture::Expectation::from_state(first);
  merged.merge(mixture::Expectation::from_state(second));
  return merged.state();
}

namespace mixture {

RowsInMemory::RowsInMemory(const DataView& rows, const FitContext& context, double total_weight)
    : Data(context, total_weight > 0 ? total_weight : rows.total_weight()),
      rows_(rows),
      scale_(total_weight > 0 ? total_weight / rows.total_weight() : 1) {}

Expectation RowsInMemory::pass(const Components& components, Scatter form) {
  Expectation result = expect(components, form, rows_);
  if (scale_ != 1) result.scale(scale_);
  return result;
}

RowSample RowsInMemory::sample(Index max_rows, std::uint64_t random_state) {
  return RowSample::draw(rows_, max_rows, random_state);
}

Expectation RowsInSource::pass(const Components& components, Scatter form) {
  State parameters = State::map()
                         .set("gaussians", components.gaussians.state())
                         .set("offsets", components.offsets)
                         .set("noise", components.noise ? components.noise->state() : State())
                         .set("form", static_cast<int>(form));
  Expectation result = Expectation::from_state(source_.pass(parameters));
  const Moments& moments = result.moments;
  require(moments.form == form && moments.means.shape() == components.gaussians.means.shape(),
          "the source's pass does not answer the parameters that it was given");
  require(components.noise ||
              std::abs(moments.total_weight() - total_weight()) <= kTotalWeightTolerance * total_weight(),
          "a pass over the source met rows of total weight ", moments.total_weight(),
          ", but its context has ", total_weight(), "; a source must give the same rows every time");
  return result;
}

RowSample RowsInSource::sample(Index max_rows, std::uint64_t random_state) {
  const RowSample sample = source_.sample(max_rows, random_state);
  require(sample.rows.rank() == 2 && sample.rows.rows() > 0 && sample.rows.cols() == dims(),
          "the source's sample must have at least one row of ", dims(), " columns; got shape ",
          sample.rows.shape());
  return RowSample::draw(view_of(sample), max_rows, random_state);
}

DataView view_of(const RowSample& sample) {
  const DataView rows(sample.rows);
  return sample.weights.empty() ? rows : rows.with_weights(sample.weights);
}

FitContext checked_context(Source& source) {
  FitContext context = source.context();
  require(context.is_measured() && context.total_weight > 0, "the source has no rows of positive weight");
  return context;
}

}  // namespace mixture
}  // namespace patrec
