#include "linalg/large.hpp"

#include <algorithm>

#include "runtime/huge_pages.hpp"

namespace patrec::linalg {
namespace {

// `append(values, count)` adds the next entries.
template <class Append>
Array<double> fill_in_pieces(Shape shape, const Append& append) {
  constexpr Index kPiece = Index{1} << 19U;
  const Index size = element_count(shape);
  Vector values;
  values.reserve(size);
  if (size > kPiece) claim_pages(values.data(), size * Index{sizeof(double)});
  for (Index done = 0; done < size; done += kPiece) {
    check_interrupt_before(size);
    append(values, std::min(kPiece, size - done));
  }
  return Array<double>::from_values(std::move(shape), std::move(values));
}

}  // namespace

Array<double> zeros(Shape shape) {
  return fill_in_pieces(std::move(shape), [](Vector& all, Index count) { all.resize(all.size() + count); });
}

Array<double> copy_of(const double* values, Shape shape) {
  return fill_in_pieces(std::move(shape), [&](Vector& all, Index count) {
    all.insert(all.end(), values + all.size(), values + all.size() + count);
  });
}

void mirror_lower(double* matrix, Index n) {
  constexpr Index kBand = 16;
  for (Index top = 0; top < n; top += kBand) {
    check_interrupt_before(top * n);
    const Index end = std::min(top + kBand, n);
    for (Index j = 0; j < end; ++j) {
      for (Index i = std::max(top, j + 1); i < end; ++i) matrix[j * n + i] = matrix[i * n + j];
    }
  }
}

}  // namespace patrec::linalg
