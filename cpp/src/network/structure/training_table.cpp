#include "network/structure/training_table.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "density/discrete/joint_counts.hpp"
#include "model/pack.hpp"
#include "network/graph/suggest.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/order.hpp"
#include "runtime/parallel.hpp"

namespace patrec::structure {
namespace {

constexpr std::int16_t kGap = -1;

void require_few_states(const std::string& name, const Categories& states) {
  require(length(states) <= kMaxLearnedStates, "'", name, "' has ", states.size(),
          " distinct values, and the limit is ", kMaxLearnedStates,
          "; name measurements in continuous or put them into bins, and drop identifiers");
}

}  // namespace

TrainingTable::TrainingTable(const DataView& x, const Schema& schema,
                             const std::vector<std::string>& continuous) {
  require(!x.is_sparse(), "a network's structure is learned from dense data, not sparse");
  require(x.cols() > 0 && x.total_weight() > 0, "the data needs a column, and a row of positive weight");
  require(x.cols() <= kMaxLearnedVariables, "the data has ", x.cols(), " columns, and the limit is ",
          kMaxLearnedVariables, "; select some");
  for (const Index listed : {length(schema.columns), length(schema.categories)}) {
    require(listed == 0 || listed == x.cols(), "the schema has ", listed, " columns, and the data ",
            x.cols());
  }
  variables_.resize(x.cols());
  for (Index j = 0; j < x.cols(); ++j) {
    variables_[j].name = schema.columns.empty() ? concat("x", j) : schema.columns[j];
    if (!schema.categories.empty()) variables_[j].states = schema.categories[j];
    require_few_states(name(j), variables_[j].states);
  }
  for (const std::string& measured : continuous) {
    Variable& variable = variables_[index_of(measured, "continuous")];
    require(variable.states.empty(), "'", measured, "' has categories, so it cannot be continuous");
    variable.values = std::make_shared<Vector>();
  }
  read_rows(x);
}

TrainingTable TrainingTable::with_rows(const DataView& x) const {
  TrainingTable table = *this;
  table.read_rows(x);
  return table;
}

void TrainingTable::read_rows(const DataView& x) {
  rows_ = x.rows();
  total_weight_ = x.total_weight();
  weights_ = std::make_shared<Vector>(x.is_weighted() ? rows_ : 0);
  for (Index r = 0; r < length(*weights_); ++r) (*weights_)[r] = x.weight(r);
  const double cost = 2.0 * rows_ * x.cols();
  parallel_for(x.cols(), cost, [&](Index j, int /*worker*/) {
    if (is_discrete(j)) {
      variables_[j].codes = std::make_shared<std::vector<std::int16_t>>(rows_);
    } else {
      variables_[j].values = std::make_shared<Vector>(rows_);
    }
  });
  WorkerScratch<> tiles(x.cols() * kTileRows);
  parallel_blocks(rows_, kTileRows, 4.0 * x.cols(), [&](Index begin, Index count, int worker) {
    const DataView rows = x.slice(begin, count);
    double* tile = tiles[worker];
    pack_tile(rows, nullptr, tile, Missing::allow);
    for (Index j = 0; j < x.cols(); ++j) {
      if (is_discrete(j)) {
        read_codes(rows, j, tile + j * kTileRows, begin);
      } else {
        std::copy_n(tile + j * kTileRows, count, variables_[j].values->begin() + begin);
      }
    }
  });
  parallel_for(x.cols(), cost, [&](Index j, int /*worker*/) { describe(variables_[j]); });
  update_view();
}

void TrainingTable::read_codes(const DataView& rows, Index column, const double* cells,
                               Index first_row) const {
  const Index limit = n_states(column) > 0 ? n_states(column) : kMaxLearnedStates;
  std::int16_t* codes = variables_[column].codes->data() + first_row;
  for (Index r = 0; r < rows.rows(); ++r) {
    const double value = cells[r];
    codes[r] = value >= 0 && value < limit ? static_cast<std::int16_t>(value) : kGap;
    if (codes[r] != value && !std::isnan(value)) {
      fail(rows.column_label(column), " must hold whole numbers from 0 to ", limit - 1, ", but row ",
           rows.source_row(r), " is ", value,
           "; name it in continuous, or pass a data frame to have its values numbered");
    }
  }
}

void TrainingTable::describe(Variable& variable) {
  if (variable.values) {
    double lowest = kInfinity;
    double highest = -kInfinity;
    variable.has_gaps = false;
    for (const double value : *variable.values) {
      lowest = std::min(lowest, value);
      highest = std::max(highest, value);
      variable.has_gaps = variable.has_gaps || std::isnan(value);
    }
    variable.is_constant = !(highest > lowest);
    return;
  }
  std::int16_t lowest = 0;
  std::int16_t highest = 0;
  for (const std::int16_t code : *variable.codes) {
    lowest = std::min(lowest, code);
    highest = std::max(highest, code);
  }
  variable.has_gaps = lowest == kGap;
  if (variable.states.empty()) {
    std::vector<Value> numbers(highest + 1);
    for (Index state = 0; state <= highest; ++state) numbers[state] = state;
    variable.states = std::move(numbers);
  }
  variable.is_constant = variable.states.size() == 1;
}

void TrainingTable::append(std::string name, std::vector<Value> states, Span<const std::int32_t> codes) {
  Variable variable{std::move(name), std::move(states),
                    std::make_shared<std::vector<std::int16_t>>(codes.begin(), codes.end())};
  require_few_states(variable.name, variable.states);
  describe(variable);
  variables_.push_back(std::move(variable));
  update_view();
}

// Free of units and of the order of states: the chance that two rows agree, or the mean standard offset.
double TrainingTable::fingerprint(Index variable) const {
  double sum = 0;
  if (is_discrete(variable)) {
    for (const double count : counts({variable})) sum += count * count;
    return sum;
  }
  if (is_constant(variable)) return 0;
  const FitContext own = FitContext::describe(view_.select_columns({variable}), Missing::allow);
  for (Index r = 0; r < rows_; ++r) {
    const double value = values(variable)[r];
    if (!std::isnan(value)) sum += view_.weight(r) * std::abs(value - own.mean[0]);
  }
  return sum / std::sqrt(own.variance[0]);
}

std::vector<Index> TrainingTable::canonical_order() const {
  Vector prints(n_variables());
  parallel_for(n_variables(), 4.0 * rows_ * n_variables(),
               [&](Index j, int /*worker*/) { prints[j] = fingerprint(j); });
  const auto key = [&](Index j) {
    return std::tuple<bool, double, const std::string&>(!is_discrete(j), prints[j], name(j));
  };
  return stable_order(n_variables(), [&](Index a, Index b) { return key(a) < key(b); });
}

TrainingTable TrainingTable::reordered(const std::vector<Index>& order) const {
  TrainingTable table = *this;
  for (Index j = 0; j < n_variables(); ++j) table.variables_[j] = variables_[order[j]];
  table.update_view();
  return table;
}

void TrainingTable::update_view() {
  std::vector<Column> columns(variables_.size());
  for (Index j = 0; j < n_variables(); ++j) {
    columns[j] = is_discrete(j) ? Column{codes(j).data(), DType::i16, sizeof(std::int16_t)}
                                : Column{values(j).data(), DType::f64, sizeof(double)};
  }
  view_ = DataView::of_columns(std::move(columns), rows_);
  if (!weights().empty()) view_ = view_.with_weights(weights());
}

Index TrainingTable::index_of(const std::string& name, const char* argument) const {
  for (Index j = 0; j < n_variables(); ++j) {
    if (variables_[j].name == name) return j;
  }
  std::vector<std::string> names;
  names.reserve(variables_.size());
  for (const Variable& variable : variables_) names.push_back(variable.name);
  fail("in ", argument, ": the network has no variable '", name, "'", network::suggest(name, names));
}

bool TrainingTable::has_gaps() const {
  return std::any_of(variables_.begin(), variables_.end(),
                     [](const Variable& variable) { return variable.has_gaps; });
}

Shape TrainingTable::shape_of(const std::vector<Index>& variables) const {
  Shape sizes;
  for (const Index variable : variables) sizes.push_back(n_states(variable));
  return sizes;
}

Array<double> TrainingTable::counts(const std::vector<Index>& variables) const {
  return joint_counts(view_, variables, shape_of(variables));
}

BayesianNetwork TrainingTable::fitted_network(const Parents& parents, std::optional<double> alpha,
                                              Calibration calibration, Index memory_limit) const {
  std::vector<NetworkVariable> variables(variables_.size());
  for (Index child = 0; child < n_variables(); ++child) {
    variables[child].name = name(child);
    variables[child].states = variables_[child].states;
    if (!is_discrete(child)) variables[child].gaussian.emplace();
    for (const Index parent : parents[child]) variables[child].parents.push_back(name(parent));
  }
  BayesianNetwork::Options options;
  options.alpha = alpha;
  options.calibration = calibration;
  options.memory_limit = memory_limit;
  BayesianNetwork network(std::move(variables), options);
  network.fit(view_);
  return network;
}

}  // namespace patrec::structure
