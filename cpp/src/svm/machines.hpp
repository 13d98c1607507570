#pragma once

#include <atomic>

#include "kernels/dispatch.hpp"
#include "patrec/svm.hpp"
#include "runtime/parallel.hpp"

// How the classes are shared out among binary machines.
namespace patrec::svm {

inline Index count_machines(Index n_classes, bool by_pairs) {
  return by_pairs || n_classes == 2 ? n_classes * (n_classes - 1) / 2 : n_classes;
}

/// The distance between two machines' outputs for a block of rows: short for few rows, since there may
/// be very many machines.
inline Index output_stride(Index rows) { return rows == 1 ? 1 : round_up(rows, kernels::kPadding); }

inline Index pair_number(Index one, Index other, Index n_classes) {
  const Index first = std::min(one, other);
  return first * n_classes - first * (first + 1) / 2 + std::max(one, other) - first - 1;
}

/// Calls `visit(number, machine)` for each machine in order.
template <class Visit>
void for_each_machine(Index n_classes, bool by_pairs, const Visit& visit) {
  if (n_classes == 2) return visit(0, Machine{1, 0});
  Index number = 0;
  for (std::int32_t first = 0; first < n_classes; ++first) {
    if (!by_pairs) visit(number++, Machine{first, Machine::kRest});
    for (std::int32_t second = first + 1; by_pairs && second < n_classes; ++second) {
      visit(number++, Machine{first, second});
    }
  }
}

/// Calls `fit(number, worker)` for each machine: side by side, or one after another so that each has
/// all the threads.
inline void fit_each_machine(Index count, bool side_by_side, double cost, FunctionRef<void(Index, int)> fit) {
  std::atomic<Index> done = 0;
  const auto fit_and_report = [&](Index number, int worker) {
    fit(number, worker);
    report_progress("machines", ++done, count);
  };
  if (side_by_side) return parallel_for(count, cost, fit_and_report);
  for (Index number = 0; number < count; ++number) fit_and_report(number, 0);
}

}  // namespace patrec::svm
