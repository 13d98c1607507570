#include "density/gaussian/em/survey.hpp"

#include "density/gaussian/em/pass.hpp"
#include "linalg/views.hpp"
#include "runtime/parallel.hpp"

namespace patrec::mixture {
namespace {

// Equal numbers of rows lie wide apart in a valley. A step counts as width, so that a flag has none.
double plainness_of(const Vector& sorted, double variance, double step) {
  const Index parts = std::min<Index>(length(sorted) / 16, 32);
  const auto edge = [&](Index part) { return sorted[part * (length(sorted) - 1) / parts]; };
  if (parts < 3 || edge(parts - 1) == edge(1)) return 1;
  linalg::RowArray widths(parts);
  for (Index part = 0; part < parts; ++part) widths[part] = edge(part + 1) - edge(part) + step;
  double shallowest = 1;
  for (Index part = 1; part + 1 < parts; ++part) {
    const double peak = std::max(widths.head(part).minCoeff(), widths.tail(parts - 1 - part).minCoeff());
    if (peak > 0) shallowest = std::min(shallowest, peak / widths[part]);
  }
  return std::pow(shallowest * (edge(parts - 1) - edge(1) + step) / 3, 2) / variance;
}

}  // namespace

Survey::Survey(const DataView& x, const FitContext& context) : heaps(x.cols()) {
  const auto [cells, weights] = RowSample::draw(x, 1024, 0);
  // A weight counts as so many copies of its row.
  linalg::RowArray copies = linalg::RowArray::Ones(cells.rows());
  if (!weights.empty()) copies = linalg::as_array(weights);
  copies /= std::max(copies.minCoeff(), copies.mean() / 4);
  for (Index j = 0; j < x.cols(); ++j) {
    check_interrupt();
    Vector sorted;
    for (Index r = 0; r < cells.rows(); ++r)
      if (!std::isnan(cells(r, j))) sorted.insert(sorted.end(), std::lround(copies[r]), cells(r, j));
    std::sort(sorted.begin(), sorted.end());
    plainness.push_back(plainness_of(sorted, context.variance[j], context.step(j)));
    const Index n = length(sorted);
    const auto at = [&](Index i) { return i < 0 ? -kInfinity : i < n ? sorted[i] : kInfinity; };
    for (Index begin = 0, end = 0; begin < n; begin = end) {
      const double value = sorted[begin];
      while (at(end) == value) ++end;
      const Index rows = end - begin;
      const Index size = std::min(4 * rows, n);  // of the heap and its nearest rows
      if (rows < 10 || rows == n) continue;
      Index from = std::max<Index>(end - size, 0);
      while (from < begin && at(from + size) - value < value - at(from)) ++from;
      const auto around = linalg::as_array(sorted).segment(from, size) - value;
      const auto others = static_cast<double>(size - rows);
      const auto is_rare = [&](Index i, Index far) { return at(i) != at(far) || std::isinf(at(i)); };
      // A value from a short list, such as a price, has the way to the next for its step.
      const double gap = std::min(value - at(begin - 1), at(end) - value);
      double spread = gap > 1.5 * context.step(j) ? gap * gap / 12 : 0;
      if (is_rare(begin - 1, begin - 1 - rows / 10) && is_rare(end, end + rows / 10))
        spread = around.square().sum() / others - std::pow(around.sum() / others, 2);
      if (spread > 0) heaps[j].emplace_back(value, std::min(spread, context.variance[j]));
    }
  }
}

Vector Survey::least_variances(const double* mean) const {
  Vector least(heaps.size());
  for (Index j = 0; j < length(least); ++j)
    for (auto [at, spread] : heaps[j]) least[j] = std::max(least[j], spread - std::pow(mean[j] - at, 2));
  return least;
}

}  // namespace patrec::mixture
