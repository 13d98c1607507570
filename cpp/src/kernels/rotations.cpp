#include "kernels/rotations.hpp"

#include "kernels/simd.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

using V = Wide<double>;
constexpr int kSlabVecs = kSlabColumns / kWide;

void reduce_column(double* column, Index count, const double* v, const double* w, const double* u,
                   double* product) {
  const double v0 = v[0];
  const double w0 = w[0];
  const double u0 = u[0];
  const double earlier = product[0];
  V sums = broadcast_wide(0.0);
  Index i = count;
  for (; i >= kWide; i -= kWide) {
    const Index at = i - kWide;
    const V entries = fnma(load_wide(w + at), broadcast_wide(v0),
                           fnma(load_wide(v + at), broadcast_wide(w0), load_wide(column + at)));
    store(column + at, entries);
    store(product + at, fma(entries, broadcast_wide(u0), load_wide(product + at)));
    sums += entries * load_wide(u + at);
  }
  double sum = sum_of(sums);
  while (i-- > 0) {
    column[i] -= v[i] * w0 + w[i] * v0;
    product[i] += column[i] * u0;
    sum += column[i] * u[i];
  }
  product[0] = earlier + sum;  // The diagonal entry counts once.
}

void reflect(double* rows, const double* normal, Index count, double strength) {
  V along[kSlabVecs] = {};
  for (Index i = 0; i < count; ++i) {
    const V entry = broadcast_wide(normal[i]);
    PATREC_UNROLL
    for (int v = 0; v < kSlabVecs; ++v)
      along[v] = fma(entry, load_wide(rows + i * kSlabColumns + v * kWide), along[v]);
  }
  for (Index i = 0; i < count; ++i, rows += kSlabColumns) {
    const V entry = broadcast_wide(strength * normal[i]);
    PATREC_UNROLL
    for (int v = 0; v < kSlabVecs; ++v)
      store(rows + v * kWide, fnma(entry, along[v], load_wide(rows + v * kWide)));
  }
}

void rotate_back(double* rows, const Rotation* rotations, Index count) {
  V carried[kSlabVecs];
  PATREC_UNROLL
  for (int v = 0; v < kSlabVecs; ++v) carried[v] = load_wide(rows + count * kSlabColumns + v * kWide);
  for (Index i = count - 1; i >= 0; --i) {
    const V cosine = broadcast_wide(rotations[i].cosine);
    const V sine = broadcast_wide(rotations[i].sine);
    PATREC_UNROLL
    for (int v = 0; v < kSlabVecs; ++v) {
      double* cell = rows + i * kSlabColumns + v * kWide;
      const V above = load_wide(cell);
      store(cell + kSlabColumns, fma(cosine, carried[v], sine * above));
      carried[v] = fnma(sine, carried[v], cosine * above);
    }
  }
  PATREC_UNROLL
  for (int v = 0; v < kSlabVecs; ++v) store(rows + v * kWide, carried[v]);
}

}  // namespace

const RotationKernels rotations_table = {reduce_column, reflect, rotate_back};

}  // namespace patrec::kernels::PATREC_ISA
