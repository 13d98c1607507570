#include <bitset>

#include "inputs.hpp"
#include "kernels/row_sets.hpp"

namespace kernel_tests {
namespace {

TEST(shared_rows_equal_a_count_bit_by_bit) {
  patrec::Random random(1);
  for (const Index words : {8, 24, 32, 120, 128, 248, 256, 520}) {
    // A full set would overflow a byte first.
    std::vector<std::uint64_t> sets(3 * words, ~std::uint64_t{0});
    for (Index w = words; w < 3 * words; ++w) sets[w] = random.bits();
    for (Index first = 0; first < 3; ++first) {
      std::vector<Index> counts(3, 5);
      patrec::kernels::row_sets().add_shared(&sets[first * words], sets.data(), 3, words, counts.data());
      for (Index second = 0; second < 3; ++second) {
        std::vector<std::uint64_t> both(words);
        const Index size = patrec::kernels::row_sets().intersect(&sets[first * words], &sets[second * words],
                                                                 words, both.data());
        Index expected = 0;
        for (Index w = 0; w < words; ++w) {
          CHECK(both[w] == (sets[first * words + w] & sets[second * words + w]));
          expected += static_cast<Index>(std::bitset<64>(both[w]).count());
        }
        CHECK(size == expected && counts[second] == 5 + expected);
      }
    }
  }
}

}  // namespace
}  // namespace kernel_tests
