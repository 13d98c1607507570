#pragma once

#include "kernels/dispatch.hpp"
#include "runtime/lazy.hpp"
#include "runtime/parallel.hpp"
#include "svm/kernel_cache.hpp"
#include "svm/kernel_rows.hpp"

namespace patrec::svm {

/// Coefficients that moved, and how far.
struct Changes {
  std::vector<Index> rows;
  Vector amounts;
};

/// The rows of one class, and the kernel among them in floats, which all of its machines share.
struct ClassKernel {
  Index size = 0;
  Lazy<Buffer<float>> values;

  Index stride() const { return round_up(size, kernels::kPadding); }
};

/// The classes of a machine whose rows are all those of one and then all those of the other; or nulls.
struct ClassPair {
  const ClassKernel* first = nullptr;
  const ClassKernel* second = nullptr;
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

  /// Turns to these rows, and forgets the earlier ones.
  void start(const DataView& rows);
  bool is_worth_caching() const;
  /// For when most rows will be wanted, and none is cached yet. If the cache has room, and values are dear,
  /// it takes the whole matrix from one triangle.
  void expect_all_rows(ClassPair classes);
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
  std::vector<T*> admit_all_rows();
  /// Writes the kernel of the rows from `first` on against all those before `first`, or if that is 0 against
  /// each other, on both sides of the diagonal.
  template <class T>
  void write_mirrored(const DataView& rows, Index first, const std::vector<KernelTile>& loaded,
                      T* const* homes);
  void copy_class_kernel(const ClassKernel& kernel, Index first, float* const* homes);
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
