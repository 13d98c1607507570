#include "density/discrete/score_table.hpp"

#include "kernels/counts.hpp"
#include "runtime/huge_pages.hpp"
#include "runtime/parallel.hpp"

namespace patrec {

ScoreTable::ScoreTable(Index n_cells, Index n_classes, bool has_zero_probability)
    : n_cells_(n_cells),
      n_classes_(n_classes),
      width_(round_up(has_zero_probability ? 2 * n_classes : n_classes, kernels::kPadding)),
      has_zero_probability_(has_zero_probability),
      values_((n_cells + 1) * width_) {
  prefer_huge_pages(values_.data(), (n_cells + 1) * width_ * Index{sizeof(double)});
  parallel_blocks((n_cells + 1) * width_, 65'536, 4, [&](Index begin, Index count, int /*worker*/) {
    std::fill_n(values_.data() + begin, count, 0.0);
  });
}

void ScoreTable::start_at_zero(double* sums) const { std::fill_n(sums, width_, 0.0); }

void ScoreTable::start_at_baseline(double* sums) const {
  std::copy_n(values_.data() + baseline() * width_, width_, sums);
}

void ScoreTable::subtract_from_baseline(double* sums) const {
  for (Index lane = 0; lane < width_; ++lane) sums[lane] = values_[baseline() * width_ + lane] - sums[lane];
}

void ScoreTable::add(const double* cells, Index count, double* sums) const {
  kernels::counts().add_rows(values_.data(), width_, cells, count, sums);
}

void ScoreTable::add(const Entries& entries, double* sums) const {
  kernels::counts().add_scaled_rows(values_.data(), width_, entries.columns, entries.values, entries.size,
                                    sums);
}

void ScoreTable::write(const double* sums, double shared, const ScoreBlock& out, Index row) const {
  for (Index c = 0; c < n_classes_; ++c) {
    const double score = sums[c] + shared;
    // Counts so large that the terms overflow have no probability that a double could hold.
    const bool is_possible = score < kInfinity && !(has_zero_probability_ && sums[n_classes_ + c] > 0);
    out.values[c * out.stride + row] = is_possible ? score : -kInfinity;
  }
}

}  // namespace patrec
