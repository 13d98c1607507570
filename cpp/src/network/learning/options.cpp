#include <cmath>

#include "patrec/network_learning.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

constexpr Index kMaxSteps = 1'000'000'000;
const std::initializer_list<const char*> kScores = {"bic", "bdeu"};
const std::initializer_list<const char*> kStructures = {"tan", "naive", "augmented", "hill-climb"};

State arcs_state(const std::vector<NetworkArc>& arcs) {
  State state = State::list();
  for (const NetworkArc& arc : arcs) state.push(std::vector<std::string>{arc.parent, arc.child});
  return state;
}

std::vector<NetworkArc> read_arcs(const State& options, const char* name) {
  std::vector<NetworkArc> arcs;
  if (!options.has(name)) return arcs;
  for (const State& pair : options[name].items()) {
    const std::vector<std::string> ends = pair.texts();
    require(ends.size() == 2, name, " must list pairs of a parent and a child");
    arcs.push_back({ends[0], ends[1]});
  }
  return arcs;
}

void require_pseudo_count(double alpha) {
  require(alpha >= 0 && std::isfinite(alpha), "alpha must be finite and at least 0; got ", alpha);
}

void require_no_constraints(const StructureSearchOptions& search, const char* remedy) {
  require(search.required_arcs.empty() && search.forbidden_arcs.empty() && !search.max_parents,
          "max_parents, required_arcs and forbidden_arcs apply to hill climbing alone; leave them out, or "
          "pass ",
          remedy);
}

}  // namespace

void StructureSearchOptions::validate() const {
  require(equivalent_sample_size > 0 && std::isfinite(equivalent_sample_size),
          "equivalent_sample_size must be finite and above 0; got ", equivalent_sample_size);
  require(max_parents.value_or(0) >= 0, "max_parents must be at least 0; got ", max_parents.value_or(0));
  require(tabu_length >= 0 && tabu_length <= kMaxSteps, "tabu_length must be from 0 to ", kMaxSteps, "; got ",
          tabu_length);
  require(patience >= 0, "patience must be at least 0; got ", patience);
  require(max_restarts >= 0, "max_restarts must be at least 0; got ", max_restarts);
}

State StructureSearchOptions::state() const {
  State state;
  state.set("score", kScores.begin()[static_cast<int>(score)]);
  state.set("equivalent_sample_size", equivalent_sample_size).set("max_parents", max_parents);
  state.set("required_arcs", arcs_state(required_arcs)).set("forbidden_arcs", arcs_state(forbidden_arcs));
  state.set("tabu_length", tabu_length).set("patience", patience).set("max_restarts", max_restarts);
  return state;
}

StructureSearchOptions StructureSearchOptions::from_state(const State& state) {
  StructureSearchOptions search;
  if (state.has("score")) search.score = static_cast<StructureScore>(state["score"].choice(kScores));
  state.read("equivalent_sample_size", search.equivalent_sample_size);
  state.read("max_parents", search.max_parents);
  search.required_arcs = read_arcs(state, "required_arcs");
  search.forbidden_arcs = read_arcs(state, "forbidden_arcs");
  state.read("tabu_length", search.tabu_length);
  state.read("patience", search.patience);
  state.read("max_restarts", search.max_restarts);
  return search;
}

void LearnNetworkOptions::validate() const {
  search.validate();
  require_pseudo_count(alpha);
  if (method == StructureMethod::chow_liu) {
    require_no_constraints(search, "method='hill-climb'");
  } else {
    require(!root, "root applies to a tree alone; leave it out, or pass method='chow-liu'");
  }
}

LearnNetworkOptions LearnNetworkOptions::from_state(const State& state) {
  LearnNetworkOptions options;
  if (state.has("method")) {
    options.method = static_cast<StructureMethod>(state["method"].choice({"hill-climb", "chow-liu"}));
  }
  if (state.has("search")) options.search = StructureSearchOptions::from_state(state["search"]);
  state.read("root", options.root);
  state.read("alpha", options.alpha);
  return options;
}

void NetworkClassifierOptions::validate() const {
  search.validate();
  require_pseudo_count(alpha);
  require(memory_limit >= 1, "memory_limit must be a positive number of bytes; got ", memory_limit);
  require(arcs.empty() || structure == ClassifierStructure::given, "arcs apply to a given structure alone");
  if (structure != ClassifierStructure::augmented && structure != ClassifierStructure::hill_climb) {
    require_no_constraints(search, "structure='augmented' or 'hill-climb'");
  }
}

State NetworkClassifierOptions::state() const {
  const bool is_given = structure == ClassifierStructure::given;
  State state;
  state.set("structure", is_given ? arcs_state(arcs) : kStructures.begin()[static_cast<int>(structure)]);
  state.set("target", target).set("alpha", alpha).set("search", search.state());
  state.set("memory_limit", memory_limit);
  return state;
}

NetworkClassifierOptions NetworkClassifierOptions::from_state(const State& state) {
  NetworkClassifierOptions options;
  if (state.has("structure") && state["structure"].type() == State::Type::list) {
    options.structure = ClassifierStructure::given;
    options.arcs = read_arcs(state, "structure");
  } else if (state.has("structure")) {
    options.structure = static_cast<ClassifierStructure>(state["structure"].choice(kStructures));
  }
  state.read("target", options.target);
  state.read("memory_limit", options.memory_limit);
  state.read("alpha", options.alpha);
  if (state.has("search")) options.search = StructureSearchOptions::from_state(state["search"]);
  return options;
}

}  // namespace patrec
