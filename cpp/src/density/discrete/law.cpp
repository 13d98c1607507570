#include "density/discrete/law.hpp"

#include <cmath>

#include "kernels/counts.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {

CountFit::CountFit(LawPointer fitted_law, Tally counts, Index n_classes, Index cols)
    : law(std::move(fitted_law)), tally(std::move(counts)) {
  require(tally.n_classes() == n_classes && tally.cols() == cols, "the counts are those of ",
          tally.n_classes(), " classes and ", tally.cols(), " columns, but the model has ", n_classes,
          " and ", cols);
  law->adopt(tally);
}

const ScoreTable& CountFit::table() const {
  return table_.get([&] { return law->tabulate(tally); });
}

const Matrix& CountFit::log_parameters() const {
  return log_parameters_.get([&] { return law->log_parameters(tally); });
}

ScoringPlan CountFit::scoring_plan() const {
  // Wide data is mostly sparse, with some hundreds of entries a row at most.
  const auto entries = static_cast<double>(std::min<Index>(tally.cols(), 256));
  const Index width = table().width();
  return {kTileRows, width + law->scratch_size(tally.cols()), entries * (8.0 + width)};
}

void CountFit::score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const {
  law->score(table(), rows, out, scratch, scratch + table().width());
}

Matrix CountFit::parameters() const {
  Matrix values = law->log_parameters(tally);
  for (double& value : values) value = std::exp(value);
  return values;
}

Matrix CountFit::sample(Index n_samples, std::uint64_t random_state) const {
  const Matrix values = parameters();
  Matrix rows(n_samples, tally.cols());
  parallel_blocks(n_samples, kTileRows, 20.0 * values.size(), [&](Index begin, Index count, int /*worker*/) {
    Random random(random_state, begin);
    for (Index r = begin; r < begin + count; ++r) law->draw(tally, values, random, rows.row(r));
  });
  return rows;
}

void require_by_column(const char* name, Index size, Index cols) {
  require(size == 1 || size == cols, name, " must be one number or one for each of the ", cols,
          " columns; got ", size);
}

void reject_cell(const DataView& rows, Index row, Index col, double value, const char* expected) {
  fail(value < 0 ? "Negative values in data: " : "", rows.column_label(col), " must hold ", expected,
       ", but row ", rows.source_row(row), " is ", value);
}

void require_summable(double total) {
  require(total < kInfinity, "the counts are too large to add up; rescale X, sample_weight or alpha");
}

void take_log_shares(double* weights, Index count, double total, Index n_weights) {
  require_summable(total);
  for (Index i = 0; i < count; ++i) weights[i] = total > 0 ? weights[i] / total : 1.0 / n_weights;
  kernels::counts().take_logs(weights, count);
}

bool has_zero_probability(const Matrix& log_probabilities) {
  return std::find(log_probabilities.begin(), log_probabilities.end(), -kInfinity) != log_probabilities.end();
}

}  // namespace patrec
