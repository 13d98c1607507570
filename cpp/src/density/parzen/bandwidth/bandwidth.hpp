#pragma once

#include "density/parzen/distinct_rows.hpp"
#include "patrec/parzen.hpp"

// Bandwidths chosen from the data. Each is a width for every column or a matrix, in the columns' own units,
// with 0 for a column that is constant in the whole table. On the sphere it is an angle.
namespace patrec {

/// The rows that a search leaves out in turn.
inline constexpr Index kMostQueries = 2000;

struct ChosenBandwidth {
  Bandwidth bandwidth;
  /// What degenerate data made necessary.
  std::vector<std::string> notes;
};

/// Applies the rule in `options` to one density's rows. `x` only names the columns.
ChosenBandwidth density_bandwidth(const KernelDensityOptions& options, const DistinctRows& data,
                                  const DataView& x, const FitContext& context);

/// The bandwidth, shared by all classes, that gives the best leave-one-out posteriors.
ChosenBandwidth classifier_bandwidth(const KernelDensityOptions& options, const DataView& x, const Labels& y,
                                     Span<const std::int32_t> groups, const FitContext& context,
                                     Index most_queries = kMostQueries);

}  // namespace patrec
