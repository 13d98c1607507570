#pragma once

#include "patrec/network_learning.hpp"

namespace patrec {

/// The likelihood of the features under each state of a network's last variable. A complete row
/// takes one look-up in each table; any other is scored by the network, once for each class.
class NetworkClassifier::Scorer {
 public:
  explicit Scorer(BayesianNetwork network);

  const BayesianNetwork& network() const { return network_; }
  /// The network over the features that remains when the class, which has no parents, is known.
  BayesianNetwork given_class(Index class_number) const;
  ScoringPlan plan() const;
  void score(const DataView& rows, const ScoreBlock& out, double* scratch) const;

 private:
  /// Finds the entry of one variable's table that a row of features selects.
  struct Lookup {
    double first = 0;
    std::vector<std::pair<Index, double>> strides;  ///< by feature

    double entry(const double* row) const;
  };

  /// A Gaussian's regressions. The lookup finds that of the first class.
  struct Measurement {
    Index feature = 0;
    std::vector<Index> inputs = {};
    Lookup lookup = {};
    Index class_stride = 0;
    LinearGaussian law = {};
    Vector log_peaks = {};

    void add_log_densities(const double* row, Span<double> sums) const;
  };

  void add_table(Index variable);
  void add_measurement(Index variable);
  bool marks_gaps(const DataView& rows, Index r, double* row) const;
  void score_complete(const double* row, double* entries, double* sums) const;

  BayesianNetwork network_;
  Index n_features_;
  Index n_classes_;
  Index width_;      ///< the classes, padded to whole vectors
  Vector n_states_;  ///< 0 for a continuous feature
  std::vector<Measurement> measurements_;
  // The logarithms of the tables that involve the class, with `width_` numbers an entry, and of the others.
  Vector class_logs_;
  Vector common_logs_;
  std::vector<Lookup> class_lookups_;
  std::vector<Lookup> common_lookups_;
  Vector minus_log_marginal_;  ///< turns p(x, class) into p(x | class)
  ScoringPlan network_plan_;
};

}  // namespace patrec
