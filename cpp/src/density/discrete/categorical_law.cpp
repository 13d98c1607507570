#include <atomic>
#include <cmath>
#include <functional>
#include <numeric>

#include "density/discrete/cell_finder.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

constexpr Index kCodeBlockRows = 4 * kTileRows;
constexpr Index kProbedRows = 4096;

/// One more than the highest code of each column.
std::vector<Index> measure_sizes(const DataView& x) {
  const Index cols = x.cols();
  WorkerScratch<> scratch(RowReader::scratch_size(cols));
  // A column of zeros has no entries, so a column without categories is told by its count of gaps.
  struct Extent {
    double highest = 0;
    Index gaps = 0;
  };
  const std::vector<Extent> extents = parallel_reduce(
      x.rows(), kCodeBlockRows, 4.0 * std::min<Index>(cols, 256), cols * Index{sizeof(Extent)},
      [&] { return std::vector<Extent>(cols); },
      [&](std::vector<Extent>& into, Index begin, Index count, int worker) {
        const DataView rows = x.slice(begin, count);
        RowReader reader(rows, Missing::allow, Repeats::add_up, scratch[worker]);
        for (Index r = 0; r < count; ++r) {
          const Entries entries = reader.next();
          for (Index i = 0; i < entries.size; ++i) {
            Extent& extent = into[entries.columns[i]];
            extent.highest = std::max(extent.highest, entries.values[i]);
            extent.gaps += std::isnan(entries.values[i]) ? 1 : 0;
          }
        }
      },
      [&](std::vector<Extent>& into, const std::vector<Extent>& from) {
        for (Index col = 0; col < cols; ++col) {
          into[col] = {std::max(into[col].highest, from[col].highest), into[col].gaps + from[col].gaps};
        }
      });
  std::vector<Index> sizes(cols);
  for (Index col = 0; col < cols; ++col) {
    if (extents[col].highest >= kMaxCategories) {
      fail(x.column_label(col), " holds the code ", extents[col].highest, ", but a column may have at most ",
           kMaxCategories, " categories; number them 0, 1, 2, ... or drop the column");
    }
    sizes[col] = extents[col].gaps == x.rows() ? 0 : static_cast<Index>(extents[col].highest) + 1;
  }
  return sizes;
}

/// Drops the spare cell. Sparse rows were counted as departures from a row of zeros, which is added.
Tally settle(const Tally& padded, const std::vector<Index>& sizes, bool is_sparse) {
  Tally tally = Tally::of_categories(padded.n_classes(), sizes);
  tally.weights = padded.weights;
  tally.fraction_column = padded.fraction_column;
  for (Index c = 0; c < tally.n_classes(); ++c) {
    double* counts = tally.counts.row(c);
    std::copy_n(padded.counts.row(c), tally.counts.cols(), counts);
    for (Index col = 0; is_sparse && col < length(sizes); counts += sizes[col++]) {
      if (sizes[col] > 0) counts[0] = std::max(counts[0] + tally.weights[c], 0.0);
    }
  }
  return tally;
}

/// Gives nothing if a dense column holds a code past its size.
std::optional<Tally> count_codes(const DataView& x, Membership membership, const std::vector<Index>& sizes) {
  const Index cols = x.cols();
  const Index n_cells = first_cells(sizes).back() + 1;
  WorkerScratch<> scratch(CellFinder::scratch_size(cols));
  const CellFinder finder(sizes, Fractions::round_down);
  std::atomic<bool> do_sizes_hold{true};
  const auto add_block = [&](Tally& into, Index begin, Index count, int worker) {
    if (!do_sizes_hold) return;
    const DataView rows = x.slice(begin, count);
    const auto add = [&](Index row, const double* cells, Index n_entries, double weight) {
      double* counts = into.counts.row(membership.class_of(begin + row));
      for (Index i = 0; i < n_entries; ++i) counts[static_cast<Index>(cells[i])] += weight;
    };
    const auto add_dense = [&](Index r, const double* cells) { add(r, cells, cols, rows.weight(r)); };
    const auto add_sparse = [&](Index r, const double* cells, const double* displaced, Index n_entries) {
      add(r, cells, n_entries, rows.weight(r));
      add(r, displaced, n_entries, -rows.weight(r));
    };
    for (Index r = 0; r < count; ++r) into.weights[membership.class_of(begin + r)] += rows.weight(r);
    const CellFinder::Findings found = x.is_sparse() ? finder.visit_sparse(rows, scratch[worker], add_sparse)
                                                     : finder.visit_dense(rows, scratch[worker], add_dense);
    if (found.has_unseen) do_sizes_hold = false;
    if (!into.fraction_column) into.fraction_column = found.fraction_column;
  };
  const Tally padded = parallel_reduce(
      x.rows(), kCodeBlockRows, 8.0 * std::min<Index>(cols, 256), membership.n_classes * n_cells * 8,
      [&] { return Tally::of_columns(membership.n_classes, n_cells); }, add_block,
      [](Tally& into, const Tally& from) { into.merge(from); });
  if (!do_sizes_hold) return std::nullopt;
  return settle(padded, sizes, x.is_sparse());
}

