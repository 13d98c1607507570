#include "compose/automatic/encoder.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "model/constant.hpp"
#include "model/pack.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec::automatic {
namespace {

constexpr Index kMostCategories = 32;
// A rarer category, or gap, has too few rows to learn from.
constexpr Index kLeastRowsOfCategory = 3;
constexpr double kLeastShareOfGaps = 0.01;
// A wild value would otherwise overflow a member's squares.
constexpr double kMostDeviations = 1e6;
// The normal scores between six bins of equal probability.
constexpr double kBinEdges[] = {-0.9674, -0.4307, 0, 0.4307, 0.9674};

Vector common_categories(const DataView& x, Index col) {
  std::map<double, Index> counts;
  for (const double code : copy_rows(x.select_columns({col}), Missing::allow)) {
    if (!std::isnan(code)) ++counts[code];
  }
  std::vector<std::pair<Index, double>> by_count;
  for (const auto& [code, count] : counts) {
    if (count >= kLeastRowsOfCategory) by_count.emplace_back(-count, code);
  }
  std::sort(by_count.begin(), by_count.end());
  Vector codes;
  for (Index i = 0; i < std::min(length(by_count), kMostCategories); ++i) codes.push_back(by_count[i].second);
  std::sort(codes.begin(), codes.end());
  return codes;
}

Vector shares_of(const Vector& codes, const DataView& x, Index col, double observed_weight) {
  const Matrix cells = copy_rows(x.select_columns({col}), Missing::allow);
  Vector shares(codes.size());
  for (Index r = 0; r < x.rows(); ++r) {
    const auto found = std::find(codes.begin(), codes.end(), cells[r]);
    if (found != codes.end()) shares[found - codes.begin()] += x.weight(r) / observed_weight;
  }
  return shares;
}

}  // namespace

Encoder::Encoder(const DataView& x, const Schema& schema, const FitContext& context) : cols_(x.cols()) {
  for (Index col = 0; col < x.cols(); ++col) {
    Source source{
        col, 0, 0, {}, context.observed_weight[col] < (1 - kLeastShareOfGaps) * context.total_weight};
    if (context.observed_weight[col] == 0) continue;
    if (col < length(schema.categories) && !schema.categories[col].empty() && !context.is_constant(col)) {
      source.categories = common_categories(x, col);
      source.shares = shares_of(source.categories, x, col, context.observed_weight[col]);
    } else if (!is_constant_but_for_rounding(context, col)) {
      source.mean = context.mean[col];
      source.deviation = std::sqrt(context.variance[col]);
      require(std::isnormal(source.deviation), "the variance of ", x.column_label(col),
              " is beyond the range of float64; rescale the column");
    }
    if (source.deviation > 0 || !source.categories.empty() || source.flags_gaps)
      sources_.push_back(std::move(source));
  }
  auto ranks = std::make_unique<RankTransformer>();
  ranks->fit(x);
  ranks_ = std::move(ranks);
  find_widths();
}

void Encoder::find_widths() {
  for (const Source& source : sources_) {
    unflagged_width_ += source.deviation > 0 ? 1 : length(source.categories);
    flags_ += source.flags_gaps ? 1 : 0;
  }
}

Index Encoder::width(View view) const {
  if (view == View::raw || view == View::bins) return view == View::raw ? cols_ : length(sources_);
  return unflagged_width_ + (view == View::unflagged ? 0 : flags_);
}

void Encoder::encode(View view, const double* row, double* out) const {
  if (view == View::raw) {
    std::copy_n(row, cols_, out);
    return;
  }
  for (const Source& source : sources_) {
    const double value = row[source.column];
    const bool is_gap = std::isnan(value);
    const bool is_number = source.deviation > 0;
    double score = 0;
    if (is_number && !is_gap) {
      score = view == View::standard || view == View::unflagged
                  ? std::clamp((value - source.mean) / source.deviation, -kMostDeviations, kMostDeviations)
                  : ranks_->score(source.column, value);
    }
    const Vector& codes = source.categories;
    if (view == View::bins) {
      const Index n_codes = is_number ? Index{std::size(kBinEdges)} + 1 : length(codes) + 1;
      const Index code = is_number ? std::upper_bound(std::begin(kBinEdges), std::end(kBinEdges), score) -
                                         std::begin(kBinEdges)
                                   : std::find(codes.begin(), codes.end(), value) - codes.begin();
      *out++ = static_cast<double>(is_gap ? n_codes : code);
      continue;
    }
    if (is_number) *out++ = score;
    for (Index i = 0; i < length(codes); ++i) *out++ = is_gap ? source.shares[i] : value == codes[i] ? 1 : 0;
    if (source.flags_gaps && view != View::unflagged) *out++ = is_gap ? 1 : 0;
  }
}

Matrix Encoder::encode(View view, const DataView& x) const {
  Matrix cells(x.rows(), width(view));
  WorkerScratch<> scratch(cols_);
  parallel_blocks(x.rows(), kTileRows, 60.0 * static_cast<double>(cols_),
                  [&](Index begin, Index count, int worker) {
                    for (Index r = begin; r < begin + count; ++r) {
                      pack_rows(x.slice(r, 1), nullptr, scratch[worker], cols_, Missing::allow);
                      encode(view, scratch[worker], cells.row(r));
                    }
                  });
  return cells;
}

State Encoder::state() const {
  State sources = State::list();
  for (const Source& source : sources_) {
    State entry =
        State::map().set("column", source.column).set("mean", source.mean).set("deviation", source.deviation);
    sources.push(entry.set("categories", source.categories.empty() ? State() : State(source.categories))
                     .set("shares", source.shares.empty() ? State() : State(source.shares))
                     .set("flags_gaps", source.flags_gaps));
  }
  return State::map().set("sources", std::move(sources)).set("ranks", ranks_->state());
}

Encoder::Encoder(const State& state, Index cols)
    : cols_(cols), ranks_(model_cast<RankTransformer>(restore(state["ranks"]))) {
  require(ranks_->n_features() == cols, "the normal scores must be for the classifier's columns");
  for (const State& entry : state["sources"].items()) {
    Source source{entry["column"].integer(0, cols - 1),
                  entry["mean"].real(),
                  entry["deviation"].real(),
                  {},
                  entry["flags_gaps"].boolean()};
    entry.read("categories", source.categories);
    if (!source.categories.empty()) source.shares = entry["shares"].vector(length(source.categories));
    require_finite("shares", source.shares);
    require(source.deviation == 0 || (source.deviation > 0 && source.categories.empty()),
            "a column holds numbers or categories, not both");
    sources_.push_back(std::move(source));
  }
  find_widths();
}

}  // namespace patrec::automatic
