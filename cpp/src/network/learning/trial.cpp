#include "network/learning/trial.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace patrec::network {
namespace {

using held_out::LabelledRows;
using held_out::Trials;

constexpr Index kRowsToRefit = 16384;
constexpr Index kRowsToSubtract = 4096;
constexpr Index kMostCells = Index{1} << 19;
constexpr Index kFolds = 5;
constexpr Index kRowsToTry = 3000;
constexpr Index kRowsToVouch = 150;
constexpr double kHiddenShares[] = {0.3, 0.75};
constexpr Index kCellsWithHiddenValues = Index{1} << 16;
// Rows with the same gaps share a junction tree.
constexpr Index kRowsOfMask = 8;
// A query that needs more, beside the network's own tables, is too slow to be tried.
constexpr Index kMostBytes = Index{1} << 20;

bool has_leaves(const BayesianNetwork& network) {
  for (Index v = 0; v < network.n_variables(); ++v) {
    if (network.variable_kind(v) == VariableKind::density) return true;
  }
  return false;
}

/// A weight counts as so many rows, which may recur by chance, as the cells of a table of counts do.
Trials trials_of(const held_out::Sample& sample) {
  const LabelledRows given = sample.rows();
  const double total = std::accumulate(given.own_weights.begin(), given.own_weights.end(), 0.0);
  const double unit = std::max(total / static_cast<double>(sample.capacity()), 1.0);
  LabelledRows copies;
  std::vector<Index> rows;
  for (Index r = 0; r < given.size(); ++r) {
    const double count = std::max(std::floor(given.own_weights[r] / unit), 1.0);
    rows.insert(rows.end(), static_cast<Index>(count), r);
    copies.weights.resize(rows.size(), given.own_weights[r] / count);
  }
  copies.dense = copy_rows(given.unweighted().select_rows(rows), Missing::allow);
  copies.classes.resize(rows.size());
  copies.own_weights = copies.weights;
  const double growth = static_cast<double>(rows.size()) / static_cast<double>(given.size());
  return {std::move(copies), sample.table_rows() * growth, kFolds};
}

/// Copies of a network, each with the rows that it has not seen.
class Examination {
 public:
  Examination(const BayesianNetwork& network, const Trials& trials) : network_(network), trials_(trials) {
    for (Index f = 0; f < length(trials.folds) && tried_rows_ < kRowsToTry; ++f) {
      report_progress("held-out rows", f, length(trials.folds));
      unless_refused([&] { add_fold(trials.folds[f]); });
    }
  }

  Corrections corrections() const {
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
    // Few rows refute little, and if they are all that the network knows they vouch for as little.
    const bool knows_no_more =
        trials_.sample.view().total_weight() >
        0.9 * (network_.context().total_weight + network_.options().sample_size.value_or(0));
    const auto stands = [&](Index v) {
      const std::vector<Forecast>& own = records[v].forecasts;
      return own.empty() || (!refute(own) && !(knows_no_more && length(own) < kRowsToVouch));
    };
    targets.erase(std::remove_if(targets.begin(), targets.end(), stands), targets.end());
    for (const double share : kHiddenShares) forecast(targets, share, records);
    Corrections found;
    for (const Index v : targets) {
      check_interrupt();
      found.emplace(v, Correction(records[v].witnesses, records[v].forecasts));
    }
    return found;
  }

 private:
  struct Copy {
    BayesianNetwork network;
    std::vector<Index> unseen;
  };
  struct Record {
    std::vector<Index> witnesses;
    std::vector<Forecast> forecasts;
  };

  static void unless_refused(FunctionRef<void()> work) {
    try {
      const QuietProgress quiet;
      work();
    } catch (const InvalidArgument&) {  // NOLINT(bugprone-empty-catch)
      // Too few rows are left, or the query is too large, so this part shows nothing.
    }
  }

  // Leaves have no statistics to subtract, and those of EM are only expected.
  void add_fold(const held_out::Fold& fold) {
    const bool refits =
        has_leaves(network_) || (trials_.is_whole_table() && !network_.log_likelihood_history().empty());
    const DataView rows = trials_.sample.view();
    Copy copy{refits ? network_ : network_.without_rows(rows.select_rows(fold.held_out)), {}};
    if (refits) copy.network.fit(rows.select_rows(fold.training));
    BayesianNetworkOptions options = copy.network.options();
    options.memory_limit = kMostBytes + 256 * copy.network.n_parameters();
    copy.network.set_options(options);
    std::set_intersection(fold.held_out.begin(), fold.held_out.end(), trials_.rows.begin(),
                          trials_.rows.end(), std::back_inserter(copy.unseen));
    Random(0).shuffle(copy.unseen);
    tried_rows_ += length(copy.unseen);
    copies_.push_back(std::move(copy));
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
  const Trials& trials_;
  std::vector<Copy> copies_;
  Index tried_rows_ = 0;
};

}  // namespace

Trial::Trial(BayesianNetwork fitted, held_out::Sample sample, Corrections known)
    : network_(std::move(fitted)), sample_(std::move(sample)), known_(std::move(known)) {
  BayesianNetworkOptions options = network_.options();
  options.calibration = Calibration::none;
  network_.set_options(options);
}

held_out::Sample Trial::sample_for(const BayesianNetwork& network, const DataView& x) {
  return {
      1, held_out::Sample::capacity_for(x, has_leaves(network) ? kRowsToRefit : kRowsToSubtract, kMostCells)};
}

std::shared_ptr<const Trial> Trial::after(const Trial* earlier, const BayesianNetwork& fitted,
                                          const DataView& x) {
  const held_out::Sample sample =
      earlier != nullptr && earlier->sample_ ? *earlier->sample_ : sample_for(fitted, x);
  return std::make_shared<Trial>(fitted, sample.with_rows(x, {}),
                                 earlier != nullptr ? earlier->known_ : Corrections());
}

const Corrections& Trial::corrections() const {
  if (!sample_ || sample_->size() == 0) return known_;
  return found_.get([&] {
    const Trials trials = trials_of(*sample_);
    Corrections found = Examination(network_, trials).corrections();
    // A few rows cannot overrule what many showed before they were gone.
    if (trials.table_rows < std::min<double>(network_.context().total_weight / 2, kRowsToTry)) {
      for (const auto& [variable, earlier] : known_) found.insert_or_assign(variable, earlier);
    }
    return found;
  });
}

}  // namespace patrec::network
