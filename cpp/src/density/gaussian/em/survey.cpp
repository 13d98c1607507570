#include "density/gaussian/em/survey.hpp"

#include <cmath>
#include <iterator>
#include <set>

#include "density/gaussian/em/pass.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec::mixture {
namespace {

constexpr Index kSurveyRows = 1024;
constexpr double kHeapRatio = 10;

// The distinct values of a column in order, with the running sums of their weights, values and squares.
struct SortedColumn {
  SortedColumn(const RowSample& sample, Index j) {
    std::vector<std::pair<double, double>> cells;
    for (Index r = 0; r < sample.rows.rows(); ++r) {
      if (!std::isnan(sample.rows(r, j)))
        cells.emplace_back(sample.rows(r, j), sample.weights.empty() ? 1 : sample.weights[r]);
    }
    std::sort(cells.begin(), cells.end());
    for (const auto& [value, weight] : cells) {
      if (values.empty() || value != values.back()) {
        values.push_back(value);
        sums.push_back(sums.back());
      }
      sums.back().add(weight, value - cells[cells.size() / 2].first);
    }
  }

  struct Sums {
    double weight = 0;
    double first = 0;
    double second = 0;
    void add(double more, double value) {
      *this = {weight + more, first + more * value, second + more * value * value};
    }
    Sums operator-(const Sums& other) const {
      return {weight - other.weight, first - other.first, second - other.second};
    }
    double scatter() const { return weight > 0 ? std::max(second - first * (first / weight), 0.0) : 0; }
  };
  Index size() const { return length(values); }
  Sums of(Index begin, Index end) const {
    return sums[std::min(end, size())] - sums[std::max<Index>(begin, 0)];
  }

  Vector values;
  std::vector<Sums> sums{1};
};

// No more than the variance of the column, or of its other values, or the squared distance within which those
// outweigh the heap three times, or reach their half.
double spread_around(const SortedColumn& column, Index i) {
  const SortedColumn::Sums heap = column.of(i, i + 1);
  const SortedColumn::Sums others = column.sums.back() - heap;
  double reach = 0;
  for (Index begin = i, end = i + 1;
       column.of(begin, end).weight - heap.weight < std::min(3 * heap.weight, others.weight / 2);) {
    const bool goes_down = end == column.size() || (begin > 0 && column.values[i] - column.values[begin - 1] <
                                                                     column.values[end] - column.values[i]);
    reach = column.values[goes_down ? --begin : end++] - column.values[i];
  }
  return std::min({reach * reach, others.scatter() / others.weight,
                   column.sums.back().scatter() / column.sums.back().weight});
}

// Makes the best cut, again and again. A step counts as spread, so that few values are no clumps.
Vector clumping_by_parts(const SortedColumn& column, double step, Index most_parts) {
  const double blur = step * step * column.sums.back().weight;
  const double whole = column.sums.back().scatter();
  double within = whole;
  Vector clumping{1};
  for (std::set<Index> cuts{0, column.size()}; length(clumping) < most_parts;) {
    std::pair<double, Index> best{0, 0};
    for (auto begin = cuts.begin(), end = std::next(begin); end != cuts.end(); ++begin, ++end) {
      for (Index cut = *begin + 1; cut < *end; ++cut) {
        best = std::max(best, {column.of(*begin, *end).scatter() - column.of(*begin, cut).scatter() -
                                   column.of(cut, *end).scatter(),
                               cut});
      }
    }
    cuts.insert(best.second);
    within -= best.first;
    const auto parts = static_cast<double>(clumping.size() + 1);
    const bool has_spread = length(cuts) <= column.size() && within + blur > 0;
    clumping.push_back(
        std::max(clumping.back(), has_spread ? (whole + blur) / (within + blur) / (parts * parts) : 1));
  }
  return clumping;
}

}  // namespace

Survey::Survey(const DataView& x, const FitContext& context) {
  const RowSample sample = RowSample::draw(x, kSurveyRows, 0);
  const double row_weight = view_of(sample).total_weight() / static_cast<double>(sample.rows.rows());
  for (Index j = 0; j < x.cols(); ++j) {
    check_interrupt();
    const SortedColumn column(sample, j);
    clumping_.push_back(clumping_by_parts(column, context.step(j), kMostParts));
    for (Index i = 0; column.size() > 1 && i < column.size(); ++i) {
      const double beside = std::max(column.of(i - 1, i).weight, column.of(i + 1, i + 2).weight);
      const double weight = column.of(i, i + 1).weight;
      const double gap =
          std::min(i > 0 ? column.values[i] - column.values[i - 1] : kInfinity,
                   i + 1 < column.size() ? column.values[i + 1] - column.values[i] : kInfinity);
      if (weight >= kHeapRatio * beside) {
        heaps_.push_back({j, column.values[i], spread_around(column, i)});
      } else if (weight >= kHeapRatio * row_weight && gap > 1.5 * context.step(j)) {
        // A value from a short list, such as a price, has the way to the next for its step.
        heaps_.push_back({j, column.values[i], gap * gap / 12});
      }
    }
  }
}

}  // namespace patrec::mixture
