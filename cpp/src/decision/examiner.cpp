#include "decision/examiner.hpp"

#include <algorithm>
#include <map>

#include "decision/scoring.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec {

/// Rescales the rows of one tile, among which a pattern of gaps often recurs.
class Examiner::GapSpreads {
 public:
  GapSpreads(const Examiner& examiner, const Classifier& classifier)
      : examiner_(examiner), classifier_(classifier) {}

  // Only the likeliest class is asked, since each costs a scoring of its typical rows.
  void rescale(Span<const double> row, const EvidenceTile& tile, Index r) {
    Index best = 0;
    for (Index c = 1; c < tile.scores.classes; ++c) best = tile.score(c, r) > tile.score(best, r) ? c : best;
    for (Index c = 0; c < tile.scores.classes; ++c) tile.nearness(c, r) = -kInfinity;
    if (!(tile.score(best, r) > -kInfinity)) return;
    const auto score = [&](const DataView& rows) {
      const EvidenceTable table = score_table(classifier_, rows, {true});
      return Vector(table.scores.row(best), table.scores.row(best) + rows.rows());
    };
    const Support& support = examiner_.support_;
    const GapScale& scale = (*examiner_.scales_)[best].get(
        [&] { return GapScale(classifier_.typical_rows(best), support, score); });
    // Without a scale nothing shows that the row is novel.
    tile.nearness(best, r) = kInfinity;
    if (!scale.is_known()) return;
    const auto [entry, is_new] = known_.try_emplace({best, gaps_of(row)});
    if (is_new) entry->second = scale.spread_under(row, support, score);
    tile.nearness(best, r) = scale.as_if_complete(tile.score(best, r), entry->second);
  }

 private:
  const Examiner& examiner_;
  const Classifier& classifier_;
  std::map<std::pair<Index, std::vector<bool>>, GapScale::Spread> known_;
};

Examiner::Examiner(const Classifier& classifier)
    : support_{classifier.constant_columns(), classifier.category_counts(), {}},
      takes_gaps_(classifier.traits().missing == Missing::allow),
      scales_(std::make_shared<std::vector<Lazy<GapScale>>>(classifier.n_classes())) {}

Index Examiner::scratch_size(Index cols) { return cols; }

void Examiner::examine(const Classifier& classifier, const DataView& rows, EvidenceTile& tile,
                       Findings& findings, double* scratch) const {
  const bool from_scores = tile.closeness != nullptr && classifier.score_kind() == ScoreKind::log_likelihood;
  for (Index c = 0; from_scores && c < tile.scores.classes; ++c)
    std::copy_n(&tile.score(c, 0), rows.rows(), &tile.nearness(c, 0));
  if (rows.is_sparse() || (!takes_gaps_ && support_.constants.empty())) return;
  tile.gap_shares = findings.gap_shares;
  tile.has_moved = findings.has_moved;
  const Span<double> row(scratch, rows.cols());
  const bool has_rules = !support_.constants.empty() || !support_.category_counts.empty();
  GapSpreads spreads(*this, classifier);
  for (Index r = 0; r < rows.rows(); ++r) {
    const bool has_gaps = pack_rows(rows.slice(r, 1), nullptr, scratch, rows.cols(), Missing::allow);
    const Support::Findings found = has_gaps || has_rules ? support_.inspect(row) : Support::Findings();
    findings.gap_shares[r] = found.gap_share;
    findings.has_moved[r] = found.has_moved ? 1 : 0;
    if (tile.closeness == nullptr) continue;
    if (found.has_moved || found.has_new_category) {
      for (Index c = 0; c < tile.scores.classes; ++c) tile.nearness(c, r) = -kInfinity;
    } else if (from_scores && found.gap_share > 0) {
      spreads.rescale(row, tile, r);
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
