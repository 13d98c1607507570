// The basis is a set of free rows whose residuals are equal, and whose kernel is positive definite where the
// coefficients keep their sum. A step moves the worst other row, and the basis so that its residuals stay
// equal. It ends at the optimum of that line, where the row joins the basis, or where a coefficient meets a
// bound.
#include "svm/active_set.hpp"

#include <numeric>

#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"
#include "svm/growing_cholesky.hpp"

namespace patrec::svm {
namespace {

constexpr Index kStepsPerRow = 8;
/// Moving this many rows of the basis takes about as long as a pairwise step.
constexpr Index kRowsPerPairStep = 8;

class FreeSet {
 public:
  explicit FreeSet(const kernels::DualBlock& block)
      : block_(block), factor_(block.size), is_basic_(block.size), change_(block.size) {
    // A constant added to the kernel changes no step, and makes the basis's own matrix positive definite.
    for (Index i = 0; i < block.size; ++i)
      shift_ += std::abs(block.diagonal[i]) / static_cast<double>(block.size);
    if (shift_ == 0) shift_ = 1;
  }

  Index run(double tolerance, Index max_steps) {
    Index work = 0;
    for (Index steps = 0; steps < kStepsPerRow * block_.size && work < max_steps; ++steps) {
      if (basis_.empty() && !start_basis()) break;
      const Index entering = worst_row(tolerance / 2);
      if (entering < 0 || !step(entering)) break;
      work += 1 + length(basis_) / kRowsPerPairStep;
      if (steps % 64 == 0) check_interrupt();
    }
    return std::min(work, max_steps);
  }

 private:
  const double* row(Index i) const { return block_.kernel + i * block_.size; }
  bool can_rise(Index i) const { return block_.coefficients[i] < block_.upper[i]; }
  bool can_fall(Index i) const { return block_.coefficients[i] > block_.lower[i]; }
  double gap(Index i) const { return block_.residuals[i] - block_.residuals[basis_[0]]; }

  /// From a free row if there is one, and otherwise the highest that can rise.
  bool start_basis() {
    Index best = -1;
    const auto rank = [&](Index i) { return std::pair(can_fall(i), block_.residuals[i]); };
    for (Index i = 0; i < block_.size; ++i) {
      if (can_rise(i) && (best < 0 || rank(best) < rank(i))) best = i;
    }
    return best >= 0 && join(best, {});
  }

  /// Free rows go first, since a step that ignores them would soon be undone.
  Index worst_row(double allowed) const {
    Index worst = -1;
    std::pair<bool, double> greatest{false, allowed};
    for (Index i = 0; i < block_.size; ++i) {
      const double size = std::abs(gap(i));
      if (size <= allowed || is_basic_[i] != 0 || !(gap(i) > 0 ? can_rise(i) : can_fall(i))) continue;
      const std::pair<bool, double> own{can_rise(i) && can_fall(i), size};
      if (own < greatest) continue;
      worst = i;
      greatest = own;
    }
    return worst;
  }

  bool join(Index i, const Vector& solved) {
    if (!factor_.append(solved.data(), block_.diagonal[i] + shift_)) return false;
    basis_.push_back(i);
    is_basic_[i] = 1;
    return true;
  }

  void leave(Index place) {
    factor_.erase(place);
    is_basic_[basis_[place]] = 0;
    basis_.erase(basis_.begin() + place);
  }

  Vector solved_row(Index i) const {
    Vector solved(basis_.size());
    for (Index k = 0; k < length(basis_); ++k) solved[k] = row(i)[basis_[k]] + shift_;
    factor_.solve(solved.data());
    return solved;
  }

  /// The moves of the basis, and then `sign` for the entering row. They sum to zero.
  Vector direction(const Vector& solved, double sign) const {
    Vector moves(basis_.size(), 1.0);
    factor_.solve(moves.data());
    const auto dot = [&](const Vector& other) {
      return kernels::linear_svm().dot(moves.data(), other.data(), length(moves));
    };
    const double level = (dot(solved) - 1) / dot(moves);
    for (Index k = 0; k < length(moves); ++k) moves[k] = sign * (level * moves[k] - solved[k]);
    factor_.solve_transposed(moves.data());
    moves[0] = -sign - std::accumulate(moves.begin() + 1, moves.end(), 0.0);
    moves.push_back(sign);
    return moves;
  }

  /// False if rounding has left no way up.
  bool step(Index entering) {
    const Vector solved = solved_row(entering);
    const Vector moves = direction(solved, gap(entering) > 0 ? 1 : -1);
    std::vector<Index> moved = basis_;
    moved.push_back(entering);
    std::vector<const double*> rows(moved.size());
    for (Index k = 0; k < length(moved); ++k) rows[k] = row(moved[k]);
    std::fill(change_.begin(), change_.end(), 0.0);
    kernels::svm().add_rows(rows.data(), moves.data(), length(moves), block_.size, change_.data());

    double slope = 0;
    double curvature = 0;
    for (Index k = 0; k < length(moved); ++k) {
      slope += moves[k] * gap(moved[k]);
      curvature += moves[k] * (change_[moved[k]] - change_[moved[0]]);
    }
    double stride = curvature > 0 ? slope / curvature : kInfinity;
    const auto bound = [&](Index k) { return (moves[k] > 0 ? block_.upper : block_.lower)[moved[k]]; };
    Index blocked = -1;
    for (Index k = 0; k < length(moved); ++k) {
      const double room = moves[k] == 0 ? kInfinity : (bound(k) - block_.coefficients[moved[k]]) / moves[k];
      if (room >= stride) continue;
      stride = room;
      blocked = k;
    }
    if (!(slope > 0 && stride < kInfinity)) return false;

    for (Index k = 0; k < length(moved); ++k) {
      double& coefficient = block_.coefficients[moved[k]];
      coefficient = k == blocked ? bound(k)
                                 : std::clamp(coefficient + stride * moves[k], block_.lower[moved[k]],
                                              block_.upper[moved[k]]);
    }
    kernels::linear_svm().add_scaled(change_.data(), -stride, block_.size, block_.residuals);
    if (blocked < 0) return join(entering, solved);
    if (blocked < length(basis_)) leave(blocked);
    return !basis_.empty() || join(entering, {});
  }

  const kernels::DualBlock& block_;
  double shift_ = 0;
  GrowingCholesky factor_;
  std::vector<Index> basis_;
  std::vector<std::uint8_t> is_basic_;
  Vector change_;  ///< of the outputs, along a direction
};

}  // namespace

Index optimise_free_set(const kernels::DualBlock& block, double tolerance, Index max_steps) {
  return FreeSet(block).run(tolerance, max_steps);
}

}  // namespace patrec::svm
