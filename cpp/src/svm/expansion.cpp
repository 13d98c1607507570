#include "svm/expansion.hpp"

#include <cmath>

#include "model/pack.hpp"
#include "runtime/parallel.hpp"
#include "svm/float_products.hpp"
#include "svm/machines.hpp"

namespace patrec::svm {
namespace {

constexpr Index kChunkRows = KernelRows::kChunkRows;

/// Whose coefficients row k holds, among the vectors of one class.
Index machine_of_row(Index k, Index own, Index n_classes, bool by_pairs) {
  return by_pairs ? pair_number(own, k < own ? k : k + 1, n_classes) : k;
}

}  // namespace

void for_each_weight(const SupportVectors& vectors, bool by_pairs,
                     FunctionRef<void(Index machine, Index vector, double weight)> visit) {
  const Index n_classes = length(vectors.counts);
  Index vector = 0;
  for (Index own = 0; own < n_classes; ++own) {
    check_interrupt();
    for (const Index end = vector + vectors.counts[own]; vector < end; ++vector) {
      for (Index k = 0; k < vectors.coefficients.rows(); ++k) {
        const double weight = vectors.coefficients(k, vector);
        if (weight != 0) visit(machine_of_row(k, own, n_classes, by_pairs), vector, weight);
      }
    }
  }
}

DataView view_of(const SupportVectors& vectors, Index cols) {
  if (vectors.offsets.empty()) return vectors.dense;
  return compressed_view(vectors.offsets, vectors.indices, vectors.values, cols);
}

Expansion::Expansion(KernelSpace space, std::shared_ptr<const SupportVectors> source, bool by_pairs)
    : space_(std::move(space)),
      float_space_(with_floats(space_)),
      source_(std::move(source)),
      vectors_(space_.kernel == SvmKernel::precomputed ? KernelRows(space_, source_->rows)
                                                       : KernelRows(space_, view_of(*source_, space_.cols))),
      terms_(vectors_.chunks()) {
  const SupportVectors& vectors = *source_;
  const Index n_classes = length(vectors.counts);
  Vector squares(count_machines(n_classes, by_pairs));
  for_each_weight(vectors, by_pairs, [&](Index m, Index, double weight) { squares[m] += weight * weight; });
  weight_norm_ = std::sqrt(*std::max_element(squares.begin(), squares.end()));
  for (Index own = 0, begin = 0; own < n_classes; ++own) {
    check_interrupt();
    for (const Index class_end = begin + vectors.counts[own]; begin < class_end;) {
      const Index end = std::min(class_end, round_up(begin + 1, kChunkRows));
      for (Index k = 0; k < vectors.coefficients.rows(); ++k) {
        terms_[begin / kChunkRows].add_run(machine_of_row(k, own, n_classes, by_pairs),
                                           vectors.coefficients.row(k), begin, end);
      }
      begin = end;
    }
  }
}

void Expansion::ChunkTerms::add_run(Index machine, const double* coefficients, Index begin, Index end) {
  const Index before = length(weights);
  for (Index vector = begin; vector < end; ++vector) {
    if (coefficients[vector] == 0) continue;
    rows.push_back(static_cast<std::uint8_t>(vector % kChunkRows));
    weights.push_back(coefficients[vector]);
  }
  if (length(weights) > before) runs.push_back({machine, length(weights) - before});
}

ScoringPlan Expansion::plan() const {
  return {kTileRows,
          kChunkRows * kTileRows + space_.tile_size() +
              std::max(space_.scratch_size(), float_space_.scratch_size()),
          static_cast<double>(vectors_.chunks() * kChunkRows) * space_.value_cost};
}

const KernelRows* Expansion::float_vectors() const {
  const std::optional<KernelRows>& vectors = float_vectors_.get([&]() -> std::optional<KernelRows> {
    if (source_->dense.empty() || !(weight_norm_ * float_error(space_, source_->dense) <= kOutputError))
      return {};
    return KernelRows(float_space_, source_->dense);
  });
  return vectors ? &*vectors : nullptr;
}

void Expansion::add_outputs(const DataView& rows, double* out, double* scratch) const {
  const KernelRows* const floats = holds_floats(rows) ? float_vectors() : nullptr;
  const KernelRows& vectors = floats != nullptr ? *floats : vectors_;
  double* const memory = scratch + kChunkRows * kTileRows;
  const KernelTile tile =
      load_tile(floats != nullptr ? float_space_ : space_, rows, memory, memory + space_.tile_size());
  for (Index chunk = 0; chunk < vectors_.chunks(); ++chunk) {
    const ChunkTerms& terms = terms_[chunk];
    if (chunk % 16 == 15 || length(terms.runs) > 1000) check_interrupt();
    vectors.evaluate(chunk, tile, scratch);
    kernels::svm().add_terms({terms.runs.data(), length(terms.runs), terms.rows.data(), terms.weights.data()},
                             scratch, rows.rows(), out, output_stride(rows.rows()));
  }
}

}  // namespace patrec::svm
