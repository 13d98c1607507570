#pragma once

#include "runtime/parallel.hpp"
#include "svm/kernel_cache.hpp"
#include "svm/kernel_rows.hpp"

namespace patrec::svm {

/// Coefficients that moved, and how far.
struct Changes {
  std::vector<Index> rows;
  Vector amounts;
};

/// The kernel matrix of some training rows, computed in blocks as it is needed. What is cached
/// changes no bit of a result. In a space that uses floats, its values are rounded to them.
class KernelMatrix {
 public:
  /// In one block, and in one change.
  static constexpr Index kMostRows = 4 * kTileRows;
  /// Rough operations that reading a cached value is worth.
  static constexpr double kFetchCost = 16;

  /// The memory of a solve, kept from one machine to the next.
  struct Memory {
    Memory(const KernelSpace& space, Index cache_capacity);

    KernelCache cache;
    WorkerScratch<> scratch;
    Buffer<> block;  ///< kMostRows squared
  };

  KernelMatrix(const KernelSpace& space, Memory& memory);

  /// Turns to these rows, and forgets the earlier ones. If one block holds them all, nothing is cached.
  void start(const DataView& rows);
  bool is_worth_caching() const;
  /// For when most rows will be wanted, and none is cached yet. If the cache has room, and values are dear,
  /// it takes the whole matrix from one triangle.
  void expect_all_rows();
  /// Writes the kernel among the members, row by row.
  void fill_block(const std::vector<Index>& members, double* block, Index stride);
  /// Subtracts each changed row of the matrix, times its amount, from the residuals.
  void subtract(const Changes& changes, double* residuals);
  /// The same for any number of changes to `rows`, and the residuals of `others`, without the cache.
  void subtract_between(const DataView& rows, const Changes& changes, const DataView& others,
                        double* residuals);

 private:
  using TileUser = FunctionRef<void(Index begin, Index width, double* values)>;

  // T is the type of the values.
  template <class T>
  void fill_block_of(const std::vector<Index>& members, double* block, Index stride);
  template <class T>
  void cache_all_rows_of();
  template <class T>
  void subtract_rows_of(const Changes& changes, double* residuals);
  /// Writes the kernel among some rows, whose places in the block are given, from one triangle.
  template <class T>
  void fill_among(const DataView& rows, const std::vector<Index>& places, double* block, Index stride);

  /// Hands `use` the kernel of all `rows` against each tile of `columns`, in parallel. The tiles are
  /// taken from `loaded` unless that is empty. `use` will also read `fetched` other rows.
  void for_each_tile(const DataView& rows, const DataView& columns, const std::vector<KernelTile>& loaded,
                     Index fetched, TileUser use);

  const KernelSpace& space_;
  KernelCache& cache_;
  DataView rows_;
  std::vector<KernelTile> tiles_;  ///< all the rows, if the cache has room for them
  WorkerScratch<>& scratch_;
};

}  // namespace patrec::svm
