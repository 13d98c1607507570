#include "decision/held_out/folds.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_map>

#include "decision/held_out/near_copies.hpp"
#include "model/sparse_rows.hpp"
#include "runtime/constants.hpp"
#include "runtime/order.hpp"
#include "runtime/parallel.hpp"

namespace patrec::held_out {
namespace {

// Copies link groups only while that leaves enough to hold out: an idle row may be in every group.
constexpr Index kFewestLinkedGroups = 10;
constexpr double kIsolationOfCopies = 40;
constexpr double kMostPartners = 16;
constexpr Index kFewestNearCopies = 8;

/// The cells of dense or sparse rows, with gaps as the least value.
class Cells {
 public:
  explicit Cells(const DataView& x)
      : x_(x), sparse_(x.is_sparse() ? SparseRows::of(x, Missing::allow) : SparseRows{}) {}

  using Cell = std::pair<Index, double>;

  Index count(Index row) const {
    return x_.is_sparse() ? sparse_.offsets[row + 1] - sparse_.offsets[row] : x_.cols();
  }
  Cell at(Index row, Index i) const {
    const Index place = x_.is_sparse() ? sparse_.offsets[row] + i : 0;
    const double value = x_.is_sparse() ? sparse_.values[place] : x_.at(row, i);
    return {x_.is_sparse() ? sparse_.indices[place] : i, std::isnan(value) ? -kInfinity : value};
  }

  /// In the order of the dense rows.
  bool precedes(Index a, Index b) const {
    const Cell end{x_.cols(), 0};
    for (Index i = 0, j = 0; i < count(a) || j < count(b);) {
      const Cell first = i < count(a) ? at(a, i) : end;
      const Cell second = j < count(b) ? at(b, j) : end;
      const Index col = std::min(first.first, second.first);
      const double own = first.first == col ? first.second : 0;
      const double other = second.first == col ? second.second : 0;
      if (own != other) return own < other;
      i += first.first == col ? 1 : 0;
      j += second.first == col ? 1 : 0;
    }
    return false;
  }

 private:
  const DataView& x_;
  SparseRows sparse_;
};

/// Whether a table of `table_rows` with independent columns would hold each of these rows.
std::vector<bool> are_common(const Cells& cells, Index rows, const std::vector<Index>& wanted,
                             double table_rows) {
  std::map<Cells::Cell, Index> counts;
  std::unordered_map<Index, Index> filled;
  for (const Index row : wanted) {
    check_interrupt();
    for (Index i = 0; i < cells.count(row); ++i) counts[cells.at(row, i)] = 0;
  }
  for (Index row = 0; row < rows && !wanted.empty(); ++row) {
    if (row % kTileRows == 0) check_interrupt();
    for (Index i = 0; i < cells.count(row); ++i) {
      ++filled[cells.at(row, i).first];
      if (const auto found = counts.find(cells.at(row, i)); found != counts.end()) ++found->second;
    }
  }
  // A sparse row is the row of zeros with some cells changed. A column without zeros is changed in every row.
  const auto log_share = [&](Index count) {
    return count > 0 ? std::log(static_cast<double>(count) / static_cast<double>(rows)) : 0;
  };
  double of_zeros = std::log(table_rows);
  for (const auto& [col, count] : filled) of_zeros += log_share(rows - count);
  std::vector<bool> answers;
  for (const Index row : wanted) {
    double log_expected = of_zeros;
    for (Index i = 0; i < cells.count(row); ++i)
      log_expected += log_share(counts[cells.at(row, i)]) - log_share(rows - filled[cells.at(row, i).first]);
    answers.push_back(log_expected >= -1e-9);
  }
  return answers;
}

/// A sample of one row in `thinning` meets that much fewer of the copies, and must be surer of each.
void join_near_copies(const DataView& x, Codes classes, double thinning, Units& units) {
  const auto class_of = [&](Index row) { return classes.empty() ? 0 : classes[row]; };
  std::vector<Index> distinct;
  std::map<std::int32_t, Index> sizes;
  for (Index row = 0; row < x.rows(); ++row) {
    if (units.first_copy[row] != row || units.recurs[row]) continue;
    distinct.push_back(row);
    ++sizes[class_of(row)];
  }
  std::map<Index, Index> leaders;
  std::map<std::int32_t, std::map<Index, Index>> rows_by_size;
  double partners = 0;
  for (const std::vector<Index>& set : near_copies(x, distinct, kIsolationOfCopies * std::sqrt(thinning))) {
    // A whole class may be that tight.
    if (length(set) >= sizes[class_of(set[0])]) continue;
    for (const Index row : set) leaders[row] = set[0];
    rows_by_size[class_of(set[0])][length(set)] += length(set);
    partners += static_cast<double>(set.size() * (set.size() - 1)) * thinning / static_cast<double>(x.rows());
  }
  Index of_usual_size = 0;
  for (const auto& [code, own] : rows_by_size) {
    Index most = 0;
    for (const auto& [size, rows] : own) most = std::max(most, rows);
    of_usual_size += most;
  }
  // Copying makes sets of one size in a class, and items that recur by themselves make sets of many. In a
  // sample both do, and only large sets are taken to recur.
  const bool were_copied =
      10 * of_usual_size >= 9 * length(leaders) || (thinning > 1 && partners <= kMostPartners);
  const double share = static_cast<double>(leaders.size()) / static_cast<double>(x.rows());
  units.copies_differ = were_copied && length(leaders) >= kFewestNearCopies && share * thinning >= kFewRows;
  if (units.copies_differ) units.share_of_copies = std::max(units.share_of_copies, share);
  for (Index row = 0; units.copies_differ && row < x.rows(); ++row) {
    const auto found = leaders.find(units.first_copy[row]);
    if (found == leaders.end()) continue;
    units.first_copy[row] = found->second;
    units.is_repeated[row] = true;
  }
}

/// A key for each row, shared by the rows of a group and of the groups that copies link it to.
std::vector<Index> linked_groups(Codes groups, const std::vector<Index>& first_copy) {
  std::vector<Index> parent(*std::max_element(groups.begin(), groups.end()) + 1);
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](Index group) {
    while (parent[group] != group) group = parent[group] = parent[parent[group]];
    return group;
  };
  Index left = length(parent);
  for (Index row = 0; row < groups.size(); ++row) {
    const Index own = root(groups[row]);
    const Index other = root(groups[first_copy[row]]);
    if (own != other) --left;
    parent[own] = other;
  }
  std::vector<Index> keys(groups.begin(), groups.end());
  if (left >= std::min(kFewestLinkedGroups, length(parent) / 2 + 1))
    std::transform(keys.begin(), keys.end(), keys.begin(), root);
  return keys;
}

/// The size of the median unit's class. With more folds than that, a unit's own class would be the only one
/// to lose rows, which in many columns decides against it.
Index usual_size(std::vector<Index> sizes) {
  std::sort(sizes.begin(), sizes.end());
  Index left = std::accumulate(sizes.begin(), sizes.end(), Index{0}) / 2;
  for (const Index size : sizes) {
    left -= size;
    if (left < 0) return size;
  }
  return 0;
}

}  // namespace

