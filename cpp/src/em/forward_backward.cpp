#include "em/forward_backward.hpp"

#include <cmath>
#include <functional>
#include <numeric>

#include "kernels/chain.hpp"
#include "kernels/mixture.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec::em {
namespace {

// While every move is this likely, a state that underflows could never have come to matter. Otherwise the
// recursions run on logarithms.
constexpr double kLeastScaledMove = 1e-40;
constexpr double kScaledReach = 300;

Index end_of_tile(Index row, Index end) { return std::min(end, (row / kTileRows + 1) * kTileRows); }

void poll_at(Index row) {
  if (row % (16 * kTileRows) == 0) check_interrupt();
}

/// The moves of a chain, or their logarithms, as the kernels read them.
class Moves {
 public:
  Moves(const Matrix& chances, bool as_logarithms)
      : forth_(chances.cols(), round_up(chances.cols(), kernels::kPadding)), back_(forth_) {
    for (Index i = 0; i < chances.cols(); ++i) {
      for (Index j = 0; j < chances.cols(); ++j)
        forth_(i, j) = back_(j, i) = as_logarithms ? std::log(chances(1 + i, j)) : chances(1 + i, j);
    }
  }

  kernels::Chain chain() const { return {forth_.data(), back_.data(), forth_.rows(), forth_.cols()}; }

 private:
  Matrix forth_;
  Matrix back_;
};

/// The recursions for one sequence. `forward` leaves what `backward` needs, and adds each row's log density
/// to `scores`. `backward` leaves the posteriors, and adds the expected moves to `counts`.
class ScaledWalk {
 public:
  explicit ScaledWalk(const Matrix& chances) : moves_(chances, false) {}

  /// Turns log densities into likelihoods that add up to 1, and writes the logarithm of their sum.
  static void prepare(Table& table, Vector& scores) {
    const Vector ones(kTileRows, 1.0);
    table.for_each_tile([&](Index begin, Index count) {
      kernels::mixture().log_sum_exp(table.from(begin), table.members(), count, &scores[begin]);
      kernels::mixture().softmax(table.from(begin), table.members(), count, ones.data(), kScaledReach);
    });
  }

  void forward(Table& table, Index begin, Index end, Vector& scores) const {
    const kernels::Chain chain = moves_.chain();
    Vector predicted(chain.width, 1.0);
    double scales[kTileRows];
    for (Index row = begin; row < end; row = end_of_tile(row, end)) {
      poll_at(row);
      const Index count = end_of_tile(row, end) - row;
      kernels::chain().forward(chain, table.from(row), count, predicted.data(), scales);
      for (Index r = 0; r < count; ++r) scores[row + r] += std::log(scales[r]);
    }
  }

  void backward(Table& table, Index begin, Index end, double weight, Matrix& counts) const {
    const kernels::Chain chain = moves_.chain();
    Matrix work(chain.states + 2, chain.width);
    double* later = work.row(chain.states);
    for (Index k = 0; k < chain.states; ++k) later[k] = table(k, end - 1);
    for (Index stop = end - 1; stop > begin;) {
      const Index row = std::max(begin, (stop - 1) / kTileRows * kTileRows);
      poll_at(row);
      kernels::chain().backward(chain, table.from(row), stop - row, later, work.data(), later + chain.width);
      stop = row;
    }
    for (Index i = 0; i < chain.states; ++i) {
      for (Index j = 0; j < chain.states; ++j)
        counts(1 + i, j) += weight * work(i, j) * chain.moves[i * chain.width + j];
    }
  }

 private:
  Moves moves_;
};

/// The same on logarithms, over the moves that are possible.
class LogWalk {
 public:
  explicit LogWalk(const Matrix& chances) : arrivals_(chances.cols()) {
    for (Index i = 0; i < chances.cols(); ++i) {
      for (Index j = 0; j < chances.cols(); ++j) {
        if (chances(1 + i, j) > 0) arrivals_[j].push_back({i, std::log(chances(1 + i, j))});
      }
    }
    log_start_ = logarithms({chances.data(), chances.cols()});
  }

