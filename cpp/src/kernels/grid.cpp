#include "kernels/grid.hpp"

#include "kernels/simd.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

Index first_stray(const double* column, Index begin, Index rows, const GridTest& test) {
  using V = Wide<double>;
  constexpr Index kWidth = kWideLanes<double>;
  const auto size = [](V value) { return max(value, splat<V>(0.0) - value); };
  const V rounder = splat<V>(0x1.8p52);
  const V anchor = splat<V>(test.anchor);
  for (Index r = begin / kWidth * kWidth; r < rows; r += kWidth) {
    const V value = load_wide(column + r);
    const V offset = value - anchor;
    const V steps = fma(offset, splat<V>(test.inverse_step), rounder) - rounder;
    const V slack =
        fma(size(offset), splat<V>(test.drift), (size(value) + size(anchor)) * splat<V>(test.rounding));
    const unsigned strays =
        bits(value < splat<V>(test.low)) | bits(splat<V>(test.high) < value) |
        bits(min(slack, splat<V>(test.most_offset)) < size(offset - steps * splat<V>(test.step)));
    for (Index lane = 0; strays != 0 && lane < kWidth; ++lane) {
      if (r + lane >= begin && ((strays >> lane) & 1U) != 0) return lesser(r + lane, rows);
    }
  }
  return rows;
}

}  // namespace

const GridKernels grid_table = {first_stray};

}  // namespace patrec::kernels::PATREC_ISA
