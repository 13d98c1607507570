#include "decision/support.hpp"

#include <algorithm>
#include <cmath>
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

Support::Findings Support::inspect(Span<double> row) const {
  Findings findings;
  for (const Index col : closed)
    findings.has_new_category |=
        is_unseen_category(row[col]) || row[col] >= static_cast<double>(category_counts[col]);
  for (Index col = 0; col < length(category_counts); ++col) {
    if (category_counts[col] > 0 && row[col] >= static_cast<double>(category_counts[col])) row[col] = kNaN;
  }
  for (const auto& [col, value] : constants)
    findings.has_moved |= std::abs(row[col] - value) > kSameValue * std::abs(value);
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

// The share of rows whose category no other holds is the chance of a new one (Good, 1953).
Matrix Support::close_columns(const held_out::Trials& trials, double share) {
  closed.clear();
  if (category_counts.empty() || trials.sample.dense.empty() || trials.rows.empty()) return {};
  const Matrix& all = trials.sample.dense;
  Matrix rows = copy_rows(DataView(all).select_rows(trials.rows), Missing::allow);
  std::vector<std::pair<Index, Index>> lone_rows_of_columns;
  for (Index col = 0; col < rows.cols(); ++col) {
    if (category_counts[col] == 0) continue;
    constexpr Index kSeveral = -1;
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
      ++lone;
    }
    lone_rows_of_columns.emplace_back(lone, col);
  }
  std::sort(lone_rows_of_columns.begin(), lone_rows_of_columns.end());
  Index total = 0;
  for (const auto& [lone, col] : lone_rows_of_columns) {
    total += lone;
    if (static_cast<double>(total) <= share * static_cast<double>(rows.rows())) closed.push_back(col);
  }
  std::sort(closed.begin(), closed.end());
  return total > 0 ? rows : Matrix();
}

void Support::read_closed(const State& entry) {
  closed = entry.vector<Index>();
  for (const Index col : closed) {
    if (col < 0 || col >= length(category_counts)) entry.reject("columns of categories");
  }
}

void Support::read_column_shares(const State& entry, Index cols) {
  column_shares = entry.vector();
  const auto is_share = [](double share) { return share > 0 && share <= 1; };
  if (!column_shares.empty() &&
      (length(column_shares) != cols || !std::all_of(column_shares.begin(), column_shares.end(), is_share)))
    entry.reject("a share for each column");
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
