#pragma once

#include "kernels/svm.hpp"
#include "runtime/function_ref.hpp"
#include "runtime/lazy.hpp"
#include "svm/kernel_rows.hpp"

namespace patrec::svm {

/// Calls `visit` for each coefficient other than zero, in order of vector.
void for_each_weight(const SupportVectors& vectors, bool by_pairs,
                     FunctionRef<void(Index machine, Index vector, double weight)> visit);

/// The support vectors as data; they must not come from a precomputed kernel.
DataView view_of(const SupportVectors& vectors, Index cols);

/// The outputs of all machines as weighted sums of kernels, with each support vector's kernel
/// evaluated once however many machines share it.
class Expansion {
 public:
  Expansion(KernelSpace space, std::shared_ptr<const SupportVectors> source, bool by_pairs);
  Expansion(const Expansion&) = delete;
  Expansion& operator=(const Expansion&) = delete;

  ScoringPlan plan() const;
  /// Adds the output of machine m for row r to `out[m * output_stride(rows) + r]`.
  void add_outputs(const DataView& rows, double* out, double* scratch) const;

 private:
  /// What one chunk of vectors adds to the machines.
  struct ChunkTerms {
    std::vector<kernels::Run> runs;
    std::vector<std::uint8_t> rows;
    Vector weights;

    /// Of the vectors from `begin` to `end`; zeros are left out.
    void add_run(Index machine, const double* coefficients, Index begin, Index end);
  };

  /// Null if single precision would cost the outputs too much.
  const KernelRows* float_vectors() const;

  KernelSpace space_;
  KernelSpace float_space_;
  std::shared_ptr<const SupportVectors> source_;
  double weight_norm_ = 0;  ///< of the machine whose multipliers have the largest
  KernelRows vectors_;
  Lazy<std::optional<KernelRows>> float_vectors_;  ///< for float32 queries
  std::vector<ChunkTerms> terms_;
};

}  // namespace patrec::svm