  void forward(Table& table, Index begin, Index end, Vector& scores) const {
    Vector predicted = log_start_;
    Vector terms(predicted.size());
    for (Index row = begin; row < end; ++row) {
      poll_at(row);
      double* cells = table.from(row);
      for (Index k = 0; k < length(terms); ++k) terms[k] = predicted[k] + cells[k * kTileRows];
      const double score = scores[row] = exponentiate(terms);
      for (Index k = 0; k < length(terms); ++k)
        cells[k * kTileRows] = predicted[k] + (score > -kInfinity ? cells[k * kTileRows] - score : 0);
      for (Index j = 0; j < length(terms); ++j) predicted[j] = arrive(j, cells, terms);
    }
  }

  void backward(Table& table, Index begin, Index end, double weight, Matrix& counts) const {
    const Index states = length(arrivals_);
    Vector terms(states);
    Vector posterior(states);
    for (Index k = 0; k < states; ++k) table(k, end - 1) = std::exp(table(k, end - 1));
    for (Index row = end - 2; row >= begin; --row) {
      poll_at(row);
      double* cells = table.from(row);
      std::fill(posterior.begin(), posterior.end(), 0.0);
      for (Index j = 0; j < states; ++j) {
        const double later = table(j, row + 1);
        if (later == 0 || arrive(j, cells, terms) == -kInfinity) continue;
        for (Index a = 0; a < length(arrivals_[j]); ++a) {
          posterior[arrivals_[j][a].origin] += later * terms[a];
          counts(1 + arrivals_[j][a].origin, j) += weight * later * terms[a];
        }
      }
      for (Index k = 0; k < states; ++k) cells[k * kTileRows] = posterior[k];
    }
  }

 private:
  struct Arrival {
    Index origin;
    double log_chance;
  };

  /// Turns logarithms into shares, and returns the logarithm of their sum.
  static double exponentiate(Span<double> terms) {
    constexpr double kNoTrace = -700;
    const double top = terms.empty() ? -kInfinity : *std::max_element(terms.begin(), terms.end());
    if (top == -kInfinity) return top;
    double sum = 0;
    for (double& term : terms)
      sum += term = term == top ? 1 : term - top < kNoTrace ? 0 : std::exp(term - top);
    if (sum == 1) return top;
    for (double& term : terms) term /= sum;
    return top + std::log(sum);
  }

  /// The log probability of moving to j. `shares` gets that of each way there.
  double arrive(Index j, const double* cells, Vector& shares) const {
    Index count = 0;
    for (const Arrival& way : arrivals_[j]) shares[count++] = cells[way.origin * kTileRows] + way.log_chance;
    return exponentiate({shares.data(), count});
  }

  std::vector<std::vector<Arrival>> arrivals_;
  Vector log_start_;
};

double sequence_cost(const Sequences& sequences, Index states) {
  return static_cast<double>(6 * states * (states + 8) * sequences.rows.rows()) /
         static_cast<double>(std::max<Index>(sequences.count(), 1));
}

template <class Walk>
Matrix walk_all(const Walk& walk, const Sequences& sequences, Table& table, Vector& scores, bool goes_back) {
  const Index states = table.members();
  return parallel_reduce(
      sequences.count(), 1, sequence_cost(sequences, states), 8 * states * states,
      [&] { return Matrix(goes_back ? states + 1 : 0, states); },
      [&](Matrix& counts, Index sequence, Index /*count*/, int /*worker*/) {
        const Index begin = sequences.starts[sequence];
        const Index end = sequences.starts[sequence + 1];
        walk.forward(table, begin, end, scores);
        if (!goes_back) return;
        const double weight = sequences.rows.weight(begin);
        walk.backward(table, begin, end, weight, counts);
        for (Index k = 0; k < states; ++k) counts[k] += weight * table(k, begin);
      },
      [](Matrix& into, const Matrix& from) {
        std::transform(into.begin(), into.end(), from.begin(), into.begin(), std::plus<>());
      });
}

void add_log_start(const Matrix& chances, const Sequences& sequences, Table& table) {
  const Vector log_start = logarithms({chances.data(), chances.cols()});
  for (Index sequence = 0; sequence < sequences.count(); ++sequence) {
    for (Index k = 0; k < chances.cols(); ++k) table(k, sequences.starts[sequence]) += log_start[k];
  }
}

}  // namespace

