#pragma once

#include "patrec/model.hpp"
#include "runtime/buffer.hpp"

namespace patrec {

/// A few row-major rows. The stride leaves room for whole cache lines of inputs and of outputs.
struct RowChunk {
  const double* cells;
  Index count;
  Index stride;
};

/// What a fitted step does to rows. A row's result has the same bits however many come with it.
class RowMap {
 public:
  RowMap(Index inputs, Index outputs, double row_cost)
      : inputs_(inputs), outputs_(outputs), row_cost_(row_cost) {}
  RowMap(const RowMap&) = delete;
  RowMap& operator=(const RowMap&) = delete;
  virtual ~RowMap() = default;

  Index inputs() const { return inputs_; }
  Index outputs() const { return outputs_; }
  double row_cost() const { return row_cost_; }

  /// `out` has the rows' stride, and room for twice as many. Rows without gaps need no allocation.
  virtual void apply(const RowChunk& rows, double* out) const = 0;
  /// The value that a column must have had to give this output, if the rest of its row has no say in that.
  virtual std::optional<double> source_of(Index column, double output) const = 0;

 private:
  Index inputs_;
  Index outputs_;
  double row_cost_;
};

/// x -> matrix ((x - centre) / scale) + offset. Any part may be empty.
class AffineRows : public RowMap {
 public:
  AffineRows(Index cols, Vector centre, Vector scale, const Matrix& matrix = {}, Vector offset = {});

  void apply(const RowChunk& rows, double* out) const override;
  std::optional<double> source_of(Index column, double output) const override;

 private:
  Vector centre_;
  Vector scale_;
  Vector reciprocals_;  ///< of the scales, unless one is extreme
  Buffer<> panels_;
  Vector negated_offset_;
};

/// Bounds on each column of what one map is given. It has none if they are empty.
struct Fence {
  Index map = 0;
  Vector low;
  Vector high;
};

/// Maps, one after another, on rows of any type and layout.
class RowChain {
 public:
  /// The columns in `bypassed` come out as they went in. With any, each map must work by column.
  RowChain(Index cols, std::vector<std::shared_ptr<const RowMap>> maps, std::vector<Index> bypassed = {},
           Fence fence = {});

  Index outputs() const { return outputs_; }
  double row_cost() const { return row_cost_; }
  Index scratch_size() const { return 4 * chunk_rows_ * stride_; }
  const std::vector<Index>& bypassed() const { return bypassed_; }
  const Fence& fence() const { return fence_; }

  /// Writes row-major rows, on this thread. Unless it is null, `strays` gets 1 for a row outside the fence,
  /// and otherwise 0.
  void apply(const DataView& rows, Missing missing, double* out, double* scratch,
             double* strays = nullptr) const;
  void apply_in_parallel(const DataView& x, Missing missing, double* out, double* strays = nullptr) const;
  Matrix applied_to(const DataView& x, Missing missing) const;
  /// As for one map.
  std::optional<double> source_of(Index column, double output) const;

 private:
  std::vector<std::shared_ptr<const RowMap>> maps_;
  std::vector<Index> bypassed_;
  Fence fence_;
  Index outputs_;
  Index stride_;
  Index chunk_rows_;
  double row_cost_;
};

}  // namespace patrec
