#pragma once

#include "decision/evidence.hpp"
#include "runtime/function_ref.hpp"

// Drives a source of scores, a tile at a time.
namespace patrec {

struct ScoreSource {
  ScoringPlan plan;
  Index n_classes;
  FunctionRef<void(const DataView& rows, const ScoreBlock& out, double* scratch)> score_block;
};

using TileUse = FunctionRef<void(EvidenceTile& tile, Index first_row, int worker)>;

/// Scores the rows, and calls `use` for each tile, from many threads. If the source takes whole batches and
/// `use` may score more rows, it is called from this thread alone.
void for_each_score_tile(const ScoreSource& source, const DataView& x, const ScoreRequest& request,
                         TileUse use);
void for_each_score_tile(const Classifier& classifier, const DataView& x, const ScoreRequest& request,
                         TileUse use);

/// With `groups`, each row is scored given the earlier rows of its sequence.
EvidenceTable score_table(const Classifier& classifier, const DataView& x, const ScoreRequest& request,
                          Span<const std::int32_t> groups = {});

/// Rows whose scores fill about 8 MB.
inline Index batch_rows(Index n_classes) { return round_up(ceil_div(Index{1} << 20, n_classes), kTileRows); }

}  // namespace patrec