Vector ForwardBackward::sweep(const Matrix& chances, Table& table, Matrix* counts) const {
  if (table.rows() == 0) return {};
  Vector scores(round_up(table.rows(), kTileRows));
  Matrix sums;
  if (*std::min_element(chances.row(1), chances.data() + chances.size()) >= kLeastScaledMove) {
    add_log_start(chances, sequences_, table);
    ScaledWalk::prepare(table, scores);
    sums = walk_all(ScaledWalk(chances), sequences_, table, scores, counts != nullptr);
  } else {
    sums = walk_all(LogWalk(chances), sequences_, table, scores, counts != nullptr);
  }
  if (counts != nullptr) *counts = std::move(sums);
  scores.resize(table.rows());
  return scores;
}

double ForwardBackward::share_out(const Matrix& chances, Table& table, Matrix& counts) const {
  const Vector scores = sweep(chances, table, &counts);
  Vector sums(ceil_div(table.rows(), kTileRows));
  table.for_each_tile([&](Index begin, Index count) {
    double weights[kTileRows];
    pack_weights(rows().slice(begin, count), weights);
    sums[begin / kTileRows] = std::inner_product(weights, weights + count, &scores[begin], 0.0);
    for (Index k = 0; k < table.members(); ++k) {
      double* own = &table(k, begin);
      // A share that changes no sum is left out, which saves the M step most of its work.
      for (Index r = 0; r < kTileRows; ++r) own[r] = r < count && own[r] > 1e-16 ? own[r] * weights[r] : 0;
    }
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

Vector ForwardBackward::log_densities(const Matrix& chances, Table& table) const {
  return sweep(chances, table, nullptr);
}

void ForwardBackward::posteriors(const Matrix& chances, Table& table) const {
  Matrix counts;
  const Vector scores = sweep(chances, table, &counts);
  const auto impossible = std::find(scores.begin(), scores.end(), -kInfinity);
  if (impossible != scores.end()) refuse_row(impossible - scores.begin());
}

std::vector<std::int64_t> ForwardBackward::best_paths(const Matrix& chances, Table& table) const {
  const Moves moves(chances, true);
  const kernels::Chain chain = moves.chain();
  add_log_start(chances, sequences_, table);
  std::vector<std::int64_t> path(table.rows());
  const double cost = sequence_cost(sequences_, chain.states) * static_cast<double>(sequences_.count());
  WorkerScratch<> scratch(3 * chain.width);
  parallel_for(sequences_.count(), cost, [&](Index sequence, int worker) {
    const Index begin = sequences_.starts[sequence];
    const Index end = sequences_.starts[sequence + 1];
    double* best = scratch[worker];
    for (Index k = 0; k < chain.states; ++k) best[k] = table(k, begin);
    if (*std::max_element(best, best + chain.states) == -kInfinity) refuse_row(begin);
    for (Index row = begin + 1; row < end; row = end_of_tile(row, end)) {
      poll_at(row);
      const Index count = end_of_tile(row, end) - row;
      const Index reached =
          kernels::chain().best_paths(chain, table.from(row), count, best, best + chain.width);
      if (reached < count) refuse_row(row + reached);
    }
    path[end - 1] = std::max_element(best, best + chain.states) - best;
    for (Index row = end - 1; row > begin; --row)
      path[row - 1] = static_cast<std::int64_t>(table(path[row], row));
  });
  return path;
}

void ForwardBackward::refuse_row(Index row) const {
  fail("the model cannot produce the sequence that holds row ", rows().source_row(row),
       " of X: every state that it could be in there gives that row a density of 0. Smooth the densities, "
       "or allow more transitions");
}

}  // namespace patrec::em
