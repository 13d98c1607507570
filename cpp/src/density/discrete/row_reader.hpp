#pragma once

#include "patrec/context.hpp"

namespace patrec {

/// The cells of one row that are not zero. A gap is NaN.
struct Entries {
  std::int32_t* columns = nullptr;
  double* values = nullptr;
  Index size = 0;
  bool are_counts = true;  ///< none is negative or a gap
};

/// Whether the entries that a sparse row holds for one column must be added up before they are used.
enum class Repeats : std::uint8_t { keep, add_up };

/// How many dense rows to pack at once, so that they stay in the fastest caches.
Index rows_per_pack(Index cols);

/// Reads dense or CSR rows in turn, as their entries. Throws at infinity, and at NaN unless allowed.
class RowReader {
 public:
  static Index scratch_size(Index cols);

  RowReader(const DataView& rows, Missing missing, Repeats repeats, double* scratch);

  /// The entries of the next row, which the caller may overwrite.
  Entries next();

 private:
  Index read_dense();
  template <class Position, class Number>
  Index read_sparse();
  void reject_non_finite(const Entries& entries) const;

  const DataView& rows_;
  Missing missing_;
  Repeats repeats_;
  Index row_ = 0;
  double* values_;
  std::int32_t* columns_;
  double* workspace_;  ///< packed dense rows, or the hash table that finds repeats
};

}  // namespace patrec
