#include "density/parzen/sums/window_sums.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace patrec {
namespace {

/// The relative error that a sum on the lattice may have by default.
constexpr double kLatticeTolerance = 5e-11;

}  // namespace

WindowSums::WindowSums(const KernelDensityOptions& options, DistinctRows rows, Bandwidth chosen,
                       Vector factors)
    : data(std::move(rows)),
      total_weight(data.total_weight()),
      bandwidth(std::move(chosen)),
      local_factors(std::move(factors)),
      window(options, bandwidth, data.medians()),
      reflection(options.bounds, data.rows.cols(), window, widest_factor(local_factors)),
      is_fixed_normal_(window.shape().is_normal() && local_factors.empty()),
      tolerance_(std::clamp(options.rtol / 2, kLatticeTolerance, 0.25)) {
  const bool has_series =
      is_fixed_normal_ && window.cols() <= 2 && window.shape().dimensions() == window.cols();
  if (has_series && lattice_.emplace(window, data, total_weight, reflection.has_images()).empty())
    lattice_.reset();
  if (window.cols() == 1) line_.emplace(window, data, total_weight, local_factors);
  if (!has_series || window.cols() > 1)
    tree_.emplace(window, data, local_factors, options.rtol, options.atol, reflection.n_images());
}

ScoringPlan WindowSums::plan() const {
  const Index cols = window.cols();
  const Index for_floats = cols >= FloatScan::kLeastColumns ? FloatScan::scratch_size(cols) : 0;
  const Index for_tree = tree_ ? WindowTree::scratch_size(cols) + kTileRows * cols : 0;
  const Index cost = !tree_ ? 300 : std::min(data.size(), lattice_ ? 100 : data.size()) * (3 * cols + 30);
  return {kTileRows, kTileRows * cols + std::max(for_tree, for_floats), static_cast<double>(cost)};
}

bool WindowSums::suits_float_scan(const DataView& rows) const {
  if (rows.cols() < FloatScan::kLeastColumns || !is_fixed_normal_) return false;
  for (Index j = 0; j < rows.cols(); ++j) {
    if (rows.column(j).dtype != DType::f32) return false;
  }
  return !std::holds_alternative<Matrix>(bandwidth) && !reflection.is_bounded();
}

void WindowSums::score_block(const DataView& rows, bool leaves_out, double* out, double* scratch) const {
  const Index cols = window.cols();
  double* const packed = scratch;
  scratch += kTileRows * cols;
  pack_rows(rows, nullptr, packed, cols, Missing::reject);
  std::array<Index, kTileRows> left_out{};
  for (Index r = 0; r < rows.rows(); ++r) {
    const double* row = packed + r * cols;
    if (window.is_on_sphere()) sphere::require_place(row, rows, r);
    const Index own = leaves_out ? data.find(row) : -1;
    left_out[r] = own >= 0 && data.weights[own] < total_weight ? own : -1;
    out[r] = -window.log_volume();
    if (left_out[r] >= 0) out[r] += std::log(total_weight / (total_weight - data.weights[own]));
  }
  if (suits_float_scan(rows)) {
    const FloatScan& scan = float_scan_.get([&] { return FloatScan(window, data, total_weight); });
    scan.add_log_sums(packed, {left_out.data(), rows.rows()}, out, scratch);
    return;
  }
  std::array<WindowSum, kTileRows> sums;
  Index count = 0;
  for (Index r = 0; r < rows.rows(); ++r) {
    double* row = packed + r * cols;
    if (!reflection.contains(row)) {
      out[r] = -kInfinity;
    } else if (const auto sum = lattice_ ? sum_on_lattice(row, left_out[r]) : std::nullopt) {
      out[r] += *sum;
    } else if (!tree_) {
      out[r] += sum_on_line(row, left_out[r]);
    } else {
      sums[count++] = {row, scratch + r * cols, left_out[r]};
    }
  }
  if (count == 0) return;
  add_up_in_tree({sums.data(), count}, scratch + kTileRows * cols);
  for (Index i = 0; i < count; ++i) out[(sums[i].row - packed) / cols] += tree_->log_sum(sums[i]);
}

Vector WindowSums::score(const DataView& x, bool leaves_out) const {
  Vector scores(x.rows());
  WorkerScratch<> scratch(plan().scratch_size);
  parallel_blocks(x.rows(), kTileRows, plan().row_cost, [&](Index begin, Index count, int worker) {
    score_block(x.slice(begin, count), leaves_out, scores.data() + begin, scratch[worker]);
  });
  return scores;
}

std::optional<double> WindowSums::sum_on_lattice(double* row, Index left_out) const {
  BoundedSum total;
  const auto add = [&] {
    const BoundedSum part = lattice_->at(row);
    total.value += part.value;
    total.error += part.error;
    if (left_out < 0) return;
    std::array<double, 2> difference{};
    const double squared = window.squared_distance(row, data.rows.row(left_out), difference.data());
    total.value -=
        data.weights[left_out] / total_weight * std::exp(window.shape().log_scale(squared, window.radius()));
  };
  add();
  if (reflection.has_images() && total.error < kInfinity) {
    constexpr double kSquaredReach = Lattice::kReach * Lattice::kReach;
    reflection.for_each_image(row, [](double squared_gap) { return squared_gap > kSquaredReach; }, add);
    total.error += reflection.n_images() * std::exp(-0.5 * kSquaredReach);
  }
  if (!(total.error < tolerance_ * total.value)) return {};
  return std::log(total.value);
}

double WindowSums::sum_on_line(double* row, Index left_out) const {
  double log_sum = line().log_sum(*row, left_out);
  const double log_slack = std::log(kEpsilon / reflection.n_images());
  reflection.for_each_image(
      row, [&](double squared_gap) { return -0.5 * squared_gap < log_sum + log_slack; },
      [&] { log_sum = log_of_sum(log_sum, line().log_sum(*row, left_out)); });
  return log_sum;
}

void WindowSums::add_up_in_tree(Span<WindowSum> sums, double* scratch) const {
  tree_->add_up(sums, scratch);
  const double squared_radius = window.radius() * window.radius();
  for (WindowSum& sum : sums) {
    reflection.for_each_image(
        sum.row, [&](double squared_gap) { return tree_->is_beyond(sum, squared_gap * squared_radius); },
        [&] { tree_->extend(sum, scratch); });
  }
}

}  // namespace patrec
