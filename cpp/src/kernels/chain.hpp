#pragma once

#include "kernels/dispatch.hpp"

// Recursions along a Markov chain, over `count` steps that lie in one tile: state k and step r are at
// `cells[k * kTileRows + r]`. Vectors over the states hold `width` numbers, and carry a sequence from one
// tile to the next.
namespace patrec::kernels {

struct Chain {
  const double* moves;       ///< from state i to j at `i * width + j`, padded with zeros
  const double* moves_back;  ///< transposed
  Index states;
  Index width;  ///< `states` up to a multiple of kPadding
};

struct ChainKernels {
  /// Turns likelihoods into each state's probability given the steps so far, and writes the likelihood of
  /// each step given the earlier ones to `scales`.
  void (*forward)(const Chain& chain, double* cells, Index count, double* predicted, double* scales);
  /// From the last step to the first, turns those into probabilities given all steps. `later` has them for
  /// the step that follows. Adds to `pairs` the expected moves, each divided by its probability.
  void (*backward)(const Chain& chain, double* cells, Index count, double* later, double* pairs,
                   double* scratch);
  /// Viterbi's recursion on the logarithms of moves and likelihoods. `best` has the score of the best path to
  /// each state of the step before, and each cell becomes the state that its path came from. Returns the
  /// first step that no path reaches, or `count`.
  Index (*best_paths)(const Chain& chain, double* cells, Index count, double* best, double* scratch);
};

PATREC_KERNEL_TABLE(ChainKernels, chain)

}  // namespace patrec::kernels
