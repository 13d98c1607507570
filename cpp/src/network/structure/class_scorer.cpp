#include "network/structure/class_scorer.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/counts.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

bool is_in_family(const BayesianNetwork& network, Index variable, Index member) {
  const std::vector<Index>& parents = network.parents(variable);
  return member == variable || std::count(parents.begin(), parents.end(), member) > 0;
}

/// A variable's table with the axis of `moved` last, if that is one of its parents.
Vector with_axis_last(const BayesianNetwork& network, Index variable, Index moved) {
  const std::vector<Index>& parents = network.parents(variable);
  const Vector& table = network.table(variable);
  const Index axis = std::find(parents.begin(), parents.end(), moved) - parents.begin();
  if (axis == length(parents)) return table;
  const Shape shape = network.table_shape(variable);
  const Index inner = element_count(Shape(shape.begin() + axis + 1, shape.end()));
  const Index size = shape[axis];
  Vector result(table.size());
  for (Index cell = 0; cell < length(table); ++cell) {
    const Index others = cell / (inner * size) * inner + cell % inner;
    result[others * size + cell / inner % size] = table[cell];
  }
  return result;
}

/// The part for one state of a parent, of numbers that have an axis for each discrete parent.
Vector given_state(const BayesianNetwork& network, Index variable, const Vector& numbers, Index parent,
                   Index state) {
  Index inner = length(numbers);
  for (const Index other : network.parents(variable)) {
    const Index size = std::max<Index>(length(network.states(other)), 1);
    inner /= size;
    if (other != parent) continue;
    Vector part;
    for (Index cell = 0; cell < length(numbers); ++cell) {
      if (cell / inner % size == state) part.push_back(numbers[cell]);
    }
    return part;
  }
  return numbers;
}

}  // namespace

NetworkClassifier::Scorer::Scorer(BayesianNetwork network)
    : network_(std::move(network)),
      n_features_(network_.n_variables() - 1),
      n_classes_(length(network_.states(n_features_))),
      width_(round_up(n_classes_, kernels::kPadding)),
      minus_log_marginal_(network_.marginals({}, {n_features_})[0]),
      network_plan_(network_.scoring_plan()) {
  for (double& value : minus_log_marginal_) value = value > 0 ? -std::log(value) : -kInfinity;
  for (Index j = 0; j <= n_features_; ++j)
    n_states_.push_back(static_cast<double>(network_.states(j).size()));
  for (Index j = 0; j <= n_features_; ++j) {
    if (n_states_[j] > 0) {
      add_table(j);
    } else {
      add_measurement(j);
    }
  }
}

void NetworkClassifier::Scorer::add_measurement(Index variable) {
  Measurement own{variable};
  own.law = network_.gaussian(variable);
  Index stride = length(own.law.variance);
  for (const Index parent : network_.parents(variable)) {
    const Index n_states = length(network_.states(parent));
    stride /= std::max<Index>(n_states, 1);
    if (n_states == 0) {
      own.inputs.push_back(parent);
    } else if (parent == n_features_) {
      own.class_stride = stride;
    } else {
      own.lookup.strides.emplace_back(parent, stride);
    }
  }
  own.log_peaks = own.law.variance;
  for (double& value : own.log_peaks) {
    require(value > 0, "a variance of '", network_.name(variable), "' is too small for a double; rescale it");
    value = -0.5 * (kLogTwoPi + std::log(value));
  }
  measurements_.push_back(std::move(own));
}

void NetworkClassifier::Scorer::add_table(Index variable) {
  const bool has_class = is_in_family(network_, variable, n_features_);
  const Index width = has_class ? width_ : 1;
  const Index used = has_class ? n_classes_ : 1;
  Vector& logs = has_class ? class_logs_ : common_logs_;
  const Index first = length(logs) / width;
  Lookup lookup{static_cast<double>(first), {}};
  std::vector<Index> family = network_.parents(variable);
  family.push_back(variable);
  Index n_entries = 1;
  for (auto member = family.rbegin(); member != family.rend(); ++member) {
    if (*member == n_features_) continue;
    lookup.strides.emplace_back(*member, n_entries);
    n_entries *= length(network_.states(*member));
  }
  (has_class ? class_lookups_ : common_lookups_).push_back(std::move(lookup));

  const Vector table = with_axis_last(network_, variable, n_features_);
  logs.resize((first + n_entries) * width);
  for (Index cell = 0; cell < length(table); ++cell) {
    logs[(first + cell / used) * width + cell % used] = std::log(table[cell]);
  }
}

inline double NetworkClassifier::Scorer::Lookup::entry(const double* row) const {
  double position = first;
  for (const auto& [feature, stride] : strides) position += row[feature] * stride;
  return position;
}

