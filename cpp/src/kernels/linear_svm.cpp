#include "kernels/linear_svm.hpp"

#include "kernels/simd.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

template <class T>
double dot(const T* row, const double* weights, Index size) {
  using V = Wide<double>;
  constexpr int kChains = 4;
  V sums[kChains] = {};
  Index j = 0;
  for (; j + kChains * kWide <= size; j += kChains * kWide) {
    PATREC_UNROLL
    for (int v = 0; v < kChains; ++v)
      sums[v] = fma(load_as<V>(row + j + v * kWide), load_wide(weights + j + v * kWide), sums[v]);
  }
  for (; j + kWide <= size; j += kWide) sums[0] = fma(load_as<V>(row + j), load_wide(weights + j), sums[0]);
  double total = sum_of((sums[0] + sums[1]) + (sums[2] + sums[3]));
  for (; j < size; ++j) total += row[j] * weights[j];
  return total;
}

template <class T, bool kSquared>
void add_scaled(const T* row, double factor, Index size, double* sums) {
  const Index whole = size / kWide * kWide;
  PATREC_UNROLL_BY_FOUR
  for (Index j = 0; j < whole; j += kWide) {
    const auto value = load_as<Wide<double>>(row + j);
    store(sums + j, fma(broadcast_wide(factor), kSquared ? value * value : value, load_wide(sums + j)));
  }
  for (Index j = whole; j < size; ++j) {
    const double value = row[j];
    sums[j] += factor * (kSquared ? value * value : value);
  }
}

double dot_sparse(const SparseLine& row, const double* weights) {
  constexpr int kChains = 4;
  double sums[kChains] = {};
  Index k = 0;
  for (; k + kChains <= row.size; k += kChains) {
    PATREC_UNROLL
    for (int c = 0; c < kChains; ++c) sums[c] += row.values[k + c] * weights[row.indices[k + c]];
  }
  for (; k < row.size; ++k) sums[0] += row.values[k] * weights[row.indices[k]];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

void add_scaled_sparse(const SparseLine& row, double factor, double* sums) {
  const auto [indices, values, size] = row;
  PATREC_UNROLL_BY_FOUR
  for (Index k = 0; k < size; ++k) sums[indices[k]] += factor * values[k];
}

void add_scaled_sparse_to_four(const SparseLine& row, const double* factors, double* sums) {
  const auto [indices, values, size] = row;
  const Vec four = load(factors);
  PATREC_UNROLL_BY_FOUR
  for (Index k = 0; k < size; ++k) {
    double* const own = sums + kLanes * indices[k];
    store(own, fma(broadcast(values[k]), four, load(own)));
  }
}

struct HingeRows {
  Vec residuals;
  Vec signed_costs;

  PATREC_INLINE HingeRows(const HingeRow* rows, const std::int32_t* at)
      : residuals(from_lanes(rows[at[0]].residual, rows[at[1]].residual, rows[at[2]].residual,
                             rows[at[3]].residual)),
        signed_costs(from_lanes(rows[at[0]].signed_cost, rows[at[1]].signed_cost, rows[at[2]].signed_cost,
                                rows[at[3]].signed_cost)) {}

  /// `values` where the row is inside the margin, and otherwise zero.
  PATREC_INLINE Vec inside(Vec values) const {
    return zero_where(residuals * signed_costs <= broadcast(0.0), values);
  }
};

HingeDerivatives hinge_derivatives(const SparseLine& column, const HingeRow* rows) {
  Vec slope = broadcast(0.0);
  Vec bend = slope;
  Vec greatest_bend = slope;
  for (Index k = 0; k < column.size; k += kLanes) {
    const HingeRows four(rows, column.indices + k);
    const Vec values = load(column.values + k);
    const Vec pulls = abs(four.signed_costs) * values;
    slope = fnma(four.inside(pulls), four.residuals, slope);
    bend = fma(four.inside(pulls), values, bend);
    greatest_bend = fma(pulls, values, greatest_bend);
  }
  return {2 * sum_of(slope), 2 * sum_of(bend), 2 * sum_of(greatest_bend)};
}

double move_weight(const SparseLine& column, double step, HingeRow* rows) {
  const auto [indices, values, size] = column;
  Vec rise = broadcast(0.0);
  for (Index k = 0; k < size; k += kLanes) {
    HingeRows four(rows, indices + k);
    const Vec before = four.inside(four.residuals);
    four.residuals = fnma(broadcast(step), load(values + k), four.residuals);
    const Vec after = four.inside(four.residuals);
    rise = fma(abs(four.signed_costs) * (after - before), after + before, rise);
    double moved[kLanes];
    store(moved, four.residuals);
    PATREC_UNROLL
    for (Index lane = 0; lane < kLanes; ++lane) rows[indices[k + lane]].residual = moved[lane];
  }
  return sum_of(rise);
}

}  // namespace

const LinearSvmKernels linear_svm_table = {dot<double>,
                                           dot<float>,
                                           dot_sparse,
                                           add_scaled<double, false>,
                                           add_scaled<float, false>,
                                           add_scaled_sparse,
                                           add_scaled_sparse_to_four,
                                           add_scaled<double, true>,
                                           add_scaled<float, true>,
                                           hinge_derivatives,
                                           move_weight};

}  // namespace patrec::kernels::PATREC_ISA
