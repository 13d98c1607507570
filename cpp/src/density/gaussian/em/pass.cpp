#include "density/gaussian/em/pass.hpp"

#include "density/gaussian/rounded_bank.hpp"
#include "kernels/mixture.hpp"
#include "kernels/outer_products.hpp"
#include "model/pack.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec::mixture {
namespace {

// A responsibility below exp(-37), under 1e-16, changes no sum that it would be added to. Most are,
// unless the components overlap heavily, and the M step skips them.
constexpr double kNegligibleGap = 37;
constexpr double kNegligibleRoundedGap = 20;
constexpr double kSoftmaxCost = 30;
// With fewer columns a row costs more to add alone than in a whole tile, by about this over their number.
constexpr Index kBreakEvenDims = 14;

struct PassSums {
  MomentSums moments;
  double log_likelihood = 0;
  Matrix gaps;
};

void add_gaps(Matrix& into, const Matrix& from) {
  if (into.empty()) {
    into = from;
  } else if (!from.empty()) {
    require(into.shape() == from.shape(), "these passes come from different mixtures");
    for (Index i = 0; i < into.size(); ++i) into[i] += from[i];
  }
}

bool rounds(const Components& components, const DataView& rows, Precision precision) {
  return precision == Precision::of_rows && !components.noise && may_round(rows);
}

void score_noise(const Components& components, const TileScratch& tile) {
  if (components.noise) components.noise->score(tile.tile, tile.scores + components.count() * kTileRows);
}

// Turns the scores into weighted responsibilities.
void share_out(const Components& components, const DataView& rows, const TileScratch& tile, PassSums& sums) {
  pack_weights(rows, tile.weights);
  score_noise(components, tile);
  const double reach =
      rounds(components, rows, components.precision) ? kNegligibleRoundedGap : kNegligibleGap;
  sums.log_likelihood += kernels::mixture().softmax(tile.scores, components.count_with_noise(), rows.rows(),
                                                    tile.weights, reach);
}

void add_tile(const Components& components, const DataView& rows, const TileScratch& tile, double* scratch,
              PassSums& sums) {
  const double* offsets = components.offsets.data();
  if (rounds(components, rows, components.precision)) {
    RoundedBank::score(components.bank, offsets, nullptr, rows, scratch, tile.scores, kTileRows, tile.bank);
  } else {
    components.bank.log_densities(tile.tile, rows.rows(), offsets, tile.scores, kTileRows, tile.bank);
  }
  share_out(components, rows, tile, sums);
  lay_out_by_row(tile.tile, components.dims(), rows.rows(), scratch);
  for (Index k = 0; k < components.count(); ++k) {
    add_component(components, k, tile.tile, rows.rows(), tile.scores + k * kTileRows, scratch, sums.moments);
  }
}

// Each component completes the rows in its own way.
void add_gapped_tile(const Components& components, const DataView& rows, const TileScratch& tile,
                     double* scratch, double* pass_scratch, PassSums& sums) {
  const GappedTile gaps(components.bank, tile.tile, rows.rows(), tile.bank, pass_scratch);
  gaps.log_densities(components.offsets.data(), tile.scores, kTileRows);
  share_out(components, rows, tile, sums);
  if (sums.gaps.empty()) sums.gaps = Matrix(components.count(), components.dims() + 1);
  for (Index k = 0; k < components.count(); ++k) {
    const double* weights = tile.scores + k * kTileRows;
    const double* completed = gaps.expect(k, weights, sums.moments, &sums.gaps(k, 0));
    lay_out_by_row(completed, components.dims(), rows.rows(), scratch);
    add_component(components, k, completed, rows.rows(), weights, scratch, sums.moments);
  }
}

}  // namespace

Index sums_scratch_size(Index dims) {
  const Index stride = round_up(dims, kernels::kPadding);
  return kTileRows * stride +
         std::max((kTileRows + 1) * kernels::spread_stride<double>(dims), MomentSums::scratch_size(dims));
}

void add_component(const Components& components, Index k, const double* tile, Index rows,
                   const double* weights, double* scratch, MomentSums& sums) {
  const auto& kernel = kernels::mixture();
  const Index dims = components.dims();
  double* spare = scratch + kTileRows * sums.stride();
  const kernels::ComponentSums own{&components.gaussians.means(k, 0), &sums.weight(k), sums.first(k),
                                   sums.second(k), sums.form() == Scatter::diagonal};
  if (dims <= kernels::kNarrowDims) {
    kernel.add_narrow(tile, dims, rows, weights, own);
  } else if (!kernel.add_weighted_rows(scratch, dims, rows, weights, rows * dims / kBreakEvenDims, own,
                                       spare)) {
    sums.add_tile(k, tile, weights, rows, spare);
  }
}

