#include "decision/scoring.hpp"

#include "runtime/parallel.hpp"

namespace patrec {
namespace {

double decision_cost(Index n_classes) { return 30 * static_cast<double>(n_classes); }

}  // namespace

void for_each_score_tile(const ScoreSource& source, const DataView& x, const ScoreRequest& request,
                         TileUse use) {
  const Index classes = source.n_classes;
  const ScoringPlan& plan = source.plan;
  const Index planes = request.closeness ? 2 : 1;
  const auto block_at = [&](double* values, Index stride) {
    return ScoreBlock{values,
                      stride,
                      request.density,
                      request.for_calibration,
                      request.closeness ? values + classes * stride : nullptr,
                      request.rounds_under,
                      request.only_best};
  };
  if (plan.block_rows <= kTileRows || x.rows() <= kTileRows) {
    WorkerScratch<> scratch(planes * classes * kTileRows + plan.scratch_size);
    parallel_blocks(x.rows(), kTileRows, plan.row_cost + decision_cost(classes),
                    [&](Index begin, Index count, int worker) {
                      const ScoreBlock block = block_at(scratch[worker], kTileRows);
                      source.score_block(x.slice(begin, count), block,
                                         block.values + planes * classes * kTileRows);
                      EvidenceTile tile{{block.values, kTileRows, classes, count}, block.closeness};
                      use(tile, begin, worker);
                    });
    return;
  }
  const Index stride =
      std::min({plan.block_rows / kTileRows * kTileRows, batch_rows(classes), round_up(x.rows(), kTileRows)});
  const Buffer<> values(planes * classes * stride);
  const Buffer<> scratch(plan.scratch_size);
  const ScoreBlock block = block_at(values.data(), stride);
  for (Index first = 0; first < x.rows(); first += stride) {
    const DataView batch = x.slice(first, std::min(stride, x.rows() - first));
    source.score_block(batch, block, scratch.data());
    const double cost = request.closeness ? 0 : decision_cost(classes);
    parallel_blocks(batch.rows(), kTileRows, cost, [&](Index begin, Index count, int worker) {
      EvidenceTile tile{{block.values + begin, stride, classes, count},
                        request.closeness ? block.closeness + begin : nullptr};
      use(tile, first + begin, worker);
    });
    check_interrupt();
  }
}

void for_each_score_tile(const Classifier& classifier, const DataView& x, const ScoreRequest& request,
                         TileUse use) {
  const auto score = [&](const DataView& rows, const ScoreBlock& out, double* scratch) {
    classifier.score_block(rows, out, scratch);
  };
  for_each_score_tile({classifier.scoring_plan(), classifier.n_classes(), score}, x, request, use);
}

EvidenceTable score_table(const Classifier& classifier, const DataView& x, const ScoreRequest& request,
                          Span<const std::int32_t> groups) {
  EvidenceTable table(x.rows(), classifier.n_classes(), request.closeness);
  if (!groups.empty()) {
    classifier.score_in_sequences(x, groups, table.block(request));
    return table;
  }
  for_each_score_tile(classifier, x, request,
                      [&](EvidenceTile& tile, Index first, int) { table.copy_tile(first, tile); });
  return table;
}

}  // namespace patrec
