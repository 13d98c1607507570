#pragma once

#include <algorithm>
#include <cmath>

#include "density/discrete/law.hpp"
#include "kernels/counts.hpp"
#include "model/pack.hpp"

namespace patrec {

enum class Fractions : std::uint8_t { refuse, round_down };

/// Turns rows of category codes into cells of a table. Gaps and unseen codes share a spare last cell.
class CellFinder {
 public:
  struct Findings {
    bool has_unseen = false;  ///< told only of dense rows
    std::optional<Index> fraction_column;
  };

  static Index scratch_size(Index cols) { return 2 * cols + RowReader::scratch_size(cols); }

  CellFinder(const std::vector<Index>& n_categories, Fractions fractions)
      : cols_(length(n_categories)), fractions_(fractions) {
    const std::vector<Index> first = first_cells(n_categories);
    for (Index i = 0; i < cols_ + 3; ++i) {
      first_cell_.push_back(static_cast<double>(first[i % cols_]));
      size_.push_back(static_cast<double>(n_categories[i % cols_]));
    }
    spare_cell_ = static_cast<double>(first.back());
  }

  /// Calls `visit(row, cells)` for each dense row.
  template <class Visit>
  Findings visit_dense(const DataView& rows, double* scratch, const Visit& visit) const {
    const kernels::CodeLayout layout{first_cell_.data(), size_.data(), cols_, spare_cell_};
    const Index batch = rows_per_pack(cols_);
    Findings findings;
    for (Index begin = 0; begin < rows.rows(); begin += batch) {
      const DataView pack = rows.slice(begin, std::min(batch, rows.rows() - begin));
      const Index n_codes = pack.rows() * cols_;
      pack_rows(pack, nullptr, scratch, cols_, Missing::allow);
      std::fill_n(scratch + n_codes, 3, kNaN);
      const kernels::CodeFindings found = kernels::counts().locate(scratch, n_codes, layout);
      for (Index i = 0; found.has_malformed && i < n_codes; ++i) {
        scratch[i] = checked_cell(pack, i / cols_, i % cols_, pack.at(i / cols_, i % cols_), findings);
      }
      findings.has_unseen = findings.has_unseen || found.has_unseen;
      for (Index r = 0; r < pack.rows(); ++r) visit(begin + r, scratch + r * cols_);
    }
    return findings;
  }

  /// Calls `visit(row, cells, displaced, count)` for each sparse row: the cells of its stored codes,
  /// and those of code 0 in the same columns.
  template <class Visit>
  Findings visit_sparse(const DataView& rows, double* scratch, const Visit& visit) const {
    double* cells = scratch;
    double* displaced = scratch + cols_;
    Findings findings;
    RowReader reader(rows, Missing::allow, Repeats::add_up, scratch + 2 * cols_);
    for (Index r = 0; r < rows.rows(); ++r) {
      const Entries entries = reader.next();
      for (Index i = 0; i < entries.size; ++i) {
        cells[i] = checked_cell(rows, r, entries.columns[i], entries.values[i], findings);
        displaced[i] = cell_of(entries.columns[i], 0);
      }
      visit(r, cells, displaced, entries.size);
    }
    return findings;
  }

 private:
  double checked_cell(const DataView& rows, Index row, Index col, double value, Findings& findings) const {
    const double code = std::floor(value);
    if (value < 0 || (code < value && fractions_ == Fractions::refuse)) {
      reject_cell(rows, row, col, value, "category codes (whole numbers from 0)");
    }
    if (code < value && !findings.fraction_column) findings.fraction_column = rows.source_column(col);
    return cell_of(col, code);
  }

  double cell_of(Index col, double code) const {
    return code < size_[col] ? first_cell_[col] + code : spare_cell_;
  }

  Index cols_;
  Fractions fractions_;
  Vector first_cell_;
  Vector size_;
  double spare_cell_ = 0;
};

}  // namespace patrec
