#include "kernels/row_sets.hpp"

#include "kernels/simd/words.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

/// A byte holds the counts of 31 vectors.
constexpr Index kRunWords = 31 * kVectorWords;

PATREC_INLINE Index count_shared(const std::uint64_t* first, const std::uint64_t* second, Index words) {
  Index count = 0;
  for (Index start = 0; start < words; start += kRunWords) {
    const Index end = start + kRunWords < words ? start + kRunWords : words;
    Words bytes = no_words();
    for (Index w = start; w < end; w += kVectorWords)
      bytes = add_by_byte(bytes, bits_by_byte(common_bits(load_words(first + w), load_words(second + w))));
    count += sum_of_bytes(bytes);
  }
  return count;
}

Index intersect_sets(const std::uint64_t* first, const std::uint64_t* second, Index words,
                     std::uint64_t* both) {
  for (Index start = 0; start < words; start += kSetWords) {
    std::uint64_t run[kSetWords];
    for (Index w = 0; w < kSetWords; ++w) run[w] = first[start + w] & second[start + w];
    for (Index w = 0; w < kSetWords; ++w) both[start + w] = run[w];
  }
  return count_shared(first, second, words);
}

void add_shared_rows(const std::uint64_t* set, const std::uint64_t* others, Index n_others, Index words,
                     Index* counts) {
  for (Index i = 0; i < n_others; ++i) counts[i] += count_shared(set, others + i * words, words);
}

}  // namespace

const RowSetKernels row_sets_table = {intersect_sets, add_shared_rows, 1.6 / kVectorWords};

}  // namespace patrec::kernels::PATREC_ISA
