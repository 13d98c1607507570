#include "network/learning/examination.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace patrec::network {
namespace {

using held_out::Trials;

constexpr Index kRowsToTry = 3000;
constexpr Index kUsualPosteriors = Index{1} << 18;
constexpr Index kMostPosteriors = Index{1} << 21;
constexpr double kRowsToVouch = 150;
constexpr double kCasesOfState = 8;
constexpr double kHiddenShares[] = {0.3, 0.75};
constexpr Index kCellsWithHiddenValues = Index{1} << 16;
// Rows with the same gaps share a junction tree.
constexpr Index kRowsOfMask = 8;
// A query that needs more, beside the network's own tables, is too slow to be tried.
constexpr Index kMostBytes = Index{1} << 20;

/// Copies of a network, each with the rows that it has not seen.
class Examination {
 public:
  Examination(const BayesianNetwork& network, const Recipe& recipe, const Trials& trials, double share)
      : network_(network), recipe_(recipe), trials_(trials), share_(share) {
    Index states = 1;
    for (Index v = 0; v < network.n_variables(); ++v) states += length(network.states(v));
    Index room = std::max(kUsualPosteriors / states, std::min(kRowsToTry, kMostPosteriors / states));
    for (Index f = 0, tried = 0; f < length(trials.folds) && (tried < kRowsToTry || !refits()) && room > 0;
         ++f) {
      report_progress("held-out rows", f, length(trials.folds));
      unless_refused([&] {
        const Index rows = add_fold(trials.folds[f], room);
        tried += rows;
        room -= rows;
      });
    }
  }

  Corrections corrections(const Corrections& earlier) const {
    const DataView rows = trials_.sample.unweighted();
    std::vector<bool> is_hidden(rows.cols(), true);
    std::vector<Index> targets;
    for (Index v = 0; v < rows.cols(); ++v) {
      for (Index r = 0; is_hidden[v] && r < rows.rows(); ++r) is_hidden[v] = is_gap(network_, rows, r, v);
      if (!is_hidden[v] && network_.states(v).size() > 1) targets.push_back(v);
    }
    std::vector<Record> records(rows.cols());
    for (const Index v : targets) records[v].witnesses = witnesses_of(network_, v, is_hidden);
    forecast(targets, 0, records);
    Corrections found;
    std::vector<Index> failed;
    for (const Index v : targets) {
      const Verdict verdict = judge(v, records[v]);
      if (verdict == Verdict::fails) failed.push_back(v);
      if (verdict == Verdict::open && earlier.count(v) > 0) found.emplace(v, earlier.at(v));
    }
    for (const double share : kHiddenShares) forecast(failed, share, records);
    for (const Index v : failed) {
      check_interrupt();
      found.emplace(v, Correction(records[v].witnesses, network_.state_weights(v), records[v].untried,
                                  records[v].forecasts));
    }
    return found;
  }

 private:
  enum class Verdict : std::uint8_t { stands, fails, open };
  struct Copy {
    BayesianNetwork network;
    std::vector<Index> unseen;
  };
  struct Record {
    std::vector<Index> witnesses;
    std::vector<Forecast> forecasts;
    std::vector<Index> untried;  ///< states that the network knows far better than the sample does
  };

  static void unless_refused(FunctionRef<void()> work) {
    try {
      const QuietProgress quiet;
      work();
    } catch (const InvalidArgument&) {  // NOLINT(bugprone-empty-catch)
      // Too few rows are left, or the query is too large, so this part shows nothing.
    }
  }

  Verdict judge(Index variable, Record& own) const {
    const std::vector<Forecast>& forecasts = own.forecasts;
    if (forecasts.empty()) return Verdict::open;
    const Vector weights = network_.state_weights(variable);
    Vector cases(weights.size());
    double observed = 0;
    for (const Forecast& one : forecasts) {
      cases[one.truth] += trials_.total_weights[one.row] / trials_.sample.weights[one.row];
      observed += one.weight / tried_weight_;
    }
    const double rows = observed * trials_.table_rows / share_;
    const double rows_per_weight = rows / std::accumulate(weights.begin(), weights.end(), 0.0);
    Index tried = 0;
    for (Index s = 0; s < length(cases); ++s) {
      if (cases[s] < kCasesOfState && rows_per_weight * weights[s] > 4 * (cases[s] + 1)) {
        own.untried.push_back(s);
      } else if (cases[s] > 0) {
        ++tried;
      }
    }
    if (tried < 2 && !own.untried.empty()) return Verdict::open;
    // Few rows refute little, and vouch for as little.
    const bool is_unproven =
        rows < kRowsToVouch && std::count_if(cases.begin(), cases.end(), [](double n) { return n > 1; }) > 1;
    return is_unproven || refute(forecasts) ? Verdict::fails : Verdict::stands;
  }

