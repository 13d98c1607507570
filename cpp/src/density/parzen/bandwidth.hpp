#pragma once

#include "density/parzen/distinct_rows.hpp"
#include "patrec/parzen.hpp"

// Bandwidths chosen from the data. Each is a width for every column, in that column's own units, and
// 0 for a column that is constant in the whole table.
namespace patrec {

struct ChosenWidths {
  Vector widths;
  /// What degenerate data made necessary.
  std::vector<std::string> notes;
};

/// Applies the rule in `options` to one density's rows. `x` only names the columns.
ChosenWidths density_widths(const KernelDensityOptions& options, const DistinctRows& data, const DataView& x,
                            const FitContext& context);

/// The widths, shared by all classes, that give the best leave-one-out posteriors.
ChosenWidths classifier_widths(const KernelDensityOptions& options, const DataView& x, const Labels& y,
                               Span<const std::int32_t> groups, const FitContext& context);

}  // namespace patrec