Units::Units(const DataView& x, Codes classes, Codes groups, double table_rows)
    : of_row(x.rows()), first_copy(x.rows()), is_repeated(x.rows()), recurs(x.rows()) {
  if (x.rows() == 0) return;
  const Cells cells(x);
  std::iota(first_copy.begin(), first_copy.end(), 0);
  Index comparisons = 0;
  const std::vector<Index> order = stable_order(x.rows(), [&](Index a, Index b) {
    if (++comparisons % 65536 == 0) check_interrupt();
    return cells.precedes(a, b);
  });
  std::vector<Index> repeated;
  for (Index i = 1; i < x.rows(); ++i) {
    const Index earlier = order[i - 1];
    if (cells.precedes(earlier, order[i])) continue;
    if (!is_repeated[earlier]) repeated.push_back(earlier);
    is_repeated[earlier] = is_repeated[order[i]] = true;
    first_copy[order[i]] = first_copy[earlier];
  }
  const std::vector<bool> answers = are_common(cells, x.rows(), repeated, table_rows);
  std::vector<bool> is_common(x.rows());
  for (Index i = 0; i < length(repeated); ++i) is_common[repeated[i]] = answers[i];
  for (Index row = 0; row < x.rows(); ++row) {
    if (!is_repeated[row]) continue;
    recurs[row] = is_common[first_copy[row]];
    (recurs[row] ? share_by_chance : share_of_copies) += 1 / static_cast<double>(x.rows());
    if (recurs[row]) first_copy[row] = row;
  }
  join_near_copies(x, classes, std::max(table_rows / static_cast<double>(x.rows()), 1.0), *this);

  const std::vector<Index> keys = groups.empty() ? first_copy : linked_groups(groups, first_copy);
  std::vector<Index> unit_of_key(*std::max_element(keys.begin(), keys.end()) + 1, -1);
  for (const Index row : order) {
    Index& unit = unit_of_key[keys[row]];
    if (unit < 0) unit = count++;
    of_row[row] = unit;
  }
}

std::vector<Fold> deal_folds(const Units& units, Codes classes, Index n_folds) {
  const Index rows = length(units.of_row);
  const auto class_of = [&](Index row) { return classes.empty() ? Index{0} : classes[row]; };
  // Units of several classes are dealt as one more class.
  const Index mixed = classes.empty() ? 1 : *std::max_element(classes.begin(), classes.end()) + 1;
  constexpr Index kNone = -1;
  constexpr Index kSeveral = -2;
  std::vector<Index> stratum(units.count, kNone);
  std::vector<Index> only_unit(mixed, kNone);
  for (Index row = 0; row < rows; ++row) {
    Index& own = stratum[units.of_row[row]];
    own = own == kNone || own == class_of(row) ? class_of(row) : mixed;
    Index& only = only_unit[class_of(row)];
    only = only == kNone || only == units.of_row[row] ? units.of_row[row] : kSeveral;
  }
  for (const Index unit : only_unit) {
    if (unit >= 0) stratum[unit] = kNone;
  }
  std::vector<Index> sizes(mixed + 1);
  for (const Index own : stratum) {
    if (own != kNone) ++sizes[own];
  }
  n_folds = std::min(n_folds, std::max<Index>(usual_size(sizes), 2));
  std::vector<Index> next(mixed + 1, kNone);
  std::vector<Index> fold_of_unit(units.count, kNone);
  Index dealt = 0;
  for (Index unit = 0; unit < units.count; ++unit) {
    if (stratum[unit] == kNone) continue;
    Index& place = next[stratum[unit]];
    if (place == kNone) place = std::exchange(dealt, dealt + sizes[stratum[unit]]);
    fold_of_unit[unit] = place++ % n_folds;
  }
  std::vector<Fold> folds(std::min(n_folds, dealt));
  for (Index f = 0; f < length(folds); ++f) {
    folds[f].units = std::count(fold_of_unit.begin(), fold_of_unit.end(), f);
    for (Index row = 0; row < rows; ++row)
      (fold_of_unit[units.of_row[row]] == f ? folds[f].held_out : folds[f].training).push_back(row);
  }
  return folds;
}

}  // namespace patrec::held_out
