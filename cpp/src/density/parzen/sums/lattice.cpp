#include "density/parzen/sums/lattice.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "runtime/huge_pages.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

/// Polynomials are seldom precise enough more boxes than this from a crowded one.
constexpr Index kUsefulMargin = 5;
constexpr Index kBoxesAtOnce = 8;

/// The boxes that a lattice may work on. In two columns, each takes 2 kB and as long as 3,000 windows.
Index box_budget(const DistinctRows& data) {
  const Index n = data.size();
  return data.rows.cols() == 1 ? 1024 + n / 16 : std::min(n / 3, 8192 + n / 128);
}

}  // namespace

/// A block of coefficients for each box of a region, with bounds on what it stands for and on its error.
/// Where the first is 0, the block is not written.
struct Lattice::Stage {
  Stage(Region boxes, Index block_size)
      : region(std::move(boxes)), blocks(region.size() * block_size), bounds(region.size()) {
    prefer_huge_pages(blocks.data(), region.size() * block_size * Index{sizeof(double)});
  }

  Region region;
  Buffer<> blocks;
  std::vector<BoundedSum> bounds;
};

Lattice::Lattice(const Window& window, const KeptRows& rows, bool has_images)
    : rows_(window.cols() == 1 ? 1 : kernels::kSeriesTerms),
      map_(rows_ == 1 ? BoxMap{0, 0, window.slope(0, 0) / kBoxSide}
                      : BoxMap{window.slope(0, 0) / kBoxSide, window.slope(1, 0) / kBoxSide,
                               window.slope(1, 1) / kBoxSide}),
      tally_(rows_ == 1 ? WindowTally::of(window, rows, map_) : nullptr) {
  const Index margin = has_images ? kBoxReach : kUsefulMargin;
  if (tally_) {
    Stage stage = moments(*tally_, rows.total_weight());
    region_ = stage.region.widened(0, margin);
    spread(std::move(stage));
    return;
  }
  const Index budget = box_budget(rows.distinct());
  const Index least_side = 2 * (margin + kBoxReach) + 1;
  if (budget < least_side * least_side) return;
  spread([&] {
    const Boxes boxes(rows.distinct(), map_);
    region_ = affordable_region(boxes, budget, margin);
    Stage stage = moments(boxes, rows.total_weight());
    if (rows_ > 1 && !has_images) find_rim(boxes, stage);
    return stage;
  }());
}

/// A row lies in the core if all boxes within some steps of its own hold rows. From any point beyond those,
/// the way to it passes one of them, whose rows are so much nearer that they outweigh the whole core.
void Lattice::find_rim(const Boxes& boxes, const Stage& occupied) {
  constexpr double kNegligibleShare = 1e-11;
  double lightest = 1;
  for (const BoundedSum& box : occupied.bounds) lightest = std::min(lightest, box.value);
  // In boxes, the squared distances differ by at least the square of the depth less that of a diagonal.
  const double needed = std::sqrt(2 - 2 * std::log(kNegligibleShare * lightest) / (kBoxSide * kBoxSide));
  if (!(needed < 2 * kBoxReach)) return;
  const auto depth = static_cast<Index>(std::ceil(needed));
  Region core;
  std::vector<const Boxes::Box*> members;
  for (const Boxes::Box& box : boxes.all()) {
    if (!occupied.region.holds_square(box.place, depth)) continue;
    core.add(box.place);
    members.push_back(&box);
  }
  if (members.empty()) return;
  near_core_ = core.widened(depth, depth);
  rim_ = boxes.rows_outside(members);
}

/// The kernel is a product, so the sums are carried along the strips and then across them.
void Lattice::spread(Stage stage) {
  stage = translated(stage, region_.widened(across(kBoxReach), 0), false);
  if (rows_ > 1) stage = translated(stage, region_, true);

  series_ = std::move(stage.blocks);
  cells_.reserve(region_.size());
  const double beyond_reach = std::exp(-0.5 * kReach * kReach);
  for (Index i = 0; i < region_.size(); ++i) {
    if (stage.bounds[i].value == 0) std::fill_n(&series_[i * block_size()], block_size(), 0.0);
    cells_.push_back({map_.frame_of(region_.at(i)), stage.bounds[i].error + beyond_reach});
  }
}

