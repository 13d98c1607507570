// Decides rows one at a time, and prints as JSON the labels, the seconds that a row took and the
// number of allocations.
//   patrec_one_row MODEL ROWS.f64 [LOSS.f64 NOVELTY COVERAGE OUT.f64]
// The loss has a column for each action. OUT gets each row's whole decision, in the order of `record`.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "numbers.hpp"
#include "patrec/classifier.hpp"
#include "patrec/storage.hpp"

using namespace patrec;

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

DecisionRule read_rule(Index n_classes, char** terms) {
  const Vector loss = read_numbers(terms[0]);
  DecisionRule rule;
  rule.loss = Matrix::from_values({n_classes, length(loss) / n_classes}, loss);
  for (std::int64_t action = 0; action < rule.loss.cols(); ++action) rule.actions.emplace_back(action);
  rule.reject_novelty = std::stod(terms[1]);
  rule.coverage = std::stod(terms[2]);
  return rule;
}

void record(const RowDecision& decision, Vector& records) {
  records.insert(records.end(), {static_cast<double>(decision.action), static_cast<double>(decision.rejected),
                                 static_cast<double>(decision.novel), decision.risk, decision.typicality,
                                 decision.log_density});
  records.insert(records.end(), decision.posterior.begin(), decision.posterior.end());
  records.insert(records.end(), decision.candidates.begin(), decision.candidates.end());
}

}  // namespace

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

#if defined(__linux__)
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
#endif

int main(int argc, char** argv) {
  if (argc != 3 && argc != 7) return 2;
  const bool has_rule = argc == 7;
  const auto classifier = load<Classifier>(argv[1]);
  const Vector cells = read_numbers(argv[2]);
  const Index width = classifier->n_features();
  std::vector<std::int32_t> labels(length(cells) / width);
  Workspace workspace(*classifier, has_rule ? read_rule(classifier->n_classes(), argv + 3) : DecisionRule());
  Vector records;
  if (has_rule) records.reserve(labels.size() * (6 + 2 * classifier->n_classes()));

  const long allocations_before = allocations.exchange(0);
  const auto start = std::chrono::steady_clock::now();
  for (Index row = 0; row < length(labels); ++row) {
    const RowDecision decision = classifier->decide_row({&cells[row * width], width}, workspace);
    labels[row] = decision.class_number;
    if (has_rule) record(decision, records);
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  std::printf(R"({"allocations": %ld, "allocations_before": %ld, "seconds": %g, "labels": [)",
              allocations.load(), allocations_before, elapsed.count() / static_cast<double>(labels.size()));
  for (Index row = 0; row < length(labels); ++row) std::printf(row == 0 ? "%d" : ", %d", labels[row]);
  std::puts("]}");
  if (has_rule) write_numbers(argv[6], records);
  return 0;
}
