#include "runtime/huge_pages.hpp"

#include <memory>

#include "runtime/parallel.hpp"

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace patrec {

#if defined(MADV_HUGEPAGE)

namespace {

constexpr Index kHugePage = Index{2} << 20U;
constexpr int kPopulateForWriting = 23;  // MADV_POPULATE_WRITE, which older C libraries do not name

/// Moves `memory` to the first large page that lies within it, and returns how many do.
Index whole_huge_pages(void*& memory, Index bytes) {
  auto room = static_cast<std::size_t>(bytes);
  return std::align(kHugePage, kHugePage, memory, room) != nullptr ? static_cast<Index>(room) / kHugePage : 0;
}

}  // namespace

void prefer_huge_pages(void* memory, Index bytes) {
  const Index pages = whole_huge_pages(memory, bytes);
  if (pages > 0) madvise(memory, pages * kHugePage, MADV_HUGEPAGE);
}

void claim_pages(void* memory, Index bytes) {
  prefer_huge_pages(memory, bytes);
  const Index pages = whole_huge_pages(memory, bytes);
  if (pages < 2) return;
  parallel_for(pages, static_cast<double>(bytes), [&](Index page, int) {
    madvise(static_cast<char*>(memory) + page * kHugePage, kHugePage, kPopulateForWriting);
  });
}

#else

void prefer_huge_pages(void* /*memory*/, Index /*bytes*/) {}
void claim_pages(void* /*memory*/, Index /*bytes*/) {}

#endif

}  // namespace patrec