/// The boxes near crowded ones, where it takes as many rows to be crowded as the budget needs. Elsewhere few
/// rows are within reach of a point, so a direct sum is quick.
Region Lattice::affordable_region(const Boxes& boxes, Index budget, Index margin) const {
  const Index reach = margin + kBoxReach;
  for (Index crowd = rows_ == 1 ? 1 : 4;; crowd *= 2) {
    Region crowded;
    for (const Boxes::Box& box : boxes.all()) {
      if (box.count >= crowd) crowded.add(box.place);
    }
    if (crowded.size() > budget) continue;
    const Region strips = crowded.widened(0, reach);
    if (strips.size() <= budget && strips.widened(across(reach), 0).size() <= budget)
      return crowded.widened(across(margin), margin);
  }
}

Lattice::Stage Lattice::moments(const Boxes& boxes, double total_weight) const {
  const Region reached = region_.widened(across(kBoxReach), kBoxReach);
  Region occupied;
  std::vector<const Boxes::Box*> sources;
  double n_rows = 0;
  for (const Boxes::Box& box : boxes.all()) {
    if (reached.find(box.place) < 0) continue;
    occupied.add(box.place);
    sources.push_back(&box);
    n_rows += static_cast<double>(box.count);
  }
  Stage stage(std::move(occupied), block_size());
  const double cost =
      static_cast<double>(block_size()) * (4 + n_rows / std::max(1.0, static_cast<double>(sources.size())));
  std::vector<Vector> rooms(max_workers());
  parallel_blocks(length(sources), 1, cost, [&](Index i, Index, int worker) {
    const kernels::SeriesPoints points = boxes.points(*sources[i], rooms[worker]);
    const Span<double> block(&stage.blocks[i * block_size()], block_size());
    const kernels::SeriesFrame frame = map_.frame_of(sources[i]->place);
    if (rows_ == 1) {
      kernels::series().line_moments(points, frame, block.size(), block.data());
    } else {
      kernels::series().plane_moments(points, frame, block.data());
    }
    for (double& moment : block) moment /= total_weight;
    stage.bounds[i].value = block[0];
  });
  return stage;
}

Lattice::Stage Lattice::moments(const WindowTally& tally, double total_weight) const {
  Region boxes;
  boxes.add(tally.place(0), tally.size());
  Stage stage(std::move(boxes), block_size());
  for (Index box = 0; box < tally.size(); ++box) {
    double* block = &stage.blocks[box * block_size()];
    for (Index k = 0; k < block_size(); ++k) block[k] = tally.moments(box)[k] / total_weight;
    stage.bounds[box].value = block[0];
  }
  return stage;
}

Lattice::Stage Lattice::translated(const Stage& from, Region to, bool is_across) const {
  Stage stage(std::move(to), block_size());
  const auto cost = static_cast<double>(block_size() * kernels::kSeriesTerms * kBoxReach);
  parallel_blocks(stage.region.size(), kBoxesAtOnce, cost, [&](Index begin, Index count, int) {
    for (Index i = begin; i < begin + count; ++i) {
      std::array<const double*, 2 * kBoxReach + 1> blocks{};
      std::array<const double*, 2 * kBoxReach + 1> matrices{};
      Index terms = 0;
      const BoxPlace place = stage.region.at(i);
      // The nearest boxes come first, so that far ones can be left to the error if they are within it.
      for (Index turn = 0; turn <= 2 * kBoxReach; ++turn) {
        const Index steps = turn % 2 == 0 ? turn / 2 : -(turn + 1) / 2;
        const Index source = from.region.find(is_across ? BoxPlace{place.strip - steps, place.step}
                                                        : BoxPlace{place.strip, place.step - steps});
        if (source < 0 || from.bounds[source].value == 0) continue;
        // The translation back is the transpose, which a product from the left needs.
        const Translation& move = translation_by(is_across ? -steps : steps);
        const auto [value, error] = from.bounds[source];
        stage.bounds[i].value += value * move.peak;
        if (value * move.peak < stage.bounds[i].error) {
          stage.bounds[i].error += value * move.peak;
          continue;
        }
        stage.bounds[i].error += value * move.error + error * (move.peak + move.error);
        blocks[terms] = &from.blocks[source * block_size()];
        matrices[terms++] = move.coefficients.data();
      }
      if (terms == 0) continue;
      kernels::series().sum_products((is_across ? matrices : blocks).data(),
                                     (is_across ? blocks : matrices).data(), terms, rows_,
                                     &stage.blocks[i * block_size()]);
    }
  });
  return stage;
}

}  // namespace patrec
