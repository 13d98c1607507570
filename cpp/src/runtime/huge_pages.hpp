#pragma once

#include "patrec/scalar.hpp"

namespace patrec {

/// Asks for large pages under memory that has not been written yet, which makes a big array quicker
/// to fill and to read at random. Does nothing for small arrays, or where the system has no such hint.
void prefer_huge_pages(void* memory, Index bytes);
/// The same, and all threads fetch the pages now. For an array that one thread is about to fill, since the
/// system takes longer to clear a page than that thread to write it.
void claim_pages(void* memory, Index bytes);

}  // namespace patrec
