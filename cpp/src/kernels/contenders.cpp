#include "kernels/contenders.hpp"

#include "kernels/bit_scan.hpp"
#include "kernels/simd/bytes.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

Index list(const RoughScores& given, float margin, float* scratch, std::int32_t* listed) {
  constexpr Index kStep = kWideLanes<float>;
  const RoughScores rough = given;
  Wide<float> highest = broadcast_wide(-static_cast<float>(kInfinity));
  for (Index k = 0; k < rough.count; k += kStep) {
    const Wide<float> score = fma(load_as_floats(rough.products + k) * load_wide(rough.steps + k),
                                  broadcast_wide(rough.step), load_wide(rough.bases + k));
    store(scratch + k, score);
    highest = max(score, highest);
  }
  float lanes[kStep];
  store(lanes, highest);
  float best = lanes[0];
  for (const float lane : lanes) best = lane > best ? lane : best;
  const Wide<float> bar = broadcast_wide(best - margin);
  Index count = 0;
  for (Index k = 0; k < rough.count; k += kStep) {
    for (unsigned passed = bits(bar <= load_wide(scratch + k)); passed != 0; passed &= passed - 1)
      listed[count++] = static_cast<std::int32_t>(k + lowest_bit(passed));
  }
  return count;
}

}  // namespace

const ContenderKernels contenders_table = {list};

}  // namespace patrec::kernels::PATREC_ISA
