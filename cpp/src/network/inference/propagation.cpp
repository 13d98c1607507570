#include "network/inference/propagation.hpp"

#include <cfenv>
#include <cmath>
#include <limits>

#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec::network {
namespace {

constexpr int kRangeErrors = FE_UNDERFLOW | FE_OVERFLOW;
constexpr Index kStepsBetweenInterruptChecks = 512;

void clear_range_errors() {
  // Testing is much cheaper than clearing.
  if (std::fetestexcept(kRangeErrors) != 0) std::feclearexcept(kRangeErrors);
}

void check_interrupt_at(Index step) {
  if (step % kStepsBetweenInterruptChecks != kStepsBetweenInterruptChecks - 1) return;
  // A monitor runs the user's code, which may clear the flags: numpy does so in every operation.
  const int raised = std::fetestexcept(kRangeErrors);
  check_interrupt();
  if (raised != 0) std::feraiseexcept(raised);
}

void log_sum(const double* block, double* factor, const kernels::BlockMap& map, Index lanes) {
  for (Index k = 0; k < map.n_kept; ++k) {
    for (Index r = 0; r < map.run * lanes; ++r) {
      const double* cells = block + map.kept[2 * k] * lanes + r;
      double& total = factor[map.kept[2 * k + 1] * lanes + r];
      double peak = total;
      for (Index d = 0; d < map.n_dropped; ++d) peak = std::max(peak, cells[map.dropped[d] * lanes]);
      if (peak == -kInfinity) continue;
      double sum = std::exp(total - peak);
      for (Index d = 0; d < map.n_dropped; ++d) sum += std::exp(cells[map.dropped[d] * lanes] - peak);
      total = peak + std::log(sum);
    }
  }
}

}  // namespace

struct Propagation::Arithmetic {
  bool as_logs;
  double one;
  double zero;
  kernels::FactorKernels::Combine combine;
  kernels::FactorKernels::Reduce sum;
};

double Propagation::memory_size(const JunctionTree& tree, Goal goal, Index lanes) {
  const auto block = static_cast<double>(tree.largest_block());
  const double tables = goal == Goal::evidence ? block : tree.cells();
  return (2 * tree.separator_cells() + tables) * static_cast<double>(lanes) + (lanes > 1 ? block : 0);
}

void Propagation::run(const JunctionTree& tree, const Cases& cases, const Posteriors& posteriors,
                      double* memory) {
  tree_ = &tree;
  cases_ = cases;
  posteriors_ = posteriors;
  const Index message_size = static_cast<Index>(tree.separator_cells()) * cases.lanes;
  upward_ = memory;
  downward_ = upward_ + message_size;
  tables_ = downward_ + message_size;
  single_lane_block_ =
      tables_ +
      (goal_ == Goal::evidence ? tree.largest_block() : static_cast<Index>(tree.cells())) * cases.lanes;

  // No compiler can move arithmetic past a test of the flags: it is done in kernels that are called
  // through pointers, or stored in memory that they see.
  clear_range_errors();
  collect({false, 1, 0, kernels_.multiply, kernels_.sum});
  // Later underflow is harmless: it loses only posteriors below 1e-308.
  bool is_exact = std::fetestexcept(kRangeErrors) == 0;
  if (is_exact) {
    distribute();
    is_exact = std::fetestexcept(FE_OVERFLOW) == 0;
  }
  if (!is_exact) {
    collect({true, 0, -kInfinity, kernels_.add, log_sum});
    distribute();
  }
  if (goal_ == Goal::samples) accumulate_for_draws();
}

void Propagation::collect(const Arithmetic& arithmetic) {
  log_evidence_.fill(0);
  for (Index c = 0; c < length(tree_->cliques()); ++c) {
    check_interrupt_at(c);
    const Clique& clique = tree_->cliques()[c];
    gather_inputs(c, arithmetic.as_logs);
    multiply_and_reduce(clique, arithmetic);
    if (clique.is_rescaled || arithmetic.as_logs) rescale_message(clique, arithmetic.as_logs);
    if (arithmetic.as_logs && goal_ != Goal::evidence) exponentiate(clique);
  }
}

void Propagation::gather_inputs(Index clique, bool as_logs) {
  shared_inputs_.clear();
  lane_inputs_.clear();
  n_temporaries_ = 0;
  for (const Link& link : tree_->links(clique)) {
    if (link.kind == Link::Kind::table) {
      const Vector& table = graph_[link.id].table;
      const double* values = as_logs ? logarithms_of(table.data(), length(table)) : table.data();
      shared_inputs_.push_back({values + slice_start(link), tree_->map(link.projection)});
    } else if (link.kind == Link::Kind::island) {
      const double* logs = cases_.islands[link.id].logs;
      const auto cells = static_cast<Index>(graph_.cells(tree_->scope(link)));
      shared_inputs_.push_back({as_logs ? logs : exponentials_of(logs, cells), tree_->map(link.projection)});
    } else if (link.kind == Link::Kind::child) {
      const Clique& child = tree_->cliques()[link.id];
      lane_inputs_.push_back(
          {child.is_rescaled || as_logs ? downward(child) : upward(child), tree_->map(link.projection)});
    } else if (link.kind == Link::Kind::finding) {
      const double* values = likelihood_of(link.id);
      if (values == nullptr) continue;
      if (as_logs) values = logarithms_of(values, graph_.n_states(link.id) * cases_.lanes);
      lane_inputs_.push_back({values, tree_->map(link.projection)});
    }
  }
}

