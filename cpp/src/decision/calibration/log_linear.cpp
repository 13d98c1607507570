#include "decision/calibration/log_linear.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/linalg.hpp"
#include "linalg/views.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec::calibration {
namespace {

constexpr double kPseudoCases = 0.25;
constexpr double kAmpleCases = 30;
constexpr Index kLeastCasesForBias = 8;
constexpr Index kMostBiases = 256;
constexpr double kNegligibleShare = 0.05;
constexpr double kBiasPrecision = 1;
// Below this posterior a class hardly bends the loss along another's bias, which among many is left out.
constexpr Index kFewClasses = 8;
constexpr double kSmallPosterior = 0.005;
// In nats over all cases.
constexpr double kNegligibleLoss = 1e-3;
constexpr int kMostSteps = 50;

struct Expansion {
  double loss = 0;
  Vector slope;
  Matrix bend;  ///< its lower triangle

  void add(const Expansion& other) {
    loss += other.loss;
    for (Index i = 0; i < length(slope); ++i) slope[i] += other.slope[i];
    for (Index i = 0; i < bend.size(); ++i) bend[i] += other.bend[i];
  }
};

/// The parameters are the weights, and then the biases of the classes that have one.
class Objective {
 public:
  Objective(const std::vector<const Matrix*>& features, const Truths& truths, const LogLinearPrior& prior)
      : features_(features),
        truths_(truths),
        prior_(prior),
        place_of_bias_(truths.log_frequencies.size(), -1) {
    std::vector<Index> cases(place_of_bias_.size());
    for (const std::int32_t code : truths.classes) ++cases[code];
    for (Index c = 0; c < length(cases); ++c) {
      if (truths.log_frequencies[c] > -kInfinity) possible_.push_back(c);
    }
    size_ = n_weights();
    const Index least = std::max(kLeastCasesForBias, truths.size() / kMostBiases);
    // Biases would only learn that a class without cases never comes.
    double absent = 0;
    for (const Index c : possible_) absent += cases[c] == 0 ? std::exp(truths.log_frequencies[c]) : 0;
    for (const Index c : possible_) {
      if (prior.has_biases && absent < kNegligibleShare && cases[c] >= least) place_of_bias_[c] = size_++;
    }
  }

  Index size() const { return size_; }
  Index n_weights() const { return length(features_); }
  double bias(const Vector& point, Index c) const {
    return place_of_bias_[c] < 0 ? 0 : point[place_of_bias_[c]];
  }

  Expansion at(const Vector& point) const {
    const auto make = [&] { return Expansion{0, Vector(size_), Matrix(size_, size_)}; };
    const auto cost = static_cast<double>(length(possible_) * (30 + n_weights() * (n_weights() + 6)));
    Expansion total = parallel_reduce(
        truths_.size(), kTileRows, cost, size_ * size_ * Index{sizeof(double)}, make,
        [&](Expansion& sum, Index begin, Index count, int) { add_cases(point, begin, count, sum); },
        [](Expansion& into, const Expansion& from) { into.add(from); });
    for (Index i = 0; i < size_; ++i) {
      const double precision = i < n_weights() ? prior_.precision : kBiasPrecision;
      const double offset = point[i] - (i < n_weights() ? prior_.centres[i] : 0);
      total.loss += precision * offset * offset / 2;
      total.slope[i] += precision * offset;
      total.bend(i, i) += precision;
    }
    return total;
  }

 private:
  using PerCase = Eigen::Map<const linalg::RowArray>;