class CategoricalLaw final : public CountLaw {
 public:
  CategoricalLaw(Vector alpha, std::vector<Index> min_categories)
      : alpha_(std::move(alpha)), min_categories_(std::move(min_categories)) {}

  Tally count(const DataView& x, Membership membership) const override {
    // The first rows usually show every category, which saves a pass over the data.
    if (!x.is_sparse() && x.rows() > kProbedRows) {
      const std::vector<Index> sizes = measure_sizes(x.slice(0, kProbedRows));
      if (std::optional<Tally> tally = count_codes(x, membership, sizes)) return std::move(*tally);
    }
    return count_codes(x, membership, measure_sizes(x)).value();
  }

  void adopt(Tally& tally) override {
    require(!tally.n_categories.empty(), "categorical counts must have n_categories");
    require_by_column("alpha", length(alpha_), tally.cols());
    tally.widen(least_categories(tally));
    finder_.emplace(tally.n_categories, tally.fraction_column ? Fractions::round_down : Fractions::refuse);
  }

  void require_complete(const Tally& stored) const override {
    const std::vector<Index> least = least_categories(stored);
    require(std::equal(stored.n_categories.begin(), stored.n_categories.end(), least.begin(),
                       std::greater_equal<>()),
            "n_categories must cover min_categories and the codes of the training rows");
  }

  Matrix log_parameters(const Tally& tally) const override {
    Matrix logs = tally.counts;
    double* column = logs.data();
    for (Index c = 0; c < tally.n_classes(); ++c) {
      for (Index col = 0; col < tally.cols(); column += tally.n_categories[col++]) {
        for (Index code = 0; code < tally.n_categories[col]; ++code) column[code] += for_column(alpha_, col);
        const Index size = tally.n_categories[col];
        take_log_shares(column, size, std::accumulate(column, column + size, 0.0), size);
      }
    }
    return logs;
  }

  ScoreTable tabulate(const Tally& tally) const override {
    const Matrix logs = log_parameters(tally);
    const std::vector<Index> first = first_cells(tally.n_categories);
    ScoreTable table(logs.cols() + 1, tally.n_classes(), has_zero_probability(logs));
    for (Index col = 0; col < tally.cols(); ++col) {
      for (Index cell = first[col]; cell < first[col + 1]; ++cell) {
        for (Index c = 0; c < tally.n_classes(); ++c) {
          table.add_term(cell, c, 1, logs(c, cell));
          if (cell == first[col]) table.add_term(table.baseline(), c, 1, logs(c, cell));
        }
      }
    }
    return table;
  }

  Index scratch_size(Index cols) const override { return CellFinder::scratch_size(cols); }

  void score(const ScoreTable& table, const DataView& rows, const ScoreBlock& out, double* sums,
             double* scratch) const override {
    if (rows.is_sparse()) {
      finder_->visit_sparse(rows, scratch,
                            [&](Index r, const double* cells, const double* displaced, Index n_entries) {
                              table.start_at_zero(sums);
                              table.add(displaced, n_entries, sums);
                              table.subtract_from_baseline(sums);
                              table.add(cells, n_entries, sums);
                              table.write(sums, 0, out, r);
                            });
    } else {
      finder_->visit_dense(rows, scratch, [&](Index r, const double* cells) {
        table.start_at_zero(sums);
        table.add(cells, rows.cols(), sums);
        table.write(sums, 0, out, r);
      });
    }
  }

  void draw(const Tally& tally, const Matrix& parameters, Random& random, double* row) const override {
    const double* shares = parameters.data();
    for (Index col = 0; col < tally.cols(); shares += tally.n_categories[col++]) {
      row[col] = kNaN;
      double rest = random.uniform();
      for (Index code = 0; code < tally.n_categories[col] && rest >= 0; ++code) {
        if (shares[code] > 0) row[col] = static_cast<double>(code);
        rest -= shares[code];
      }
    }
  }

 private:
  std::vector<Index> least_categories(const Tally& tally) const {
    std::vector<Index> least(tally.cols());
    if (min_categories_.empty()) return least;
    require_by_column("min_categories", length(min_categories_), tally.cols());
    for (Index col = 0; col < tally.cols(); ++col) least[col] = for_column(min_categories_, col);
    return least;
  }

  Vector alpha_;
  std::vector<Index> min_categories_;
  std::optional<CellFinder> finder_;
};

}  // namespace

LawPointer categorical_law(Vector alpha, std::vector<Index> min_categories) {
  return std::make_unique<CategoricalLaw>(std::move(alpha), std::move(min_categories));
}

}  // namespace patrec