// States x lanes, or null if no case has evidence on the variable. Soft evidence comes in one lane.
const double* Propagation::likelihood_of(Index variable) {
  if (cases_.likelihoods != nullptr && cases_.likelihoods[variable] != nullptr) {
    return cases_.likelihoods[variable];
  }
  std::array<Code, kernels::kCaseLanes> observed{};
  observed.fill(kUnobserved);
  Code highest = kUnobserved;
  for (Index lane = 0; lane < cases_.count; ++lane) {
    observed[lane] = cases_.states[lane * graph_.size() + variable];
    highest = std::max(highest, observed[lane]);
  }
  if (highest == kUnobserved) return nullptr;
  double* values = temporary(graph_.n_states(variable) * cases_.lanes);
  for (Code state = 0; state < graph_.n_states(variable); ++state) {
    for (Index lane = 0; lane < cases_.lanes; ++lane) {
      // Without a branch, which would be unpredictable.
      values[state * cases_.lanes + lane] = int{observed[lane] == kUnobserved} + int{observed[lane] == state};
    }
  }
  return values;
}

const double* Propagation::logarithms_of(const double* values, Index count) {
  double* logarithms = temporary(count);
  std::transform(values, values + count, logarithms, [](double value) { return std::log(value); });
  return logarithms;
}

const double* Propagation::exponentials_of(const double* logs, Index count) {
  double* values = temporary(count);
  for (Index i = 0; i < count; ++i) {
    values[i] = std::exp(logs[i]);
    // Not every library's exp reports it.
    if (values[i] < std::numeric_limits<double>::min() && logs[i] > -kInfinity)
      std::feraiseexcept(FE_UNDERFLOW);
  }
  return values;
}

double* Propagation::temporary(Index size) {
  if (n_temporaries_ == length(temporaries_)) temporaries_.emplace_back();
  Vector& values = temporaries_[n_temporaries_++];
  if (length(values) < size) values.resize(size);
  return values.data();
}

void Propagation::multiply_and_reduce(const Clique& clique, const Arithmetic& arithmetic) {
  const Index lanes = cases_.lanes;
  const kernels::BlockMap separator = tree_->map(clique.separator);
  const auto reduce =
      goal_ == Goal::explanation && !clique.is_always_summed ? kernels_.maximum : arithmetic.sum;
  kernels_.fill(upward(clique), clique.separator_cells * lanes, arithmetic.zero);
  for (Index b = 0, start = 0; start < clique.cells; ++b, start += clique.block_cells) {
    check_interrupt_at(b);
    double* block = goal_ == Goal::evidence ? tables_ : table(clique) + start * lanes;
    double* shared = lanes == 1 ? block : single_lane_block_;
    kernels_.fill(shared, clique.block_cells, arithmetic.one);
    for (const auto& [values, map] : shared_inputs_)
      arithmetic.combine(shared, values + map.block_starts[b], map, 1);
    if (lanes > 1) kernels_.spread(shared, clique.block_cells, block);
    for (const auto& [values, map] : lane_inputs_) {
      arithmetic.combine(block, values + map.block_starts[b] * lanes, map, lanes);
    }
    reduce(block, upward(clique) + separator.block_starts[b] * lanes, separator, lanes);
  }
}

// Divides the message by its largest cell, which moves into the probability of the evidence.
void Propagation::rescale_message(const Clique& clique, bool as_logs) {
  const Index lanes = cases_.lanes;
  const Index size = clique.separator_cells * lanes;
  const double* message = upward(clique);
  double* rescaled = downward(clique);
  for (Index lane = 0; lane < lanes; ++lane) {
    double peak = message[lane];
    for (Index i = lane; i < size; i += lanes) peak = std::max(peak, message[i]);
    log_evidence_[lane] += as_logs ? peak : std::log(peak);
    if (as_logs) {
      const double shift = peak == -kInfinity ? 0 : peak;
      for (Index i = lane; i < size; i += lanes) rescaled[i] = message[i] - shift;
    } else {
      const double scale = peak == 0 ? 1 : 1 / peak;
      for (Index i = lane; i < size; i += lanes) rescaled[i] = message[i] * scale;
    }
  }
}

// Leaves probabilities given the separator, which need no logarithms from here on.
void Propagation::exponentiate(const Clique& clique) {
  const Index width = clique.separator_cells * cases_.lanes;
  double* totals = upward(clique);
  for (Index row = 0; row < clique.cells / clique.separator_cells; ++row) {
    double* cells = table(clique) + row * width;
    for (Index i = 0; i < width; ++i) {
      check_interrupt_at(row * width + i);
      cells[i] = totals[i] == -kInfinity ? 0 : std::exp(cells[i] - totals[i]);
    }
  }
  kernels_.fill(totals, width, 1);
}

