#include "network/learning/code_table.hpp"

#include <cmath>

#include "density/discrete/joint_counts.hpp"
#include "model/pack.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec::structure {
namespace {

constexpr std::int16_t kGap = -1;

void require_few_states(const NetworkVariable& variable) {
  require(length(variable.states) <= kMaxLearnedStates, "'", variable.name, "' has ", variable.states.size(),
          " distinct values, and the limit is ", kMaxLearnedStates,
          "; put measurements into a few bins, and drop identifiers");
}

}  // namespace

CodeTable::CodeTable(const DataView& x, const Schema& schema)
    : rows_(x.rows()), total_weight_(x.total_weight()) {
  require(!x.is_sparse(), "a network's structure is learned from dense data, not sparse");
  require(x.cols() > 0 && total_weight_ > 0, "the data needs a column, and a row of positive weight");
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
    require_few_states(variables_[j]);
  }
  if (x.is_weighted()) {
    weights_.resize(rows_);
    for (Index r = 0; r < rows_; ++r) weights_[r] = x.weight(r);
  }
  read_codes(x);
  number_missing_states();
  update_view();
}

void CodeTable::read_codes(const DataView& x) {
  codes_.resize(x.cols());
  parallel_for(x.cols(), 2.0 * rows_ * x.cols(), [&](Index j, int /*worker*/) { codes_[j].resize(rows_); });
  WorkerScratch<> tiles(x.cols() * kTileRows);
  parallel_blocks(rows_, kTileRows, 4.0 * x.cols(), [&](Index begin, Index count, int worker) {
    double* tile = tiles[worker];
    pack_tile(x.slice(begin, count), nullptr, tile, Missing::allow);
    for (Index j = 0; j < x.cols(); ++j) {
      const Index limit = n_states(j) > 0 ? n_states(j) : kMaxLearnedStates;
      for (Index r = 0; r < count; ++r) {
        const double value = tile[j * kTileRows + r];
        const auto code = value >= 0 && value < limit ? static_cast<std::int16_t>(value) : kGap;
        if (code != value && !std::isnan(value)) {
          fail(x.column_label(j), " must hold whole numbers from 0 to ", limit - 1, ", but row ",
               x.source_row(begin + r), " is ", value, "; pass a data frame to have its values numbered");
        }
        codes_[j][begin + r] = code;
      }
    }
  });
}

void CodeTable::number_missing_states() {
  for (Index j = 0; j < n_variables(); ++j) {
    if (n_states(j) > 0) continue;
    check_interrupt();
    const Index highest = std::max<Index>(*std::max_element(codes_[j].begin(), codes_[j].end()), 0);
    for (Index state = 0; state <= highest; ++state) variables_[j].states.emplace_back(state);
  }
}

void CodeTable::append(std::string name, std::vector<Value> states, Span<const std::int32_t> codes) {
  variables_.push_back({std::move(name), std::move(states), {}, {}});
  require_few_states(variables_.back());
  codes_.emplace_back(codes.begin(), codes.end());
  update_view();
}

void CodeTable::update_view() {
  std::vector<Column> columns;
  columns.reserve(codes_.size());
  for (const auto& codes : codes_) columns.push_back({codes.data(), DType::i16, sizeof(std::int16_t)});
  view_ = DataView::of_columns(std::move(columns), rows_);
  if (!weights_.empty()) view_ = view_.with_weights(weights_);
}

Index CodeTable::index_of(const std::string& name, const char* argument) const {
  for (Index j = 0; j < n_variables(); ++j) {
    if (variables_[j].name == name) return j;
  }
  // A network of these variables refuses the name with the nearest ones.
  try {
    return BayesianNetwork(variables_).index_of(name);
  } catch (const InvalidArgument& error) {
    fail("in ", argument, ": ", error.what());
  }
}

Schema CodeTable::schema() const {
  Schema schema;
  for (const NetworkVariable& variable : variables_) {
    schema.columns.push_back(variable.name);
    schema.categories.emplace_back(variable.states);
  }
  return schema;
}

bool CodeTable::has_gaps() const {
  return std::any_of(codes_.begin(), codes_.end(), [](const auto& codes) {
    check_interrupt();
    return std::find(codes.begin(), codes.end(), kGap) != codes.end();
  });
}

Shape CodeTable::shape_of(const std::vector<Index>& variables) const {
  Shape sizes;
  for (const Index variable : variables) sizes.push_back(n_states(variable));
  return sizes;
}

Array<double> CodeTable::counts(const std::vector<Index>& variables) const {
  return joint_counts(view_, variables, shape_of(variables));
}

BayesianNetwork CodeTable::fitted_network(const Parents& parents, double alpha, Index memory_limit) const {
  std::vector<NetworkVariable> variables = variables_;
  for (Index child = 0; child < n_variables(); ++child) {
    for (const Index parent : parents[child]) variables[child].parents.push_back(name(parent));
  }
  BayesianNetwork::Options options;
  options.alpha = alpha;
  options.memory_limit = memory_limit;
  BayesianNetwork network(std::move(variables), options);
  network.fit(view_);
  return network;
}

}  // namespace patrec::structure
