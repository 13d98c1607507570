#pragma once

#include "decision/evidence.hpp"
#include "decision/held_out/sample.hpp"

// Scores of rows by models that have not seen them. Everything that the library claims about new rows,
// and every choice that it makes for them, rests on these.
namespace patrec::held_out {

/// The rows of a sample on which a model is tried: one of each set of copies.
struct Trials {
  /// With no folds, the rows are new to the model.
  Trials(LabelledRows rows, double table_rows, Index n_folds);

  /// Ten folds come closer to the whole fit, and on a small table they cost little.
  static Index usual_folds(Index rows) { return rows <= 2500 ? 10 : 5; }

  bool is_whole_table() const { return static_cast<double>(sample.size()) >= table_rows; }
  /// Whether a model's formula gives what a refit without each unit would, or better than the sample can.
  bool suits(LeaveOut formula) const;
  /// Whether a model may be asked about these rows with values hidden.
  bool may_hide_values_from(const Model& model) const;

  LabelledRows sample;
  double table_rows;
  bool are_new;
  /// Unless it is null, the sample holds only what the model has learned since it was this one.
  const Classifier* earlier = nullptr;
  Units units;
  std::vector<Fold> folds;
  std::vector<Index> rows;  ///< that are tried
  // For each row of the sample:
  Vector total_weights;  ///< of all its copies in its class
  Vector table_weights;  ///< of all those copies in the whole table
  /// What its trial counts for: its total weight, but no more than is usual in its class. However often a row
  /// was repeated, it is one piece of evidence about new rows.
  Vector trial_weights;
};

/// Rows to score in the place of some of the sample's: themselves, or the same with values hidden.
struct Queries {
  DataView x;
  std::vector<Index> rows;                   ///< of the sample
  std::vector<std::int32_t> sequences = {};  ///< of each, if they are to be scored in those
};

/// The scores of each set of queries: by the model's formula if that suits, and otherwise by folds. A row
/// that no model could be fitted without has NaN.
std::vector<EvidenceTable> class_scores(const Classifier& fitted, const Trials& trials,
                                        const std::vector<Queries>& queries, const ScoreRequest& request);
/// By folds. `training` is the sample's rows as the model reads them.
std::vector<EvidenceTable> fold_scores(const Classifier& fitted, const Trials& trials,
                                       const DataView& training, const std::vector<Queries>& queries,
                                       const ScoreRequest& request);

/// The same for a density.
Vector log_densities(const Density& fitted, const Trials& trials, const DataView& training,
                     const Queries& queries);

}  // namespace patrec::held_out
