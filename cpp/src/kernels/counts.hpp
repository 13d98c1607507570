#pragma once

#include "kernels/dispatch.hpp"

namespace patrec::kernels {

/// Where the codes of each column lie in a table. Both arrays repeat their start for three more
/// entries, so that four neighbouring values of a packed block find theirs with one load.
struct CodeLayout {
  const double* first_cell;
  const double* size;
  Index cols;
  double spare_cell;  ///< for gaps, and codes past a column's size
};

struct CodeFindings {
  bool has_malformed;  ///< a negative number or a fraction
  bool has_unseen;
};

/// Tables have rows of `width` doubles, a multiple of four.
struct CountKernels {
  /// Turns the codes of whole packed rows into cell numbers, in place. `count` is padded with NaN
  /// to a multiple of four.
  CodeFindings (*locate)(double* codes, Index count, const CodeLayout& layout);
  /// sums += the table's rows `cells`.
  void (*add_rows)(const double* table, Index width, const double* cells, Index count, double* sums);
  /// sums += the table's rows `cells`, each times its factor.
  void (*add_scaled_rows)(const double* table, Index width, const std::int32_t* cells, const double* factors,
                          Index count, double* sums);
  /// Whether every value is finite and not negative.
  bool (*are_counts)(const double* values, Index count);
  /// Whether every value is a whole number from 0 to below its limit.
  bool (*are_states)(const double* values, const double* limits, Index count);
  /// Replaces finite values that are not negative by their logarithms.
  void (*take_logs)(double* values, Index count);
  /// Starts to bring memory into the cache.
  void (*look_ahead)(const void* address, Index bytes);
};

PATREC_KERNEL_TABLE(CountKernels, counts)

}  // namespace patrec::kernels
