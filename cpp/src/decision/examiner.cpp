#include "decision/examiner.hpp"

#include <algorithm>

#include "decision/scoring.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec {

struct Examiner::ClassScale {
  ClassScale(const Classifier& classifier, Index class_number, const Support& support)
      : typical(classifier.typical_rows(class_number)),
        // One row takes no longer in all classes, and a class's own density may be large.
        density(typical.rows() > 1 && !classifier.traits().hides_class_densities
                    ? classifier.class_density(class_number)
                    : nullptr),
        scale(typical, support,
              [&](const DataView& rows) { return scores(classifier, class_number, rows); }) {}

  Vector scores(const Classifier& classifier, Index class_number, const DataView& rows) const {
    if (density) return density->score_samples(rows);
    const EvidenceTable table = score_table(classifier, rows, {true});
    return {table.scores.row(class_number), table.scores.row(class_number) + rows.rows()};
  }

  Matrix typical;
  std::shared_ptr<const Density> density;
  GapScale scale;
};

// Only the likeliest class is asked, since each costs a scoring of its typical rows.
void Examiner::rescale_for_gaps(const Classifier& classifier, Span<const double> row,
                                const EvidenceTile& tile, Index r) const {
  Index best = 0;
  for (Index c = 1; c < tile.scores.classes; ++c) best = tile.score(c, r) > tile.score(best, r) ? c : best;
  if (!(tile.nearness(best, r) > -kInfinity)) return;
  const ClassScale& own = (*scales_)[best].get([&] { return ClassScale(classifier, best, support_); });
  // Its steps have filled the gaps in, so its scores are those of a complete row.
  if (has_steps_ && !own.scale.is_known()) return;
  for (Index c = 0; c < tile.scores.classes; ++c) tile.nearness(c, r) = -kInfinity;
  const auto score = [&](const DataView& rows) { return own.scores(classifier, best, rows); };
  // Without a scale nothing shows that the row is novel.
  tile.nearness(best, r) =
      own.scale.is_known() ? own.scale.as_if_complete(tile.score(best, r), row, support_, score) : kInfinity;
}

Examiner::Examiner(const Classifier& classifier)
    : support_{classifier.constant_columns(), classifier.category_counts(), {}},
      takes_gaps_(classifier.traits().missing == Missing::allow),
      has_steps_(classifier.traits().hides_class_densities),
      scales_(std::make_shared<std::vector<Lazy<ClassScale>>>(classifier.n_classes())) {}

Index Examiner::scratch_size(Index cols) { return cols; }

void Examiner::examine(const Classifier& classifier, const DataView& rows, EvidenceTile& tile,
                       Findings& findings, double* scratch) const {
  const bool from_scores = tile.closeness != nullptr && classifier.score_kind() == ScoreKind::log_likelihood;
  for (Index c = 0; from_scores && c < tile.scores.classes; ++c) {
    if (!has_steps_) std::copy_n(&tile.score(c, 0), rows.rows(), &tile.nearness(c, 0));
    for (Index r = 0; has_steps_ && r < rows.rows(); ++r) {
      if (tile.nearness(c, r) > -kInfinity) tile.nearness(c, r) = tile.score(c, r);
    }
  }
  if (rows.is_sparse() || (!takes_gaps_ && support_.constants.empty())) return;
  tile.gap_shares = findings.gap_shares;
  tile.has_moved = findings.has_moved;
  const Span<double> row(scratch, rows.cols());
  const bool has_rules = !support_.constants.empty() || !support_.category_counts.empty();
  for (Index r = 0; r < rows.rows(); ++r) {
    const bool has_gaps = pack_rows(rows.slice(r, 1), nullptr, scratch, rows.cols(), Missing::allow);
    const Support::Findings found =
        has_gaps || has_rules ? support_.inspect(row, has_gaps) : Support::Findings();
    findings.gap_shares[r] = found.gap_share;
    findings.has_moved[r] = found.has_moved ? 1 : 0;
    if (tile.closeness == nullptr) continue;
    if (found.has_moved || found.has_new_category) {
      for (Index c = 0; c < tile.scores.classes; ++c) tile.nearness(c, r) = -kInfinity;
    } else if (from_scores && found.gap_share > 0) {
      rescale_for_gaps(classifier, row, tile, r);
    }
  }
}

void Examiner::examine(const Classifier& classifier, const DataView& rows, EvidenceTable& table) const {
  WorkerScratch<> scratch(scratch_size(rows.cols()));
  const ScoringPlan plan = classifier.scoring_plan();
  // A model that takes whole batches is called on this thread alone.
  const double cost = plan.block_rows > kTileRows ? 0 : plan.row_cost;
  parallel_blocks(rows.rows(), kTileRows, cost, [&](Index begin, Index count, int worker) {
    EvidenceTile tile = table.tile(begin);
    Findings findings{};
    examine(classifier, rows.slice(begin, count), tile, findings, scratch[worker]);
    std::copy_n(findings.gap_shares, count, &table.gap_shares[begin]);
  });
}

}  // namespace patrec
