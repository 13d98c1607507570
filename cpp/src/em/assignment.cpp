#include "em/assignment.hpp"

#include <cmath>
#include <numeric>

#include "kernels/mixture.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"

namespace patrec::em {

Vector logarithms(Span<const double> values) {
  Vector logs(values.size());
  std::transform(values.begin(), values.end(), logs.begin(), [](double value) { return std::log(value); });
  return logs;
}

void add_log_weights(const Vector& log_weights, double* tile, Index rows) {
  for (const double log_weight : log_weights) {
    for (Index r = 0; r < rows; ++r) tile[r] += log_weight;
    std::fill(tile + rows, tile + kTileRows, 0.0);
    tile += kTileRows;
  }
}

double Softmax::share_out(const Matrix& chances, Table& table, Matrix& counts) const {
  constexpr double kNegligibleGap = 37;
  const Vector log_weights = logarithms(chances);
  Vector sums(ceil_div(table.rows(), kTileRows));
  table.for_each_tile([&](Index begin, Index count) {
    double* tile = table.from(begin);
    add_log_weights(log_weights, tile, count);
    for (Index r = 0; !labels_.empty() && r < count; ++r) {
      const Index own = labels_[begin + r];
      for (Index k = 0; own >= 0 && k < table.members(); ++k) {
        double& score = tile[k * kTileRows + r];
        score = k == own ? std::max(score, -1e100) : -kInfinity;
      }
    }
    double weights[kTileRows];
    pack_weights(rows().slice(begin, count), weights);
    sums[begin / kTileRows] =
        kernels::mixture().softmax(tile, table.members(), count, weights, kNegligibleGap);
  });
  counts = Matrix::from_values(chances.shape(), table.totals());
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

}  // namespace patrec::em
