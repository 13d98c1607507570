#include "decision/evidence.hpp"

#include <algorithm>

#include "runtime/constants.hpp"

namespace patrec {

EvidenceTable::EvidenceTable(Index cases, Index classes, bool with_closeness)
    : rows(cases),
      scores(Matrix::filled({classes, round_up(cases, kTileRows)}, kNaN)),
      closeness(with_closeness ? Matrix(classes, scores.cols()) : Matrix()),
      gap_shares(scores.cols()) {}

EvidenceTile EvidenceTable::tile(Index begin) {
  return {{scores.data() + begin, scores.cols(), classes(), std::min(kTileRows, rows - begin)},
          closeness.empty() ? nullptr : closeness.data() + begin,
          gap_shares.data() + begin};
}

ScoreBlock EvidenceTable::block(const ScoreRequest& request) {
  return {scores.data(), scores.cols(), request.density, request.for_calibration,
          closeness.empty() ? nullptr : closeness.data()};
}

void EvidenceTable::copy_row(Index row, const EvidenceTable& from, Index its_row) {
  gap_shares[row] = from.gap_shares[its_row];
  for (Index c = 0; c < classes(); ++c) {
    scores(c, row) = from.scores(c, its_row);
    if (!closeness.empty()) closeness(c, row) = from.closeness(c, its_row);
  }
}

void EvidenceTable::copy_tile(Index begin, const EvidenceTile& from) {
  const Index count = from.scores.rows;
  if (from.gap_shares != nullptr) std::copy_n(from.gap_shares, count, &gap_shares[begin]);
  for (Index c = 0; c < classes(); ++c) {
    std::copy_n(&from.score(c, 0), count, &scores(c, begin));
    if (!closeness.empty()) std::copy_n(&from.nearness(c, 0), count, &closeness(c, begin));
  }
}

EvidenceTable EvidenceTable::select_rows(const std::vector<Index>& wanted) const {
  EvidenceTable result(length(wanted), classes(), !closeness.empty());
  for (Index i = 0; i < length(wanted); ++i) result.copy_row(i, *this, wanted[i]);
  return result;
}

}  // namespace patrec
