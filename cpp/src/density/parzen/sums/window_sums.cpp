#include "density/parzen/sums/window_sums.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "neighbors/column_map.hpp"

namespace patrec {
namespace {

/// The relative error that a sum in one or two columns may have by default.
constexpr double kSeriesTolerance = 5e-11;

Vector central_point(const DataView& rows) {
  return sampled_medians(rows.rows(), rows.cols(), [&](Index i, Index j) { return rows.at(i, j); });
}

}  // namespace

WindowSums::WindowSums(const KernelDensityOptions& options, std::shared_ptr<const KeptRows> rows,
                       Bandwidth chosen, Vector factors, bool expects_floats)
    : kept(std::move(rows)),
      bandwidth(std::move(chosen)),
      local_factors(std::move(factors)),
      window(options, bandwidth, central_point(kept->view())),
      reflection(options.bounds, kept->view().cols(), window, widest_factor(local_factors)),
      rtol_(options.rtol),
      atol_(options.atol) {
  const bool is_fixed_normal = window.shape().is_normal() && local_factors.empty();
  const bool has_series =
      is_fixed_normal && window.cols() <= 2 && window.shape().dimensions() == window.cols();
  if (has_series && lattice_.emplace(window, *kept, reflection.has_images()).empty()) lattice_.reset();
  is_on_line_ = has_series && window.cols() == 1;
  suits_floats_ = is_fixed_normal && window.cols() >= FloatScan::kLeastColumns &&
                  !std::holds_alternative<Matrix>(bandwidth) && !reflection.is_bounded();
  // Here all threads can help, while a query would build them on one.
  if (suits_floats_ && expects_floats) {
    float_scan();
  } else if (lattice_ && lattice_->rim().size() > 0) {
    rim_tree_.emplace(tree_of(lattice_->rim()));
  } else if (!is_on_line_) {
    tree();
  }
}

WindowTree WindowSums::tree_of(const DistinctRows& rows) const {
  // Behind a lattice it sums only the tails, where few rows matter.
  const double rtol = lattice_ ? std::max(rtol_, kSeriesTolerance) : rtol_;
  const Index leaf_rows = lattice_ ? WindowTree::kLeafRows / 4 : WindowTree::kLeafRows;
  return {window, rows, kept->total_weight(), local_factors, {rtol, atol_, reflection.n_images()}, leaf_rows};
}

const WindowTree& WindowSums::tree() const {
  return tree_.get_in_turn([&] { return tree_of(data()); });
}

const FloatScan& WindowSums::float_scan() const {
  return float_scan_.get_in_turn([&] { return FloatScan(window, data(), kept->total_weight()); });
}

const SortedLine& WindowSums::line() const {
  return *line_.get_in_turn([&] {
    return std::make_unique<const SortedLine>(window, data(), kept->total_weight(), local_factors);
  });
}

ScoringPlan WindowSums::plan() const {
  const Index cols = window.cols();
  const Index rows = kept->view().rows();
  const Index for_floats = suits_floats_ ? FloatScan::scratch_size(cols) : 0;
  const Index for_tree = is_on_line_ ? 0 : WindowTree::scratch_size(cols) + kTileRows * cols;
  const Index cost = is_on_line_ ? 300 : std::min(rows, lattice_ ? 100 : rows) * (3 * cols + 30);
  return {kTileRows, kTileRows * cols + std::max(for_tree, for_floats), static_cast<double>(cost)};
}

void WindowSums::score_block(const DataView& rows, bool leaves_out, double* out, double* scratch) const {
  const Index cols = window.cols();
  const double total_weight = kept->total_weight();
  double* const packed = scratch;
  scratch += kTileRows * cols;
  pack_rows(rows, nullptr, packed, cols, Missing::reject);
  std::array<Index, kTileRows> left_out{};
  for (Index r = 0; r < rows.rows(); ++r) {
    const double* row = packed + r * cols;
    if (window.is_on_sphere()) sphere::require_place(row, rows, r);
    const Index own = leaves_out ? data().find(row) : -1;
    left_out[r] = own >= 0 && data().weights[own] < total_weight ? own : -1;
    out[r] = -window.log_volume();
    if (left_out[r] >= 0) out[r] += std::log(total_weight / (total_weight - data().weights[own]));
  }
  if (suits_floats_ && holds_floats(rows)) {
    float_scan().add_log_sums(packed, {left_out.data(), rows.rows()}, out, scratch);
    return;
  }
  std::array<WindowSum, kTileRows> sums;
  Index count = 0;
  Index rim_count = 0;  // these fill the sums from the end
  for (Index r = 0; r < rows.rows(); ++r) {
    double* row = packed + r * cols;
    if (!reflection.contains(row)) {
      out[r] = -kInfinity;
    } else if (const auto sum = lattice_ ? sum_on_lattice(row, left_out[r]) : std::nullopt) {
      out[r] += *sum;
    } else if (is_on_line_) {
      out[r] += sum_on_line(row, left_out[r]);
    } else {
      const bool is_on_rim = rim_tree_ && left_out[r] < 0 && lattice_->is_served_by_rim(row);
      sums[is_on_rim ? kTileRows - ++rim_count : count++] = {row, scratch + r * cols, left_out[r]};
    }
  }
  const auto finish = [&](const WindowTree& own, Span<WindowSum> some) {
    add_up_in(own, some, scratch + kTileRows * cols);
    for (const WindowSum& sum : some) out[(sum.row - packed) / cols] += own.log_sum(sum);
  };
  if (count > 0) finish(tree(), {sums.data(), count});
  if (rim_count > 0) finish(*rim_tree_, {&sums[kTileRows - rim_count], rim_count});
}

Vector WindowSums::score(const DataView& x, bool leaves_out) const {
  // Sorted and built here by all threads, and not by one of them.
  if (leaves_out) data();
  if (leaves_out && rim_tree_) tree();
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
    const double squared = window.squared_distance(row, data().rows.row(left_out), difference.data());
    total.value -= data().weights[left_out] / kept->total_weight() *
                   std::exp(window.shape().log_scale(squared, window.radius()));
  };
  add();
  if (reflection.has_images() && total.error < kInfinity) {
    constexpr double kSquaredReach = Lattice::kReach * Lattice::kReach;
    reflection.for_each_image(row, [](double squared_gap) { return squared_gap > kSquaredReach; }, add);
    total.error += reflection.n_images() * std::exp(-0.5 * kSquaredReach);
  }
  if (!(total.error < std::clamp(rtol_ / 2, kSeriesTolerance, 0.25) * total.value)) return {};
  return std::log(total.value);
}

double WindowSums::sum_on_line(double* row, Index left_out) const {
  const auto at_row = [&] {
    const SortedLine* few = lattice_ && left_out < 0 ? lattice_->rows_around(*row) : nullptr;
    return (few != nullptr ? *few : line()).log_sum(*row, left_out);
  };
  double log_sum = at_row();
  const double log_slack = std::log(kEpsilon / reflection.n_images());
  reflection.for_each_image(
      row, [&](double squared_gap) { return -0.5 * squared_gap < log_sum + log_slack; },
      [&] { log_sum = log_of_sum(log_sum, at_row()); });
  return log_sum;
}

void WindowSums::add_up_in(const WindowTree& tree, Span<WindowSum> sums, double* scratch) const {
  tree.add_up(sums, scratch);
  const double squared_radius = window.radius() * window.radius();
  for (WindowSum& sum : sums) {
    reflection.for_each_image(
        sum.row, [&](double squared_gap) { return tree.is_beyond(sum, squared_gap * squared_radius); },
        [&] { tree.extend(sum, scratch); });
  }
}

}  // namespace patrec
