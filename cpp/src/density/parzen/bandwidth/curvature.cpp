#include "density/parzen/bandwidth/curvature.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "density/parzen/sums/boxes.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

using Derivatives = std::array<double, kHighestDerivative + 1>;

/// The rows of a box, at their mean, in pilot bandwidths.
struct Bin {
  double across;
  double along;
  double share;
};

Derivatives hermite_values(double t) {
  Derivatives values{1, t};
  for (int k = 1; k < kHighestDerivative; ++k) values[k + 1] = t * values[k] - k * values[k - 1];
  return values;
}

std::vector<Bin> bins_of(const Boxes& boxes, double total_weight, double pilot, bool is_plane) {
  std::vector<Bin> bins(boxes.all().size());
  parallel_blocks(length(bins), 64, 1000, [&](Index begin, Index count, int) {
    Vector room;
    for (Index b = begin; b < begin + count; ++b) {
      const kernels::SeriesPoints points = boxes.points(boxes.all()[b], room);
      const auto mean_of = [&](const double* values) {
        std::array<double, 2> sums{};
        kernels::series().line_moments({nullptr, values, points.weights, points.count},
                                       {0, values[0], 0, 0, 0, 0, 1}, 2, sums.data());
        bins[b].share = sums[0] / total_weight;
        return (values[0] + sums[1] / sums[0]) / pilot;
      };
      bins[b].across = is_plane ? mean_of(points.across) : 0;
      bins[b].along = mean_of(points.along);
    }
  });
  return bins;
}

}  // namespace

Vector curvatures(const DistinctRows& data, double pilot, int order) {
  const bool is_plane = data.rows.cols() == 2;
  const double per_pilot = is_plane ? 3 : 6;
  const Boxes boxes(data, {is_plane ? per_pilot / pilot : 0, 0, per_pilot / pilot});
  const std::vector<Boxes::Box>& all = boxes.all();
  const std::vector<Bin> bins = bins_of(boxes, data.total_weight(), pilot, is_plane);
  // The derivatives of the kernel nearly cancel, so they are followed far out.
  const auto reach = static_cast<Index>((4 + 0.5 * order) * per_pilot);

  // Each pair is met once, from its earlier box.
  const auto add_pairs = [&](Derivatives& sums, Index first) {
    const BoxPlace place = all[first].place;
    for (Index strips = 0; strips <= (is_plane ? reach : 0); ++strips) {
      const auto steps = static_cast<Index>(std::sqrt(reach * reach - strips * strips));
      const BoxPlace from{place.strip + strips, place.step - steps};
      const BoxPlace to{place.strip + strips, place.step + steps};
      Index second = std::partition_point(all.begin() + first, all.end(),
                                          [&](const Boxes::Box& box) { return box.place < from; }) -
                     all.begin();
      for (; second < length(all) && !(to < all[second].place); ++second) {
        const double across = bins[first].across - bins[second].across;
        const double along = bins[first].along - bins[second].along;
        const double weight = (first == second ? 1 : 2) * bins[first].share * bins[second].share *
                              std::exp(-0.5 * (across * across + along * along));
        const Derivatives by_across = hermite_values(across);
        const Derivatives by_along = hermite_values(along);
        for (int k = 0; k <= order; ++k) sums[k] += weight * by_across[order - k] * by_along[k];
      }
    }
  };
  if (bins.empty()) return Vector(is_plane ? order + 1 : 1);
  const Derivatives sums = parallel_reduce(
      length(bins), 16, is_plane ? 20'000 : 2000, sizeof(Derivatives), [] { return Derivatives{}; },
      [&](Derivatives& own, Index begin, Index count, int) {
        for (Index first = begin; first < begin + count; ++first) add_pairs(own, first);
      },
      [](Derivatives& into, const Derivatives& from) {
        std::transform(into.begin(), into.end(), from.begin(), into.begin(), std::plus<>());
      });
  Vector result(sums.begin() + (is_plane ? 0 : order), sums.begin() + order + 1);
  const double volume = std::pow(std::sqrt(2 * kPi) * pilot, is_plane ? 2 : 1);
  for (double& value : result) value /= volume * std::pow(pilot, order);
  return result;
}

}  // namespace patrec
