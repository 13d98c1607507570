#pragma once

#include <vector>

#include "network/continuous/leaf_scores.hpp"
#include "network/inference/propagation.hpp"

namespace patrec::network {

/// A point mass outweighs any density. So that tables can say so, it counts as this many nats.
inline constexpr double kPointMassNats = 1e4;

/// The numbers of the islands for one case: before the discrete variables are summed out, each
/// configuration's likelihood, and afterwards the mixture of the configurations' posteriors.
class IslandPass {
 public:
  static double memory_size(const Islands& islands) {
    return islands.total_size() + static_cast<double>(islands.scratch_size());
  }

  IslandPass(const Graph& graph, Goal goal, const Observations& cases)
      : graph_(graph), goal_(goal), cases_(cases), leaf_scores_(graph, cases) {}

  /// Makes the islands' tables for a case. The islands and `memory` must outlive the calls below.
  void collect(const Islands& islands, Index row, const Posteriors& posteriors, double* memory,
               double point_mass_nats);
  /// Whether some configuration was charged for having fewer point masses than another.
  bool has_charged() const { return has_charged_; }
  void refund(double nats) { log_scale_ += nats; }
  const IslandTable* tables() const { return tables_.data(); }
  /// What was taken out of the tables.
  double log_scale() const { return log_scale_; }
  /// Once the tables have their posteriors: writes those of the continuous variables.
  void distribute(const Posteriors& posteriors);
  /// Writes the islands' Gaussians given the switches in `states`: a draw or, without `random`, the means.
  void draw(const Code* states, Random* random, double* values) const;

  /// The log likelihood of each configuration, less the greatest, which it returns. With a `stride` of zero,
  /// they all use the same memory.
  double tabulate(const Islands& islands, Index island, Index row, double* logs, double* memory, Index stride,
                  double* scratch);

 private:
  void write_only_configuration(Index island, const Posteriors& posteriors);
  void mix(Index island, const Posteriors& posteriors);
  IslandCase configured(Index island, Index configuration);

  const Graph& graph_;
  Goal goal_;
  const Observations& cases_;
  LeafScores leaf_scores_;
  const Islands* islands_ = nullptr;
  Index row_ = 0;
  std::vector<Code> states_;  ///< the case's, and those of the configuration at hand
  Index states_row_ = kNone;
  std::vector<IslandTable> tables_;
  std::vector<double*> memories_;
  double* scratch_ = nullptr;
  double log_scale_ = 0;
  double point_mass_nats_ = kPointMassNats;
  bool has_charged_ = false;
  std::vector<Index> point_masses_;
  std::vector<Index> family_;
  Vector cell_;
  Vector marginal_cells_;
};

}  // namespace patrec::network
