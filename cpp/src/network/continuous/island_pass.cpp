#include "network/continuous/island_pass.hpp"

#include <algorithm>

#include "network/continuous/moment_cell.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec::network {
namespace {

constexpr Index kConfigurationsBetweenInterruptChecks = 64;

void check_interrupt_after(Index configuration) {
  if ((configuration + 1) % kConfigurationsBetweenInterruptChecks == 0) check_interrupt();
}

}  // namespace

void IslandPass::collect(const Islands& islands, Index row, const Posteriors& posteriors, double* memory,
                         double point_mass_nats) {
  point_mass_nats_ = point_mass_nats;
  has_charged_ = false;
  islands_ = &islands;
  row_ = row;
  scratch_ = memory;
  memory += islands.scratch_size();
  tables_.resize(islands.size());
  memories_.resize(islands.size());
  log_scale_ = 0;
  for (Index island = 0; island < islands.size(); ++island) {
    const auto cells = static_cast<Index>(graph_.cells(islands.switches(island)));
    const Scope members = islands.members(island);
    const bool is_wanted =
        (goal_ == Goal::marginals || goal_ == Goal::families) &&
        std::any_of(members.begin(), members.end(), [&](Index v) { return posteriors.starts[v] >= 0; });
    tables_[island] = {memory, is_wanted ? memory + cells : nullptr};
    memories_[island] = memory + 2 * cells;
    log_scale_ +=
        tabulate(islands, island, row, memory, memories_[island], islands.size_of(island), scratch_);
    memory += cells * (2 + islands.size_of(island));
  }
}

double IslandPass::tabulate(const Islands& islands, Index island, Index row, double* logs, double* memory,
                            Index stride, double* scratch) {
  const Code* observed = &cases_.states[row * graph_.size()];
  if (states_row_ != row) states_.assign(observed, observed + graph_.size());
  states_row_ = row;
  const Scope switches = islands.switches(island);
  const auto cells = static_cast<Index>(graph_.cells(switches));
  const Index first = islands.members(island)[0];
  point_masses_.assign(cells, 0);
  Index most_point_masses = 0;
  for (Index c = 0; c < cells; ++c) {
    check_interrupt_after(c);
    graph_.select_cell(switches, c, states_.data());
    if (!agrees(switches, observed, states_.data())) {
      logs[c] = -kInfinity;
    } else if (graph_[first].kind == VariableKind::density) {
      logs[c] = leaf_scores_(first, row, graph_.cell(graph_[first].switches, states_.data()));
    } else {
      const Likelihood likelihood = islands.collect(
          island,
          {graph_, states_.data(), cases_.values_from(row * graph_.size()), memory + c * stride, scratch});
      logs[c] = likelihood.log_density();
      if (logs[c] > -kInfinity) point_masses_[c] = likelihood.n_point_masses();
      most_point_masses = std::max(most_point_masses, point_masses_[c]);
    }
  }
  for (Index c = 0; c < cells; ++c) {
    has_charged_ = has_charged_ || (logs[c] > -kInfinity && point_masses_[c] < most_point_masses);
    logs[c] -= point_mass_nats_ * static_cast<double>(most_point_masses - point_masses_[c]);
  }
  const double peak = *std::max_element(logs, logs + cells);
  if (peak == -kInfinity) return 0;
  for (Index c = 0; c < cells; ++c) logs[c] -= peak;
  return peak;
}

IslandCase IslandPass::configured(Index island, Index configuration) {
  graph_.select_cell(islands_->switches(island), configuration, states_.data());
  return {graph_, states_.data(), cases_.values_from(row_ * graph_.size()),
          memories_[island] + configuration * islands_->size_of(island), scratch_};
}

void IslandPass::distribute(const Posteriors& posteriors) {
  marginal_cells_.clear();
  for (Index island = 0; island < islands_->size(); ++island) {
    if (tables_[island].posterior == nullptr) continue;
    for (const Index v : islands_->members(island)) {
      if (goal_ == Goal::families)
        std::fill(posteriors.values + posteriors.starts[v], posteriors.values + posteriors.starts[v + 1],
                  0.0);
    }
    if (goal_ == Goal::marginals && islands_->switches(island).empty()) {
      write_only_configuration(island, posteriors);
      continue;
    }
    if (goal_ == Goal::marginals && marginal_cells_.empty())
      marginal_cells_.resize(graph_.size() * moment_cell_size(1));
    mix(island, posteriors);
    for (const Index v : islands_->members(island)) {
      if (goal_ == Goal::families || posteriors.starts[v] < 0) continue;
      const double* cell = &marginal_cells_[v * moment_cell_size(1)];
      posteriors.values[posteriors.starts[v]] = cell[1];
      posteriors.values[posteriors.starts[v] + 1] = cell[2] / cell[0];
    }
  }
}

void IslandPass::write_only_configuration(Index island, const Posteriors& posteriors) {
  if (!(tables_[island].posterior[0] > 0)) return;
  const IslandCase in = configured(island, 0);
  islands_->distribute(island, in);
  for (const Index v : islands_->members(island)) {
    if (posteriors.starts[v] < 0) continue;
    double cell[moment_cell_size(1)];
    islands_->moments(v, {&v, 1}, in, cell);
    std::copy_n(cell + 1, 2, posteriors.values + posteriors.starts[v]);
  }
}

// Adds each configuration's moments, by its posterior, to those of the marginals or of the families.
void IslandPass::mix(Index island, const Posteriors& posteriors) {
  const auto cells = static_cast<Index>(graph_.cells(islands_->switches(island)));
  for (Index c = 0; c < cells; ++c) {
    check_interrupt_after(c);
    const double weight = tables_[island].posterior[c];
    if (!(weight > 0)) continue;
    const IslandCase in = configured(island, c);
    islands_->distribute(island, in);
    for (const Index v : islands_->members(island)) {
      if (posteriors.starts[v] < 0) continue;
      const Graph::Node& node = graph_[v];
      family_.clear();
      if (goal_ == Goal::families) family_ = node.inputs;
      if (node.kind == VariableKind::gaussian) family_.push_back(v);
      const Index size = moment_cell_size(length(family_));
      cell_.resize(size);
      islands_->moments(v, family_, in, cell_.data());
      double* into = goal_ == Goal::families ? posteriors.values + posteriors.starts[v] +
                                                   graph_.cell(node.switches, in.states) * size
                                             : &marginal_cells_[v * size];
      merge_moment_cell(into, cell_.data(), weight, length(family_));
    }
  }
}

void IslandPass::draw(const Code* states, Random* random, double* values) const {
  for (Index island = 0; island < length(tables_); ++island) {
    double* memory =
        memories_[island] + graph_.cell(islands_->switches(island), states) * islands_->size_of(island);
    islands_->draw(island, {graph_, states, values, memory, nullptr}, random, values);
  }
}

}  // namespace patrec::network
