#include "model/grids.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "kernels/grid.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

constexpr Grid kNoValues{kInfinity, -kInfinity, 0, 0};
constexpr Grid kContinuous{-kInfinity, kInfinity, 0, 0};
constexpr double kMostSteps = 0x1p20;
// Rounding explains no more of a step than this.
constexpr double kMostOffset = 0.01;

bool is_continuous(const Grid& grid) { return grid.low == -kInfinity; }

// Counts and pixels need no allowance for rounding, which takes far longer.
bool is_small_and_whole(double value) {
  return std::abs(value) < 0x1p24 && static_cast<std::int32_t>(value) == value;
}

bool is_whole(const Grid& grid) {
  return is_small_and_whole(grid.low) && is_small_and_whole(grid.high) && is_small_and_whole(grid.anchor) &&
         is_small_and_whole(grid.step);
}

// The relative error of the values: that of single precision, if they seem to have been rounded to it.
double rounding_of(const Grid& grid) {
  if (is_whole(grid)) return 2 * kEpsilon;
  bool is_exact = true;
  for (const double value : {grid.low, grid.high, grid.anchor}) {
    if (std::abs(value) > std::numeric_limits<float>::max() || static_cast<float>(value) != value)
      return 2 * kEpsilon;
    int exponent = 0;
    const double leading_bits = std::frexp(value, &exponent) * 0x1p16;
    is_exact = is_exact && (value == std::floor(value) || leading_bits == std::floor(leading_bits));
  }
  return 2 * (is_exact ? kEpsilon : std::numeric_limits<float>::epsilon());
}

struct Length {
  double value;
  double error;
};

Length distance_between(double a, double b, double rounding) {
  return {std::abs(a - b), rounding * (std::abs(a) + std::abs(b))};
}

Length step_of(const Grid& grid, double rounding) {
  const Length range = distance_between(grid.low, grid.high, rounding);
  return {grid.step, grid.step > 0 ? range.error * (grid.step / range.value) : 0};
}

// Euclid's algorithm. It gives up below `least`.
Length common_measure(Length a, Length b, double least) {
  while (b.value > least) {
    const double times = std::floor(a.value / b.value + 0.5);
    const Length rest{std::abs(a.value - times * b.value), a.error + times * b.error};
    if (rest.value <= std::min(rest.error, kMostOffset * b.value)) return b;
    a = std::exchange(b, rest);
  }
  return {0, 0};
}

Grid joined_grid(const Grid& a, const Grid& b) {
  if (is_continuous(a) || b.low > b.high) return a;
  if (is_continuous(b) || a.low > a.high) return b;
  Grid both{std::min(a.low, b.low), std::max(a.high, b.high),
            std::abs(a.anchor) < std::abs(b.anchor) ? a.anchor : b.anchor, 0};
  if (both.low == both.high) return both;
  const double range = both.high - both.low;
  if (is_whole(a) && is_whole(b)) {
    const auto whole = [](double size) { return static_cast<std::uint32_t>(std::abs(size)); };
    both.step = std::gcd(std::gcd(whole(a.step), whole(b.step)), whole(a.anchor - b.anchor));
    return both.step * kMostSteps > range ? both : kContinuous;
  }
  const double rounding = rounding_of(both);
  Length step = distance_between(both.low, both.high, rounding);
  for (const Length part :
       {step_of(a, rounding), step_of(b, rounding), distance_between(a.anchor, b.anchor, rounding)}) {
    step = common_measure(part, step, range / kMostSteps);
  }
  if (step.value == 0) return kContinuous;
  both.step = range / std::round(range / step.value);
  return both;
}

void add_value(Grid& grid, double value) {
  if (value == grid.anchor && grid.low <= grid.high) return;
  const Grid wider{std::min(grid.low, value), std::max(grid.high, value),
                   std::abs(grid.anchor) < std::abs(value) ? grid.anchor : value, 1};
  const bool stays_whole = grid.step == 1 && is_small_and_whole(value) && is_small_and_whole(grid.anchor);
  grid = stays_whole && wider.high - wider.low < kMostSteps ? wider
                                                            : joined_grid(grid, {value, value, value, 0});
}

