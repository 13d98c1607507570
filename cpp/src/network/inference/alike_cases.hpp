#pragma once

#include <optional>
#include <vector>

#include "network/graph/graph.hpp"

namespace patrec::network {

/// Among Gaussians alone, cases that observe the same variables have the same variances, and means that are
/// linear in what they observe. If the batch starts with enough such cases, this writes the marginals of all
/// that are like them, and returns the other rows.
std::optional<std::vector<Index>> answer_alike_cases(const BayesianNetwork& network, const Graph& graph,
                                                     const DataView& cases, const std::vector<Index>& targets,
                                                     std::vector<Matrix>& marginals);

}  // namespace patrec::network