  void add_cases(const Vector& point, Index begin, Index count, Expansion& sum) const {
    const Index classes = length(possible_);
    const auto feature = [&](Index f, Index i) {
      return PerCase(&(*features_[f])(possible_[i], begin), count);
    };
    const PerCase weights(&truths_.weights[begin], count);
    const double doubt = kPseudoCases / (truths_.effective_size + kPseudoCases);
    const double even_share = doubt / static_cast<double>(classes);

    linalg::Rows posteriors = linalg::Rows::Zero(classes, kTileRows);
    // The features' means under the posteriors, and under the targets.
    linalg::Rows means = linalg::Rows::Zero(n_weights(), count);
    linalg::Rows targets = means;
    Vector bases(classes);
    for (Index i = 0; i < classes; ++i) {
      bases[i] = truths_.log_frequencies[possible_[i]] + bias(point, possible_[i]);
      for (Index f = 0; f < n_weights(); ++f) {
        posteriors.row(i).head(count) += point[f] * feature(f, i);
        targets.row(f) += even_share * feature(f, i);
      }
    }
    const ClassTile tile{posteriors.data(), kTileRows, classes, count};
    double top[kTileRows];
    double highest[kTileRows];
    double next[kTileRows];
    kernels::decision().weigh(tile, 1, bases.data(), top);
    kernels::decision().normalise(tile, top, false);
    kernels::decision().best_two(tile, nullptr, highest, next);
    const double even_base = even_share * std::accumulate(bases.begin(), bases.end(), 0.0);
    for (Index r = 0; r < count; ++r) {
      const Index c = truths_.classes[begin + r];
      double logit = even_base + (1 - doubt) * (truths_.log_frequencies[c] + bias(point, c));
      for (Index f = 0; f < n_weights(); ++f) {
        targets(f, r) += (1 - doubt) * (*features_[f])(c, begin + r);
        logit += point[f] * targets(f, r);
      }
      if (weights[r] > 0) sum.loss += weights[r] * (top[r] - std::log(highest[r]) - logit);
      if (place_of_bias_[c] >= 0) sum.slope[place_of_bias_[c]] -= weights[r] * (1 - doubt);
    }
    for (Index f = 0; f < n_weights(); ++f) {
      for (Index i = 0; i < classes; ++i) means.row(f) += posteriors.row(i).head(count) * feature(f, i);
      sum.slope[f] += (weights * (means.row(f) - targets.row(f))).sum();
    }

    linalg::Rows offsets(n_weights(), count);
    linalg::RowArray mass(count);
    for (Index i = 0; i < classes; ++i) {
      const Index place = place_of_bias_[possible_[i]];
      mass = weights * posteriors.row(i).head(count);
      for (Index f = 0; f < n_weights(); ++f) {
        offsets.row(f) = feature(f, i) - means.row(f);
        for (Index g = 0; g <= f; ++g) sum.bend(f, g) += (mass * offsets.row(f) * offsets.row(g)).sum();
        if (place >= 0) sum.bend(place, f) += (mass * offsets.row(f)).sum();
      }
      if (place < 0) continue;
      sum.slope[place] += (mass - even_share * weights).sum();
      sum.bend(place, place) += mass.sum();
    }
    if (size_ > n_weights()) add_rivalry(tile, weights, sum);
  }

  void add_rivalry(const ClassTile& posteriors, const PerCase& weights, Expansion& sum) const {
    const double least = posteriors.classes > kFewClasses ? kSmallPosterior : 0;
    std::vector<std::pair<Index, double>> rivals;
    for (Index r = 0; r < posteriors.rows; ++r) {
      rivals.clear();
      for (Index i = 0; i < posteriors.classes; ++i) {
        const double posterior = posteriors.values[i * kTileRows + r];
        if (posterior < least || place_of_bias_[possible_[i]] < 0) continue;
        const Index place = place_of_bias_[possible_[i]];
        rivals.emplace_back(place, posterior);
        for (const auto& [other, share] : rivals) sum.bend(place, other) -= weights[r] * posterior * share;
      }
    }
  }

