#pragma once

#include <algorithm>
#include <optional>

#include "density/gaussian/em/components.hpp"
#include "density/gaussian/gapped_tile.hpp"
#include "em/criteria.hpp"
#include "patrec/source.hpp"
#include "runtime/function_ref.hpp"

// The E step. Rows reach a mixture through `score_tile` and `expect` alone.
namespace patrec::mixture {

/// One worker's memory for a tile of rows.
struct TileScratch {
  double* tile;     ///< the packed rows
  double* scores;   ///< component k and row r at `k * kTileRows + r`
  double* weights;  ///< of the rows
  double* bank;

  TileScratch(const Components& components, double* memory);
  static Index size(const Components& components);
};

/// The rough operations that one row's responsibilities take.
double row_cost(const Components& components);

/// Packs at most kTileRows rows, and writes their joint log densities. Gaps are integrated out. Under
/// `Precision::of_rows` they are fit only for responsibilities, and the packed rows are not kept.
void score_tile(const Components& components, const DataView& rows, const TileScratch& scratch,
                Precision precision = Precision::full);

/// Calls `use(begin, count, scratch)` for each tile of `x`, in parallel, once its joint log
/// densities are in the scratch.
void for_each_scored_tile(const Components& components, const DataView& x,
                          FunctionRef<void(Index begin, Index count, const TileScratch& scratch)> use,
                          Precision precision = Precision::full);

/// The likeliest for each row. The noise comes last.
std::vector<std::int32_t> best_components(const Components& components, const DataView& x);

// Adding a tile to the components' sums. The scratch of both starts with the tile laid out by row.
Index sums_scratch_size(Index dims);
void lay_out_by_row(const double* tile, Index dims, Index rows, double* scratch);
void add_component(const Components& components, Index k, const double* tile, Index rows,
                   const double* weights, double* scratch, MomentSums& sums);

using em::rows_per_weight;

/// What a pass learns. Each row counts in each component by its weight times its responsibility.
/// Gaps count by their conditional means and covariances under that component.
struct Expectation {
  Moments moments;
  double log_likelihood = 0;  ///< summed over the rows
  Index rows = 0;             ///< their number, whatever their weights
  /// Empty without gaps. For each component, the weight of the gaps in each column and then, if the
  /// covariances are matrices, that of the rows that have any.
  Matrix gaps;

  double rows_per_weight() const { return mixture::rows_per_weight(rows, moments.total_weight()); }
  void merge(const Expectation& other);
  void scale(double factor);
  State state() const;
  static Expectation from_state(const State& state);
};

/// Scores each tile and adds it to the components' moments while it is in cache.
Expectation expect(const Components& components, Scatter form, const DataView& x);

/// The rows of one fit, wherever they are.
class Data {
 public:
  Data(const Data&) = delete;
  Data& operator=(const Data&) = delete;
  virtual ~Data() = default;

  /// Of the whole table, of which these rows may be one class.
  const FitContext& context() const { return context_; }
  Index dims() const { return length(context_.mean); }
  double total_weight() const { return total_weight_; }
  virtual Expectation pass(const Components& components, Scatter form) = 0;
  virtual RowSample sample(Index max_rows, std::uint64_t random_state) = 0;
  /// The moments of the groups from which the user wants EM to start, if there are any.
  virtual std::optional<Moments> initial_moments(Scatter /*form*/) const { return std::nullopt; }
  /// Whether many threads may take passes at once.
  virtual bool is_in_memory() const { return false; }

 protected:
  Data(const FitContext& context, double total_weight) : context_(context), total_weight_(total_weight) {}

 private:
  const FitContext& context_;
  double total_weight_;
};

/// Rows in memory. Their weights are scaled to add up to `total_weight`, so a sample can stand in
/// for all the rows.
class RowsInMemory : public Data {
 public:
  RowsInMemory(const DataView& rows, const FitContext& context) : RowsInMemory(rows, context, 0) {}
  RowsInMemory(const DataView& rows, const FitContext& context, double total_weight);

  const DataView& rows() const { return rows_; }
  bool is_in_memory() const override { return true; }
  Expectation pass(const Components& components, Scatter form) override;
  RowSample sample(Index max_rows, std::uint64_t random_state) override;

 private:
  DataView rows_;
  double scale_;
};

/// Rows behind a user's Source, whose answers are checked.
class RowsInSource final : public Data {
 public:
  RowsInSource(Source& source, const FitContext& context, double total_weight)
      : Data(context, total_weight), source_(source) {}

  Expectation pass(const Components& components, Scatter form) override;
  RowSample sample(Index max_rows, std::uint64_t random_state) override;

 private:
  Source& source_;
};

DataView view_of(const RowSample& sample);
/// The context of a source, which must hold rows.
FitContext checked_context(Source& source);

}  // namespace patrec::mixture
