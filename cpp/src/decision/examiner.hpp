#pragma once

#include "decision/support.hpp"
#include "runtime/lazy.hpp"

namespace patrec {

/// Completes a classifier's scores of some rows with what the rows themselves show.
class Examiner {
 public:
  /// Room for what `examine` finds in a tile.
  struct Findings {
    double gap_shares[kTileRows];
    std::uint8_t has_moved[kTileRows];
  };

  Examiner() = default;
  explicit Examiner(const Classifier& classifier);

  Support& support() { return support_; }
  const Support& support() const { return support_; }

  /// Doubles of scratch for `examine`.
  static Index scratch_size(Index cols);
  /// Points the tile at the findings. If it has room for closeness, a generative model's is worked out from
  /// its scores, and that of a row which the support rules out becomes -infinity.
  void examine(const Classifier& classifier, const DataView& rows, EvidenceTile& tile, Findings& findings,
               double* scratch) const;
  void examine(const Classifier& classifier, const DataView& rows, EvidenceTable& table) const;

 private:
  struct ClassScale;

  void rescale_for_gaps(const Classifier& classifier, Span<const double> row, const EvidenceTile& tile,
                        Index r) const;

  Support support_;
  bool takes_gaps_ = false;
  /// If so, even a generative model writes a closeness: -infinity for a row that it rules out.
  bool has_steps_ = false;
  std::shared_ptr<const std::vector<Lazy<ClassScale>>> scales_;  ///< by class
};

}  // namespace patrec
