#pragma once

#include "density/gaussian/parameters.hpp"
#include "kernels/moments.hpp"
#include "model/class_change.hpp"

namespace patrec {

/// Which products of deviations are summed, and the shape that holds them; from the most to the least.
enum class Scatter : std::uint8_t {
  full,     ///< a matrix for each group: (K, d, d)
  pooled,   ///< those matrices added up: (d, d)
  diagonal  ///< their diagonals: (K, d)
};

/// The least that gives covariances of this type.
Scatter scatter_for(CovarianceType type);

/// The weight, mean and scatter about that mean of K groups of rows. An empty group is all zero.
struct Moments {
  Scatter form = Scatter::full;
  Vector weights;
  Matrix means;
  Array<double> scatter;
  /// Empty unless the rows had gaps. Then the form is diagonal, this is the weight that each group
  /// observed in each column, and means and scatter are over those cells alone. Such moments merge
  /// and recentre; density/gaussian/incomplete.hpp makes them fit for the rest.
  Matrix observed = {};  // NOLINT(readability-redundant-member-init): lets initialisers leave it out

  Index count() const { return means.rows(); }
  Index dims() const { return means.cols(); }
  double total_weight() const;
  bool has_gaps() const { return !observed.empty(); }
  double observed_weight(Index group, Index col) const {
    return has_gaps() ? observed(group, col) : weights[group];
  }

  /// Becomes the moments of both sets of rows.
  void merge(const Moments& other);
  /// Joins a group with rows of this weight and mean. Their own scatter is for the caller to add.
  void merge_mean(Index group, double weight, const double* mean);
  /// As if every row's weight were multiplied by `factor`.
  void scale(double factor);
  /// Half of the heaviest group replaces another, a deviation apart, if it weighs more than `least`.
  bool split_heaviest(Index taker, double least);
  /// Takes a group's scatter about `mean`, which becomes its mean.
  void recentre(Index group, const Vector& mean);
  /// Without the groups that have gone. A pooled scatter keeps its size a row.
  Moments renumbered(const ClassChange& change) const;
  /// The same rows in a form that holds less. From pooled to diagonal, every group gets the pooled
  /// variances.
  Moments reduced(Scatter to) const;
  /// Maximum likelihood, unregularised. The form is scatter_for(type). The `ignored` columns do not
  /// count towards a spherical variance.
  GaussianParameters estimate(CovarianceType type, std::vector<Index> ignored = {}) const;

  State state() const;
  static Moments from_state(const State& state, Index dims = kAnySize);
};

/// Merges two states of Moments.
State merge_moment_states(const State& first, const State& second);

/// Adds weight * offset * offset' to a group's scatter, keeping a matrix exactly symmetric.
void add_outer_product(Moments& moments, Index group, double weight, const Vector& offset);

/// Running sums about a fixed centre for each group: the accumulator of a pass over the rows.
/// Nothing cancels as long as each centre lies among its group's rows.
class MomentSums {
 public:
  /// `centres` is (K, d) and must outlive the sums.
  MomentSums(Scatter form, const Matrix& centres);

  static Index bytes(Scatter form, Index groups, Index dims);
  /// Doubles of scratch for `add_tile`.
  static Index scratch_size(Index dims);

  /// Adds the first `rows` rows of a tile, as pack_tile leaves it, to one group. `weights` is read
  /// up to the next multiple of kPadding, and is zero past the last row.
  void add_tile(Index group, const double* tile, const double* weights, Index rows, double* scratch,
                const kernels::UpcomingRows& upcoming = {});
  /// Adds sums about the same centres.
  void merge(const MomentSums& other);
  Moments moments() const;

  // For kernels that add to the sums themselves. Rows are `stride()` apart, a multiple of kPadding; the
  // padding and whatever lies above a matrix's diagonal are never read.
  Scatter form() const { return form_; }
  Index stride() const { return stride_; }
  double& weight(Index group) { return weights_[group]; }
  /// The sum of w (x - centre).
  double* first(Index group) { return first_.data() + group * stride_; }
  /// The sum of w (x - centre) (x - centre)', or its diagonal.
  double* second(Index group) { return second_.data() + group * second_step_; }

 private:
  Scatter form_;
  const Matrix* centres_;
  Index stride_;
  Index second_step_;
  Vector weights_;
  Vector first_;
  Array<double> second_;
};

/// A fit holds a few copies of its matrices, each of 8 GB at this size.
inline constexpr Index kMostMatrixEntries = Index{1} << 30U;
/// Throws if so many d x d matrices are past the limit on a model's size.
void require_room_for_covariances(Index count, Index dims);

/// The moments of the rows of each group, in one parallel pass. `groups` numbers each row's group,
/// or is empty when there is one. Throws at a cell that is not finite, unless it is a gap and those
/// are allowed: the result then `has_gaps()`, whatever the form that was asked for.
Moments group_moments(const DataView& x, Span<const std::int32_t> groups, Index n_groups, Scatter form,
                      Missing missing = Missing::reject);

/// Each complete row's offset from the mean of its group, times the root of its weight. Their outer
/// products add up to the scatter. `groups` is as above, and `means` has a row for each, right to rounding.
Matrix scatter_root(const DataView& x, Span<const std::int32_t> groups, const double* means);
/// Those rows for each group, or all together.
std::vector<Matrix> scatter_roots(const DataView& x, Span<const std::int32_t> groups, const Moments& moments,
                                  bool pooled);

}  // namespace patrec
