#pragma once

#include "network/inference/inference.hpp"

namespace patrec::network {

/// Samples that share a stream of random numbers.
inline constexpr Index kBlockSamples = 256;
/// The rough arithmetic of drawing one variable.
inline constexpr double kDrawCost = 20;

/// Draws the ancestors of the evidence from their posterior, into a case that holds the evidence.
void draw_posterior(const Answers& answers, Random& random, Code* states, double* values);

/// Draws from their own laws those of `variables`, parents first, that the case does not have yet. Density
/// leaves are left out.
void draw_forward(const Graph& graph, Scope variables, Random& random, Code* states, double* values);

}  // namespace patrec::network