void lay_out_by_row(const double* tile, Index dims, Index rows, double* scratch) {
  if (dims > kernels::kNarrowDims) kernels::mixture().tile_to_rows(tile, dims, rows, scratch);
}

TileScratch::TileScratch(const Components& components, double* memory)
    : tile(memory),
      scores(tile + components.dims() * kTileRows),
      weights(scores + components.count_with_noise() * kTileRows),
      bank(weights + kTileRows) {}

Index TileScratch::size(const Components& components) {
  return (components.dims() + components.count_with_noise() + 1) * kTileRows + components.bank.scratch_size();
}

double row_cost(const Components& components) {
  return components.bank.row_cost() + kSoftmaxCost * static_cast<double>(components.count() + 1);
}

void score_tile(const Components& components, const DataView& rows, const TileScratch& scratch,
                Precision precision) {
  const double* offsets = components.offsets.data();
  if (rounds(components, rows, precision)) {
    return RoundedBank::score(components.bank, offsets, nullptr, rows, scratch.tile, scratch.scores,
                              kTileRows, scratch.bank);
  }
  score_rows(components.bank, offsets, rows, scratch.tile, scratch.scores, kTileRows, scratch.bank);
  score_noise(components, scratch);
}

void for_each_scored_tile(const Components& components, const DataView& x,
                          FunctionRef<void(Index begin, Index count, const TileScratch& scratch)> use,
                          Precision precision) {
  WorkerScratch<> memory(TileScratch::size(components));
  parallel_blocks(x.rows(), kTileRows, row_cost(components), [&](Index begin, Index count, int worker) {
    const TileScratch scratch(components, memory[worker]);
    score_tile(components, x.slice(begin, count), scratch, precision);
    use(begin, count, scratch);
  });
}

std::vector<std::int32_t> best_components(const Components& components, const DataView& x) {
  std::vector<std::int32_t> best(x.rows());
  for_each_scored_tile(components, x, [&](Index begin, Index count, const TileScratch& tile) {
    kernels::mixture().best_component(tile.scores, components.count_with_noise(), count, tile.weights);
    std::copy_n(tile.weights, count, &best[begin]);
  });
  return best;
}

Expectation expect(const Components& components, Scatter form, const DataView& x) {
  const Index tile_size = TileScratch::size(components);
  const Index dims = components.dims();
  WorkerScratch<> memory(tile_size + sums_scratch_size(dims));
  WorkerScratch<> gap_memory(GappedTile::pass_scratch_size(components.bank));
  PassSums total = parallel_reduce(
      x.rows(), kTileRows, row_cost(components) + static_cast<double>(dims * dims),
      MomentSums::bytes(form, components.count(), dims),
      [&] { return PassSums{MomentSums(form, components.gaussians.means), 0, {}}; },
      [&](PassSums& sums, Index begin, Index count, int worker) {
        const DataView rows = x.slice(begin, count);
        const TileScratch tile(components, memory[worker]);
        if (pack_tile(rows, nullptr, tile.tile, Missing::allow)) {
          add_gapped_tile(components, rows, tile, memory[worker] + tile_size, gap_memory[worker], sums);
        } else {
          add_tile(components, rows, tile, memory[worker] + tile_size, sums);
        }
      },
      [](PassSums& into, const PassSums& from) {
        into.moments.merge(from.moments);
        into.log_likelihood += from.log_likelihood;
        add_gaps(into.gaps, from.gaps);
      });
  return {total.moments.moments(), total.log_likelihood, x.rows(), std::move(total.gaps)};
}

void Expectation::merge(const Expectation& other) {
  moments.merge(other.moments);
  log_likelihood += other.log_likelihood;
  rows += other.rows;
  add_gaps(gaps, other.gaps);
}

void Expectation::scale(double factor) {
  moments.scale(factor);
  log_likelihood *= factor;
  for (double& weight : gaps) weight *= factor;
}

State Expectation::state() const {
  return State::map()
      .set("moments", moments.state())
      .set("log_likelihood", log_likelihood)
      .set("rows", rows)
      .set("gaps", gaps.empty() ? State() : State(gaps));
}

Expectation Expectation::from_state(const State& state) {
  Expectation pass{
      Moments::from_state(state["moments"]), state["log_likelihood"].real(), state["rows"].integer(), {}};
  if (state.has("gaps")) pass.gaps = state["gaps"].array({pass.moments.count(), pass.moments.dims() + 1});
  return pass;
}

}  // namespace patrec::mixture
