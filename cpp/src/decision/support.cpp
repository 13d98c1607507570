#include "decision/support.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <unordered_map>

#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

// Relative, and wide enough for a constant that has been through single precision.
constexpr double kSameValue = 1e-6;
// Deviations of a log density below this are rounding.
constexpr double kLeastDeviation = 1e-9;
constexpr Index kSeveral = -1;
constexpr double kShareWithSurprises = 0.005;
constexpr std::size_t kMostPatterns = 512;

// A normal's log density falls short of its highest by a gamma variate whose shape is its variance, and
// whose cube root is nearly normal (Wilson and Hilferty, 1931). Other densities are taken to be alike.
struct Shortfall {
  explicit Shortfall(const GapScale::Spread& given)
      : mean(given.mean),
        shape(std::max(given.deviation * given.deviation, 0.5)),
        unit(std::max(given.deviation, kLeastDeviation) * std::sqrt(shape)) {}

  double normal_score(double log_density) const {
    return (std::cbrt(1 + (mean - log_density) / unit) - 1 + 1 / (9 * shape)) * 3 * std::sqrt(shape);
  }
  double log_density(double normal_score) const {
    return mean - unit * (std::pow(normal_score / (3 * std::sqrt(shape)) + 1 - 1 / (9 * shape), 3) - 1);
  }

  double mean;
  double shape;
  double unit;
};

}  // namespace

Support::Findings Support::inspect(Span<double> row, bool may_have_gaps) const {
  Findings findings;
  const auto is_new = [&](Index col) {
    return is_unseen_category(row[col]) || row[col] >= static_cast<double>(category_counts[col]);
  };
  const Index new_categories = std::count_if(closed.begin(), closed.end(), is_new);
  for (Index col = 0; col < length(category_counts); ++col) {
    if (category_counts[col] > 0 && row[col] >= static_cast<double>(category_counts[col])) row[col] = kNaN;
  }
  const Index moves = std::count_if(constants.begin(), constants.end(), [&](const ConstantColumn& constant) {
    return std::abs(row[constant.column] - constant.value) > kSameValue * std::abs(constant.value);
  });
  findings.has_moved = moves > usual_surprises;
  findings.has_new_category = new_categories > usual_surprises;
  if (!may_have_gaps && category_counts.empty()) return findings;
  const double equal = 1 / static_cast<double>(row.size());
  for (Index col = 0; col < row.size(); ++col) {
    if (std::isnan(row[col])) findings.gap_share += column_shares.empty() ? equal : column_shares[col];
  }
  return findings;
}

Index Support::observed_columns(Span<const double> row) const {
  Index count = std::count_if(row.begin(), row.end(), [](double value) { return !std::isnan(value); });
  for (const ConstantColumn& constant : constants) count -= std::isnan(row[constant.column]) ? 0 : 1;
  return count;
}

namespace {

/// Counts for each tried row the columns in which it alone departs from one value. A model without that row
/// would have taken them for constants.
void count_lone_moves(const held_out::Trials& trials, const std::vector<Index>& category_counts,
                      std::vector<Index>& surprises) {
  const Matrix& all = trials.sample.dense;
  for (Index col = 0; col < all.cols(); ++col) {
    if (!category_counts.empty() && category_counts[col] > 0) continue;
    // Of the first two values, each one's only unit, if it has but one.
    double values[2] = {kNaN, kNaN};
    Index units[2] = {};
    Index r = 0;
    for (; r < all.rows() && (units[0] != kSeveral || units[1] != kSeveral); ++r) {
      if (std::isnan(all(r, col))) continue;
      const int side = std::isnan(values[0]) || values[0] == all(r, col) ? 0 : 1;
      if (std::isnan(values[side])) units[side] = trials.units.of_row[r];
      if (std::isnan(values[side])) values[side] = all(r, col);
      if (values[side] != all(r, col)) break;
      if (units[side] != trials.units.of_row[r]) units[side] = kSeveral;
    }
    if (r == all.rows() && !std::isnan(values[1]) && (units[0] == kSeveral) != (units[1] == kSeveral))
      ++surprises[std::max(units[0], units[1])];
  }
}

}  // namespace

