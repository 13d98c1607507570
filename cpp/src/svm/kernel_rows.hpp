#pragma once

#include "model/sparse_rows.hpp"
#include "patrec/svm.hpp"
#include "runtime/buffer.hpp"

namespace patrec::svm {

/// A kernel, and what is done to a row before the kernel sees it.
struct KernelSpace {
  SvmKernel kernel = SvmKernel::rbf;
  double gamma = 0;
  double coef0 = 0;
  Index degree = 0;
  Index cols = 0;
  bool is_sparse = false;
  Vector centre;          ///< subtracted first; may be empty
  Vector factors;         ///< then multiplied by; may be empty
  double value_cost = 0;  ///< rough operations for one kernel value
  /// Whether dot products are formed in single precision: see float_products.hpp.
  bool uses_floats = false;

  bool has_panels() const { return !is_sparse && kernel != SvmKernel::precomputed; }
  /// The doubles that a loaded tile occupies.
  Index tile_size() const {
    return kTileRows * (1 + (has_panels() ? ceil_div(cols, uses_floats ? 2 : 1) : 0));
  }
  /// The further doubles that loading it takes.
  Index scratch_size() const;
};

/// A point among dense rows, which an outlier cannot drag away. Distances come from dot products,
/// which cancel unless they are taken about such a point.
Vector central_point(const DataView& rows);

/// At most kTileRows rows, ready to meet KernelRows.
struct KernelTile {
  DataView rows;
  double* norms = nullptr;
  void* panels = nullptr;  ///< of doubles, or of floats if the space uses them
  SparseRows sparse;
};

KernelTile load_tile(const KernelSpace& space, const DataView& rows, double* memory, double* scratch);

/// Rows prepared for taking their kernel against many others, a chunk and a tile at a time. A value's
/// bits do not depend on the side or the block in which its two rows stand.
class KernelRows {
 public:
  static constexpr Index kChunkRows = 96;

  /// `space` must outlive this, and so must the data of a precomputed kernel.
  KernelRows(const KernelSpace& space, const DataView& rows, bool keeps_panels = false);
  /// The training rows with these numbers, whose precomputed kernel each tile brings with it.
  KernelRows(const KernelSpace& space, std::vector<Index> row_numbers);

  Index chunks() const { return ceil_div(count_, kChunkRows); }
  /// The rows of a chunk as a tile, if their panels were kept.
  KernelTile tile_of(Index chunk, const DataView& rows);
  /// The kernel of the chunk's row i and the tile's row r goes to `out[i * kTileRows + r]`.
  void evaluate(Index chunk, const KernelTile& tile, double* out) const;

 private:
  /// The non-zeros of a chunk, ordered by column.
  struct Postings {
    std::vector<Index> columns;
    std::vector<Index> offsets;
    std::vector<Index> rows;
    Vector values;
  };

  void prepare_dense(const DataView& rows, bool keeps_panels);
  void prepare_sparse(const DataView& rows);
  void look_up(Index first, Index count, const KernelTile& tile, double* out) const;
  void dense_products(Index first, Index count, const KernelTile& tile, double* out) const;
  static void sparse_products(const Postings& postings, const SparseRows& tile, double* out);

  const KernelSpace& space_;
  Index count_;
  Vector norms_;
  Buffer<> dense_;
  Buffer<float> floats_;  ///< in its place
  Buffer<> panels_;
  std::vector<Postings> postings_;
  DataView precomputed_;
  std::vector<Index> row_numbers_;
};

}  // namespace patrec::svm