kernels::GridTest test_for(const Grid& grid) {
  if (grid.step == 0) return {grid.low, grid.high, grid.anchor, 0, 0, 0, 0, 0};
  const double rounding = rounding_of(grid);
  return {grid.low,
          grid.high,
          grid.anchor,
          grid.step,
          1 / grid.step,
          rounding,
          step_of(grid, rounding).error / grid.step,
          kMostOffset * grid.step};
}

void add_values(Grid& grid, const double* column, Index rows) {
  for (Index turn = 0, from = 0; !is_continuous(grid); ++turn) {
    from = kernels::grid().first_stray(column, from, rows, test_for(grid));
    if (from == rows) return;
    add_value(grid, column[from++]);
    if (turn != 2 || is_continuous(grid)) continue;
    // Sorted values would each lie beyond the ends.
    for (const double end : {column[0], column[rows - 1]}) {
      if (!std::isnan(end)) add_value(grid, end);
    }
  }
}

void add_to_grids(std::vector<Grid>& grids, const DataView& rows, double* tile) {
  pack_tile(rows, nullptr, tile, Missing::allow);
  for (Index j = 0; j < rows.cols(); ++j) add_values(grids[j], tile + j * kTileRows, rows.rows());
}

std::vector<Grid> extended_grids(const std::vector<Grid>& grids, const DataView& x) {
  WorkerScratch<> tiles(x.cols() * kTileRows);
  return parallel_reduce(
      x.rows(), kTileRows, 8 * static_cast<double>(x.cols()), x.cols() * Index{sizeof(Grid)},
      [&] { return grids; },
      [&](std::vector<Grid>& own, Index begin, Index count, int worker) {
        add_to_grids(own, x.slice(begin, count), tiles[worker]);
      },
      [](std::vector<Grid>& into, const std::vector<Grid>& from) {
        std::transform(into.begin(), into.end(), from.begin(), into.begin(), joined_grid);
      });
}

std::vector<Grid> unless_all_continuous(std::vector<Grid> grids) {
  if (std::all_of(grids.begin(), grids.end(), is_continuous)) grids.clear();
  return grids;
}

}  // namespace

std::vector<Grid> grids_of(const DataView& x) {
  constexpr Index kFirstRows = 8;
  const Matrix first = copy_rows(x.slice(0, std::min(x.rows(), kFirstRows)), Missing::allow);
  std::vector<Grid> grids(x.cols(), kNoValues);
  std::vector<Index> open_columns;
  std::vector<Grid> open;
  for (Index j = 0; j < x.cols(); ++j) {
    for (Index r = 0; r < first.rows() && !is_continuous(grids[j]); ++r) {
      const double value = first(r, j);
      if (!std::isnan(value)) add_value(grids[j], value);
    }
    if (is_continuous(grids[j])) continue;
    open_columns.push_back(j);
    open.push_back(grids[j]);
  }
  if (!open.empty() && x.rows() > kFirstRows) {
    // Neighbouring columns are packed much faster than scattered ones.
    const bool reads_all = 4 * length(open) > x.cols();
    if (reads_all) return unless_all_continuous(extended_grids(grids, x));
    open = extended_grids(open, x.select_columns(open_columns));
    for (Index i = 0; i < length(open); ++i) grids[open_columns[i]] = open[i];
  }
  return unless_all_continuous(std::move(grids));
}

std::vector<Grid> joined_grids(std::vector<Grid> first, const std::vector<Grid>& second) {
  if (first.size() != second.size()) return {};
  std::transform(first.begin(), first.end(), second.begin(), first.begin(), joined_grid);
  return unless_all_continuous(std::move(first));
}

State grids_state(const std::vector<Grid>& grids) {
  Vector values;
  for (const Grid& grid : grids) values.insert(values.end(), {grid.low, grid.high, grid.anchor, grid.step});
  return Matrix::from_values({length(grids), 4}, std::move(values));
}

std::vector<Grid> grids_from_state(const State& state, Index cols) {
  const Matrix values = state.array({cols, 4});
  std::vector<Grid> grids(cols);
  for (Index j = 0; j < cols; ++j) {
    grids[j] = {values(j, 0), values(j, 1), values(j, 2), values(j, 3)};
    if (!(grids[j].step >= 0 && std::isfinite(grids[j].step + grids[j].anchor))) state.reject("finite steps");
  }
  return grids;
}

}  // namespace patrec
