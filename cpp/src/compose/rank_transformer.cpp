#include "patrec/rank_transformer.hpp"

#include <algorithm>
#include <cmath>

#include "model/pack.hpp"
#include "model/row_map.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

/// The z above which a standard normal has this probability, at most a half.
double upper_normal_quantile(double tail) {
  // The log of the tail is concave, so Newton's steps from beyond the root never overshoot.
  double z = std::sqrt(-2 * std::log(2 * tail));
  for (int step = 0; step < 50; ++step) {
    const double own = std::erfc(z / std::sqrt(2.0)) / 2;
    const double change = std::log(own / tail) * own * std::exp(z * z / 2 + kLogTwoPi / 2);
    if (!std::isfinite(change)) break;
    z += change;
    if (std::abs(change) < 1e-9) break;
  }
  return z;
}

double interpolate(const Vector& from, const Vector& to, double value) {
  if (std::isnan(value)) return value;
  if (from.empty()) return 0;
  const Index upper = std::upper_bound(from.begin(), from.end(), value) - from.begin();
  if (upper == 0 || upper == length(from)) return upper == 0 ? to.front() : to.back();
  // In halves, a difference cannot overflow.
  const double share = (value / 2 - from[upper - 1] / 2) / (from[upper] / 2 - from[upper - 1] / 2);
  return share > 0 ? (1 - share) * to[upper - 1] + share * to[upper] : to[upper - 1];
}

}  // namespace

RankTransformer::RankTransformer(Options options) : options_(options) { options_.validate(); }

void RankTransformer::fit(const DataView& x) {
  const DataView rows = training_rows(x);
  const auto columns = std::make_shared<std::vector<Knots>>(rows.cols());
  parallel_for(rows.cols(), 200.0 * static_cast<double>(rows.rows() * rows.cols()), [&](Index col, int) {
    const Matrix values = copy_rows(rows.select_columns({col}), Missing::allow);
    std::vector<std::pair<double, double>> cells;
    for (Index r = 0; r < rows.rows(); ++r) {
      if (!std::isnan(values[r])) cells.emplace_back(values[r], rows.weight(r));
    }
    std::sort(cells.begin(), cells.end());
    double total = 0;
    for (const auto& cell : cells) total += cell.second;
    const double steps = static_cast<double>(options_.n_quantiles - 1) / total;
    Knots& knots = (*columns)[col];
    const auto keep = [&](double value, double share) {
      knots.values.push_back(value);
      knots.scores.push_back(share < 0.5 ? -upper_normal_quantile(share) : upper_normal_quantile(1 - share));
    };
    double last_middle = 0;
    bool was_large = false;
    double below = 0;
    for (Index first = 0, end = 0; first < length(cells); first = end) {
      double own = 0;
      for (; end < length(cells) && cells[end].first == cells[first].first; ++end) own += cells[end].second;
      const double middle = std::clamp((below + own / 2) / total, kEpsilon, 1 - kEpsilon);
      const double before = std::exchange(below, below + own);
      // Scores leap at a large tie, so its neighbours are kept too.
      const bool is_large = own * steps > 2;
      if (is_large && first > 0 && knots.values.back() != cells[first - 1].first)
        keep(cells[first - 1].first, last_middle);
      const bool follows_large = std::exchange(was_large, is_large);
      last_middle = middle;
      if (first > 0 && end < length(cells) && !follows_large &&
          std::floor(before * steps) == std::floor(below * steps))
        continue;
      keep(cells[first].first, middle);
    }
  });
  atomically(*this, [&](RankTransformer& draft) {
    draft.begin_fit(rows.cols());
    draft.columns_ = columns;
  });
}

double RankTransformer::score(Index column, double value) const {
  require_fitted();
  const Knots& knots = columns_->at(column);
  return interpolate(knots.values, knots.scores, value);
}

Matrix RankTransformer::interpolated(const DataView& x, Vector Knots::* from, Vector Knots::* to) const {
  Matrix cells = copy_rows(query_rows(x), Missing::allow);
  parallel_blocks(cells.rows(), kTileRows, 60.0 * static_cast<double>(n_features()),
                  [&](Index begin, Index count, int) {
                    for (Index col = 0; col < n_features(); ++col) {
                      const Knots& knots = (*columns_)[col];
                      for (Index r = begin; r < begin + count; ++r)
                        cells(r, col) = interpolate(knots.*from, knots.*to, cells(r, col));
                    }
                  });
  return cells;
}

Matrix RankTransformer::transform(const DataView& x) const {
  return interpolated(x, &Knots::values, &Knots::scores);
}
Matrix RankTransformer::inverse_transform(const DataView& scores) const {
  return interpolated(scores, &Knots::scores, &Knots::values);
}

class RankTransformer::Map : public RowMap {
 public:
  explicit Map(std::shared_ptr<const std::vector<Knots>> columns)
      : RowMap(length(*columns), length(*columns), 60 * static_cast<double>(columns->size())),
        columns_(std::move(columns)) {}

  void apply(const RowChunk& rows, double* out) const override {
    for (Index col = 0; col < inputs(); ++col) {
      const Knots& knots = (*columns_)[col];
      for (Index at = col; at < rows.count * rows.stride; at += rows.stride)
        out[at] = interpolate(knots.values, knots.scores, rows.cells[at]);
    }
  }
  std::optional<double> source_of(Index column, double output) const override {
    return interpolate((*columns_)[column].scores, (*columns_)[column].values, output);
  }

 private:
  std::shared_ptr<const std::vector<Knots>> columns_;
};

std::shared_ptr<const RowMap> RankTransformer::row_map() const {
  require_fitted();
  return std::make_shared<Map>(columns_);
}

State RankTransformer::fitted_state() const {
  std::vector<Index> sizes;
  Knots all;
  for (const Knots& knots : *columns_) {
    sizes.push_back(length(knots.values));
    all.values.insert(all.values.end(), knots.values.begin(), knots.values.end());
    all.scores.insert(all.scores.end(), knots.scores.begin(), knots.scores.end());
  }
  return State::map().set("sizes", sizes).set("values", all.values).set("scores", all.scores);
}

void RankTransformer::restore_fitted(const State& fitted) {
  const Vector values = fitted["values"].vector();
  const Vector scores = fitted["scores"].vector(length(values));
  require_finite("values", values);
  require_finite("scores", scores);
  const auto columns = std::make_shared<std::vector<Knots>>();
  Index first = 0;
  for (const Index size : fitted["sizes"].vector<Index>(n_features())) {
    if (size < 0 || size > length(values) - first)
      fitted["sizes"].reject("sizes that add up to that of the values");
    const Knots& knots =
        columns->emplace_back(Knots{{values.begin() + first, values.begin() + first + size},
                                    {scores.begin() + first, scores.begin() + first + size}});
    require(std::is_sorted(knots.values.begin(), knots.values.end()) &&
                std::is_sorted(knots.scores.begin(), knots.scores.end()),
            "a column's values and scores must ascend");
    first += size;
  }
  columns_ = columns;
}

}  // namespace patrec