  const std::vector<const Matrix*>& features_;
  const Truths& truths_;
  const LogLinearPrior& prior_;
  std::vector<Index> possible_;
  std::vector<Index> place_of_bias_;
  Index size_ = 0;
};

/// Newton's step, in which a weight that its bound holds takes no part.
Vector descent(Expansion here, const Vector& point, Index n_weights) {
  const Index size = length(point);
  for (Index f = 0; f < n_weights; ++f) {
    if (point[f] > 0 || here.slope[f] <= 0) continue;
    here.slope[f] = 0;
    for (Index i = 0; i < size; ++i) here.bend(f, i) = here.bend(i, f) = i == f ? 1 : 0;
  }
  // The terms that were left out may leave the matrix short of positive definite.
  Matrix root;
  for (double damping = 1e-9;; damping *= 10) {
    root = here.bend;
    for (Index i = 0; i < size; ++i) root(i, i) *= 1 + damping;
    if (linalg::cholesky(root.data(), size)) break;
    if (damping > 1e3) return Vector(size);
  }
  Matrix inverse(size, size);
  linalg::invert_lower(root.data(), size, inverse.data());
  const Matrix slope = Matrix::from_values({size, 1}, std::move(here.slope));
  return linalg::multiply(inverse, linalg::multiply(inverse, slope), linalg::Transpose::first).values();
}

/// A large table's sample holds more than its share of a rare class, whose cases then weigh so little that
/// the pseudo-cases would drown them. Likelihoods hold under any frequencies, so such a class is made
/// commoner.
Truths with_rare_classes_heard(const Truths& truths) {
  Vector totals(truths.log_frequencies.size());
  Vector squares = totals;
  for (Index r = 0; r < truths.size(); ++r) {
    totals[truths.classes[r]] += truths.weights[r];
    squares[truths.classes[r]] += truths.weights[r] * truths.weights[r];
  }
  Vector frequencies;
  double added = 0;
  for (Index c = 0; c < length(totals); ++c) {
    const double cases = squares[c] > 0 ? std::min(totals[c] * totals[c] / squares[c] / 2, kAmpleCases) : 0;
    const double lacked = cases > totals[c] ? (cases - totals[c]) / truths.effective_size : 0;
    frequencies.push_back(std::exp(truths.log_frequencies[c]) + lacked);
    added += lacked;
  }
  if (added == 0) return truths;
  for (double& frequency : frequencies) frequency /= 1 + added;
  return {truths.classes, truths.weights, frequencies};
}

}  // namespace

Truths::Truths(std::vector<std::int32_t> given_classes, Vector given_weights, const Vector& frequencies)
    : classes(std::move(given_classes)), weights(std::move(given_weights)) {
  Vector totals(frequencies.size());
  for (Index r = 0; r < size(); ++r) totals[classes[r]] += weights[r];
  double sum = 0;
  double squares = 0;
  for (Index r = 0; r < size(); ++r) {
    weights[r] = frequencies[classes[r]] * (weights[r] / totals[classes[r]]);
    sum += weights[r];
    squares += weights[r] * weights[r];
  }
  if (squares > 0) effective_size = sum * sum / squares;
  for (double& weight : weights) weight *= effective_size / sum;
  for (const double frequency : frequencies) log_frequencies.push_back(std::log(frequency));
}

LogLinear fit_log_linear(const std::vector<const Matrix*>& features, const Truths& truths,
                         const LogLinearPrior& prior) {
  const Truths heard = with_rare_classes_heard(truths);
  const Objective objective(features, heard, prior);
  Vector point(objective.size());
  Expansion here = objective.at(point);
  for (int step = 0; step < kMostSteps; ++step) {
    const Vector direction = descent(here, point, objective.n_weights());
    const double before = here.loss;
    for (int halvings = 0; halvings < 20 && here.loss == before; ++halvings) {
      Vector next = point;
      for (Index i = 0; i < length(next); ++i) next[i] -= std::ldexp(direction[i], -halvings);
      for (Index f = 0; f < objective.n_weights(); ++f) next[f] = std::max(next[f], 0.0);
      Expansion there = objective.at(next);
      if (there.loss > before + kNegligibleLoss || std::isnan(there.loss)) continue;
      here = std::move(there);
      point = std::move(next);
      break;
    }
    if (before - here.loss < kNegligibleLoss) break;
  }
  LogLinear model{Vector(point.begin(), point.begin() + objective.n_weights()), {}, here.loss};
  for (Index c = 0; c < length(truths.log_frequencies); ++c) model.biases.push_back(objective.bias(point, c));
  model.first_standard_error = 1 / std::sqrt(here.bend(0, 0));
  return model;
}

double mean_log_loss(const Matrix& log_likelihoods, const Truths& truths) {
  Matrix values = log_likelihoods;
  double sum = 0;
  for (Index begin = 0; begin < truths.size(); begin += kTileRows) {
    const ClassTile tile{values.data() + begin, values.cols(), values.rows(),
                         std::min(kTileRows, truths.size() - begin)};
    double totals[kTileRows];
    kernels::decision().log_sum_exp(tile, truths.log_frequencies.data(), totals);
    for (Index r = 0; r < tile.rows; ++r) {
      const Index c = truths.classes[begin + r];
      sum += truths.weights[begin + r] * (totals[r] - values(c, begin + r) - truths.log_frequencies[c]);
    }
  }
  return truths.size() > 0 ? sum / truths.effective_size : kNaN;
}

}  // namespace patrec::calibration