  // A sample cannot fit a network like that of a larger table. But leaves have no counts to subtract, and the
  // copies of a row outside the sample would stay in tables that are large enough to remember it.
  bool refits() const {
    if (!recipe_.refit) return false;
    if (has_leaves(network_)) return true;
    if (trials_.is_whole_table()) return recipe_.is_intricate;
    const double copies =
        1 + trials_.units.share_of_copies * trials_.table_rows / static_cast<double>(trials_.sample.size());
    return copies > 1 + held_out::kFewRows &&
           10 * copies * static_cast<double>(network_.n_parameters()) > trials_.table_rows;
  }

  /// Returns how many rows it will try.
  Index add_fold(const held_out::Fold& fold, Index most_rows) {
    const held_out::LabelledRows& sample = trials_.sample;
    Copy copy{refits() ? recipe_.refit(sample.view().select_rows(fold.training))
                       : network_.without_rows(
                             sample.unweighted().with_weights(sample.own_weights).select_rows(fold.held_out)),
              {}};
    BayesianNetworkOptions options = copy.network.options();
    options.memory_limit = std::min(options.memory_limit, kMostBytes + 256 * copy.network.n_parameters());
    copy.network.set_options(options);
    std::set_intersection(fold.held_out.begin(), fold.held_out.end(), trials_.rows.begin(),
                          trials_.rows.end(), std::back_inserter(copy.unseen));
    // So that the masks do not go by the order of the rows.
    std::sort(copy.unseen.begin(), copy.unseen.end(),
              [&](Index a, Index b) { return trials_.units.of_row[a] < trials_.units.of_row[b]; });
    Random(0).shuffle(copy.unseen);
    copy.unseen.resize(std::min(length(copy.unseen), most_rows));
    for (const Index row : copy.unseen) tried_weight_ += trials_.total_weights[row];
    return length(copies_.emplace_back(std::move(copy)).unseen);
  }

  /// Each target is asked about in each unseen row, with about `hidden_share` of the other values hidden.
  void forecast(std::vector<Index> targets, double hidden_share, std::vector<Record>& records) const {
    Random random(std::llround(100 * hidden_share));
    // One propagation answers for many targets, which then are hidden from each other.
    const Index passes = std::min<Index>(length(targets), hidden_share > 0 ? 4 : 16);
    const Index affordable = std::clamp<Index>(kCellsWithHiddenValues / network_.n_variables(), 256, 1024);
    for (const Copy& copy : copies_) {
      std::vector<Index> rows = copy.unseen;
      if (hidden_share > 0) rows.resize(std::min(length(rows), affordable / length(copies_)));
      random.shuffle(targets);
      for (Index pass = 0; pass < passes && !rows.empty(); ++pass) {
        std::vector<Index> asked;
        for (Index i = pass; i < length(targets); i += passes) asked.push_back(targets[i]);
        const Matrix cases = with_values_hidden(rows, asked, hidden_share, random);
        unless_refused([&] {
          const std::vector<Matrix> answers = copy.network.marginals_batch(cases, asked, OnImpossible::mark);
          for (Index i = 0; i < length(asked); ++i)
            record(asked[i], rows, cases, answers[i], records[asked[i]]);
        });
      }
    }
  }

  Matrix with_values_hidden(const std::vector<Index>& rows, const std::vector<Index>& asked, double share,
                            Random& random) const {
    Matrix cases = copy_rows(trials_.sample.unweighted().select_rows(rows), Missing::allow);
    std::vector<Index> hidden = asked;
    for (Index r = 0; r < cases.rows(); ++r) {
      if (share > 0 && r % kRowsOfMask == 0) {
        hidden = asked;
        for (Index v = 0; v < cases.cols(); ++v) {
          if (random.uniform() < share) hidden.push_back(v);
        }
      }
      for (const Index v : hidden) cases(r, v) = kNaN;
    }
    return cases;
  }

  void record(Index target, const std::vector<Index>& rows, const DataView& cases, const Matrix& posteriors,
              Record& own) const {
    for (Index r = 0; r < length(rows); ++r) {
      const double truth = trials_.sample.dense(rows[r], target);
      if (!(truth >= 0) || std::isnan(posteriors(r, 0))) continue;
      own.forecasts.push_back({rows[r], static_cast<std::int32_t>(truth), trials_.total_weights[rows[r]],
                               gap_share_of(network_, cases, r, own.witnesses),
                               Vector(posteriors.row(r), posteriors.row(r) + posteriors.cols())});
    }
  }

  const BayesianNetwork& network_;
  const Recipe& recipe_;
  const Trials& trials_;
  double share_;
  std::vector<Copy> copies_;
  double tried_weight_ = 0;
};

}  // namespace

bool has_leaves(const BayesianNetwork& network) {
  for (Index v = 0; v < network.n_variables(); ++v) {
    if (network.variable_kind(v) == VariableKind::density) return true;
  }
  return false;
}

Corrections examine(const BayesianNetwork& network, const Recipe& recipe, const Trials& trials, double share,
                    const Corrections& earlier) {
  return Examination(network, recipe, trials, share).corrections(earlier);
}

}  // namespace patrec::network