bool Propagation::is_wanted(const Link& link) const {
  if (link.kind == Link::Kind::child) return is_needed_[link.id] != 0;
  if (link.kind == Link::Kind::island) return cases_.islands[link.id].posterior != nullptr;
  const Link::Kind read = goal_ == Goal::families ? Link::Kind::table : Link::Kind::readout;
  return link.kind == read && posteriors_.starts[link.id] >= 0;
}

// Turns into posteriors the cliques on the way to something that is wanted.
void Propagation::distribute() {
  if (posteriors_.values == nullptr) return;
  const Index lanes = cases_.lanes;
  const Index n_cliques = length(tree_->cliques());
  is_needed_.resize(n_cliques);
  for (Index c = 0; c < n_cliques; ++c) {
    const Span<const Link> links = tree_->links(c);
    is_needed_[c] =
        std::any_of(links.begin(), links.end(), [&](const Link& link) { return is_wanted(link); });
  }
  for (Index c = n_cliques - 1; c >= 0; --c) {
    check_interrupt_at(c);
    if (!is_needed_[c]) continue;
    const Clique& clique = tree_->cliques()[c];
    double* update = downward(clique);
    if (clique.parent < 0) kernels_.fill(update, lanes, 1);
    kernels_.divide(update, upward(clique), clique.separator_cells * lanes);
    gather_outputs(c);
    const kernels::BlockMap separator = tree_->map(clique.separator);
    for (Index b = 0, start = 0; start < clique.cells; ++b, start += clique.block_cells) {
      check_interrupt_at(b);
      double* block = table(clique) + start * lanes;
      kernels_.multiply(block, update + separator.block_starts[b] * lanes, separator, lanes);
      for (const auto& [values, map] : outputs_)
        kernels_.sum(block, values + map.block_starts[b] * lanes, map, lanes);
    }
  }
}

void Propagation::gather_outputs(Index clique) {
  const Index lanes = cases_.lanes;
  outputs_.clear();
  for (const Link& link : tree_->links(clique)) {
    if (!is_wanted(link)) continue;
    double* values = nullptr;
    if (link.kind == Link::Kind::child) {
      const Clique& child = tree_->cliques()[link.id];
      values = downward(child);
      kernels_.fill(values, child.separator_cells * lanes, 0);
    } else if (link.kind == Link::Kind::island) {
      values = cases_.islands[link.id].posterior;
      kernels_.fill(values, static_cast<Index>(graph_.cells(tree_->scope(link))), 0.0);
    } else {
      values = posteriors_.values + posteriors_.starts[link.id] * lanes;
      kernels_.fill(values, static_cast<Index>(graph_.cells(tree_->scope(link))) * lanes, 0);
      values += slice_start(link);
    }
    outputs_.push_back({values, tree_->map(link.projection)});
  }
}

// Running sums over the summed variables, so that a draw is a binary search.
void Propagation::accumulate_for_draws() {
  for (const Clique& clique : tree_->cliques()) {
    double* cells = table(clique);
    for (Index i = clique.separator_cells; i < clique.cells; ++i)
      cells[i] += cells[i - clique.separator_cells];
  }
}

// From the roots down, `choose(cells, count, stride)` picks one of the cells of each clique that
// agree with the states chosen so far.
template <class Choose>
void Propagation::descend(Index lane, Code* states, const Choose& choose) const {
  for (Index c = length(tree_->cliques()) - 1; c >= 0; --c) {
    const Clique& clique = tree_->cliques()[c];
    if (clique.is_always_summed) continue;
    const Scope variables = tree_->variables(c);
    const Scope separator(variables.data() + clique.n_summed, variables.size() - clique.n_summed);
    const Index chosen = choose(table(clique) + graph_.cell(separator, states) * cases_.lanes + lane,
                                clique.cells / clique.separator_cells, clique.separator_cells * cases_.lanes);
    graph_.select_cell({variables.data(), clique.n_summed}, chosen, states);
  }
}

void Propagation::explain(Index lane, Code* states) const {
  descend(lane, states, [](const double* cells, Index count, Index stride) {
    Index best = 0;
    for (Index i = 1; i < count; ++i) best = cells[i * stride] > cells[best * stride] ? i : best;
    return best;
  });
}

void Propagation::draw(Random& random, Code* states) const {
  descend(0, states, [&](const double* sums, Index count, Index stride) {
    // The target is positive, so a cell of probability zero is never the first to reach it.
    const double target = (1 - random.uniform()) * sums[(count - 1) * stride];
    Index low = 0;
    for (Index high = count - 1; low < high;) {
      const Index middle = (low + high) / 2;
      if (sums[middle * stride] < target) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  });
}

}  // namespace patrec::network