// The share of rows whose category no other holds is the chance of a new one (Good, 1953).
Matrix Support::close_columns(const held_out::Trials& trials, double share) {
  closed.clear();
  if (trials.sample.dense.empty() || trials.rows.empty()) return {};
  std::vector<Index> surprises(trials.units.count);
  if (!constants.empty()) count_lone_moves(trials, category_counts, surprises);
  const Matrix& all = trials.sample.dense;
  Matrix rows =
      category_counts.empty() ? Matrix() : copy_rows(DataView(all).select_rows(trials.rows), Missing::allow);
  std::vector<Index> lone_unit(all.cols());
  std::vector<std::pair<Index, Index>> lone_rows_of_columns;
  for (Index col = 0; col < length(category_counts); ++col) {
    if (category_counts[col] == 0) continue;
    std::unordered_map<double, Index> holder;
    for (Index r = 0; r < all.rows(); ++r) {
      if (std::isnan(all(r, col))) continue;
      Index& unit = holder.try_emplace(all(r, col), trials.units.of_row[r]).first->second;
      if (unit != trials.units.of_row[r]) unit = kSeveral;
    }
    Index lone = 0;
    for (Index r = 0; r < rows.rows(); ++r) {
      if (std::isnan(rows(r, col)) || holder[rows(r, col)] == kSeveral) continue;
      rows(r, col) = unseen_category();
      lone_unit[col] = trials.units.of_row[trials.rows[r]];
      ++lone;
    }
    lone_rows_of_columns.emplace_back(lone, col);
  }
  std::sort(lone_rows_of_columns.begin(), lone_rows_of_columns.end());
  Index total = 0;
  for (const auto& [lone, col] : lone_rows_of_columns) {
    total += lone;
    if (static_cast<double>(total) <= share * static_cast<double>(rows.rows())) {
      closed.push_back(col);
    } else if (lone == 1) {
      ++surprises[lone_unit[col]];  // Without that row, the column would be closed.
    }
  }
  std::sort(surprises.begin(), surprises.end(), std::greater<>());
  const auto unusual =
      static_cast<Index>(std::min(share, kShareWithSurprises) * static_cast<double>(surprises.size())) + 1;
  usual_surprises = unusual < length(surprises) ? surprises[unusual] : 0;
  std::sort(closed.begin(), closed.end());
  return total > 0 ? rows : Matrix();
}

void Support::write_to(State& state) const {
  state.set("closed_columns", closed)
      .set("usual_surprises", usual_surprises)
      .set("column_shares", column_shares);
}

void Support::read_from(const State& state, Index cols) {
  usual_surprises = state["usual_surprises"].integer(0, cols);
  closed = state["closed_columns"].vector<Index>();
  for (const Index col : closed) {
    if (col < 0 || col >= length(category_counts)) state["closed_columns"].reject("columns of categories");
  }
  column_shares = state["column_shares"].vector();
  const auto is_share = [](double share) { return share > 0 && share <= 1; };
  if (!column_shares.empty() &&
      (length(column_shares) != cols || !std::all_of(column_shares.begin(), column_shares.end(), is_share)))
    state["column_shares"].reject("a share for each column");
}

GapScale::GapScale(Matrix typical_rows, const Support& support, Scorer score)
    : rows_(std::move(typical_rows)) {
  if (is_known()) complete_ = spread_under(Vector(rows_.cols()), support, score);
}

GapScale::Spread GapScale::spread_under(Span<const double> gapped_row, const Support& support,
                                        Scorer score) const {
  Matrix rows = rows_;
  for (Index r = 0; r < rows.rows(); ++r) {
    for (Index col = 0; col < rows.cols(); ++col) {
      if (std::isnan(gapped_row[col])) rows(r, col) = kNaN;
    }
  }
  Vector scores = score(rows);
  if (rows.rows() == 1) {
    const double half = static_cast<double>(support.observed_columns(gapped_row)) / 2;
    return {scores[0] - half, std::sqrt(half)};
  }
  scores.erase(std::remove_if(scores.begin(), scores.end(), [](double s) { return !std::isfinite(s); }),
               scores.end());
  const auto count = static_cast<double>(std::max<Index>(length(scores), 1));
  Spread spread{std::accumulate(scores.begin(), scores.end(), 0.0) / count, 0};
  for (const double value : scores) spread.deviation += (value - spread.mean) * (value - spread.mean) / count;
  spread.deviation = std::sqrt(spread.deviation);
  return spread;
}

double GapScale::as_if_complete(double log_density, Span<const double> gapped_row, const Support& support,
                                Scorer score) const {
  if (!std::isfinite(log_density)) return log_density;
  std::vector<bool> gaps(gapped_row.size());
  for (Index col = 0; col < gapped_row.size(); ++col) gaps[col] = std::isnan(gapped_row[col]);
  std::optional<Spread> gapped;
  if (const std::unique_lock lock(memory_->mutex, std::try_to_lock); lock) {
    if (const auto found = memory_->spreads.find(gaps); found != memory_->spreads.end())
      gapped = found->second;
  }
  if (!gapped) {
    gapped = spread_under(gapped_row, support, score);
    check_interrupt();
    const std::unique_lock lock(memory_->mutex, std::try_to_lock);
    if (lock && memory_->spreads.size() < kMostPatterns) memory_->spreads.emplace(std::move(gaps), *gapped);
  }
  return Shortfall(complete_).log_density(Shortfall(*gapped).normal_score(log_density));
}

}  // namespace patrec
