#include "allocations.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace {

std::atomic<long> allocations{0};

// The block that malloc gave is remembered just before the aligned one.
void* allocate(std::size_t size, std::size_t alignment) {
  ++allocations;
  char* block = static_cast<char*>(std::malloc(size + alignment + sizeof(void*)));
  if (block == nullptr) throw std::bad_alloc();
  char* aligned = block + sizeof(void*);
  aligned += (alignment - reinterpret_cast<std::uintptr_t>(aligned) % alignment) % alignment;
  reinterpret_cast<void**>(aligned)[-1] = block;
  return aligned;
}

[[gnu::noinline]] void release(void* aligned) {
  if (aligned != nullptr) std::free(static_cast<void**>(aligned)[-1]);
}

}  // namespace

long take_allocations() { return allocations.exchange(0); }

void* operator new(std::size_t size) { return allocate(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return allocate(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* pointer) noexcept { release(pointer); }
void operator delete(void* pointer, std::size_t /*size*/) noexcept { release(pointer); }
void operator delete(void* pointer, std::align_val_t /*alignment*/) noexcept { release(pointer); }
void operator delete(void* pointer, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  release(pointer);
}

// Eigen goes round `new`. The linker sends a static library's calls here.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
void* __real_malloc(std::size_t size);
void* __real_calloc(std::size_t count, std::size_t size);
void* __wrap_malloc(std::size_t size) {
  ++allocations;
  return __real_malloc(size);
}
void* __wrap_calloc(std::size_t count, std::size_t size) {
  ++allocations;
  return __real_calloc(count, size);
}
}
// NOLINTEND(bugprone-reserved-identifier)