void NetworkClassifier::Scorer::Measurement::add_log_densities(const double* row, Span<double> sums) const {
  auto entry = static_cast<Index>(lookup.entry(row));
  for (double& sum : sums) {
    const double* coefficients = law.coefficients.data() + entry * length(inputs);
    double residual = row[feature] - law.intercept[entry];
    for (Index i = 0; i < length(inputs); ++i) residual -= coefficients[i] * row[inputs[i]];
    sum += log_peaks[entry] - 0.5 * residual * (residual / law.variance[entry]);
    entry += class_stride;
  }
}

BayesianNetwork NetworkClassifier::Scorer::given_class(Index class_number) const {
  require(network_.parents(n_features_).empty(), "the class has parents in this network, so it has no ",
          "density of its own; query the network, or fit structure='tan' or 'augmented'");
  std::vector<NetworkVariable> variables;
  for (Index j = 0; j < n_features_; ++j) {
    NetworkVariable variable{network_.name(j), network_.states(j), {}, {}};
    for (const Index parent : network_.parents(j)) {
      if (parent != n_features_) variable.parents.push_back(network_.name(parent));
    }
    const auto part = [&](const Vector& table) {
      return given_state(network_, j, table, n_features_, class_number);
    };
    if (variable.states.empty()) {
      const LinearGaussian all = network_.gaussian(j);
      variable.gaussian = {part(all.intercept), part(all.coefficients), part(all.variance)};
    } else {
      variable.table = part(network_.table(j));
    }
    variables.push_back(std::move(variable));
  }
  BayesianNetworkOptions options;
  options.memory_limit = network_.options().memory_limit;
  return BayesianNetwork(std::move(variables), options);
}

ScoringPlan NetworkClassifier::Scorer::plan() const {
  const Index own =
      kTileRows * (n_features_ + 1) + round_up(n_classes_, kTileRows) + round_up(n_features_ + 1, kTileRows);
  return {kTileRows, own + network_plan_.scratch_size, static_cast<double>(n_features_ * (n_classes_ + 6))};
}

/// Turns states that the fit never saw into NaN, and returns whether the row has any.
bool NetworkClassifier::Scorer::marks_gaps(const DataView& rows, Index r, double* row) const {
  if (measurements_.empty() && kernels::counts().are_states(row, n_states_.data(), n_features_)) return false;
  bool has_gap = false;
  for (Index j = 0; j < n_features_; ++j) {
    if (n_states_[j] == 0) {
      has_gap = has_gap || std::isnan(row[j]);
    } else if (!(row[j] < n_states_[j])) {
      row[j] = kNaN;
      has_gap = true;
    } else if (row[j] < 0 || static_cast<double>(static_cast<Index>(row[j])) != row[j]) {
      fail(rows.column_label(j), " must hold state numbers, but row ", rows.source_row(r), " is ", row[j]);
    }
  }
  return has_gap;
}

void NetworkClassifier::Scorer::score_complete(const double* row, double* entries, double* sums) const {
  double common = 0;
  for (const Lookup& lookup : common_lookups_) common += common_logs_[static_cast<Index>(lookup.entry(row))];
  for (Index c = 0; c < width_; ++c) sums[c] = c < n_classes_ ? minus_log_marginal_[c] + common : 0;
  for (Index i = 0; i < length(class_lookups_); ++i) entries[i] = class_lookups_[i].entry(row);
  kernels::counts().add_rows(class_logs_.data(), width_, entries, length(class_lookups_), sums);
  for (const Measurement& measurement : measurements_) measurement.add_log_densities(row, {sums, n_classes_});
}

void NetworkClassifier::Scorer::score(const DataView& rows, const ScoreBlock& out, double* scratch) const {
  const Index width = n_features_ + 1;
  double* cases = scratch;
  double* sums = cases + kTileRows * width;
  double* entries = sums + round_up(n_classes_, kTileRows);
  double* network_scratch = entries + round_up(width, kTileRows);
  pack_rows(rows, nullptr, cases, width, Missing::allow);

  std::array<Index, kTileRows> incomplete{};
  Index n_incomplete = 0;
  for (Index r = 0; r < rows.rows(); ++r) {
    double* row = cases + r * width;
    if (marks_gaps(rows, r, row)) {
      if (n_incomplete < r) std::copy_n(row, n_features_, cases + n_incomplete * width);
      incomplete[n_incomplete++] = r;
    } else {
      score_complete(row, entries, sums);
      for (Index c = 0; c < n_classes_; ++c) out.values[c * out.stride + r] = sums[c];
    }
  }
  for (Index c = 0; c < n_classes_ && n_incomplete > 0; ++c) {
    for (Index i = 0; i < n_incomplete; ++i) cases[i * width + n_features_] = static_cast<double>(c);
    network_.score_any_block(DataView(cases, n_incomplete, width), sums, network_scratch);
    for (Index i = 0; i < n_incomplete; ++i) {
      out.values[c * out.stride + incomplete[i]] = sums[i] + minus_log_marginal_[c];
    }
  }
}

}  // namespace patrec
