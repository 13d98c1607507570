#include "patrec/network_learning.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

const std::initializer_list<const char*> kStructures = {"tan", "naive", "augmented", "hill-climb"};

State arcs_state(const std::vector<NetworkArc>& arcs) {
  State state = State::list();
  for (const NetworkArc& arc : arcs) state.push(std::vector<std::string>{arc.parent, arc.child});
  return state;
}

std::vector<NetworkArc> read_arcs(const State& entry) {
  std::vector<NetworkArc> arcs;
  for (const State& pair : entry.items()) {
    const std::vector<std::string> ends = pair.texts();
    require(ends.size() == 2, entry.name(), " must list pairs of a parent and a child");
    arcs.push_back({ends[0], ends[1]});
  }
  return arcs;
}

void require_no_constraints(const StructureSearchOptions& search, const char* remedy) {
  require(search.required_arcs.empty() && search.forbidden_arcs.empty() && !search.max_parents,
          "max_parents, required_arcs and forbidden_arcs apply to hill climbing alone; leave them out, or "
          "pass ",
          remedy);
}

}  // namespace

State StructureSearchOptions::store_required_arcs() const { return arcs_state(required_arcs); }
void StructureSearchOptions::read_required_arcs(const State& entry) { required_arcs = read_arcs(entry); }
State StructureSearchOptions::store_forbidden_arcs() const { return arcs_state(forbidden_arcs); }
void StructureSearchOptions::read_forbidden_arcs(const State& entry) { forbidden_arcs = read_arcs(entry); }

State LearnNetworkOptions::store_continuous() const { return continuous; }
void LearnNetworkOptions::read_continuous(const State& entry) { continuous = entry.texts(); }
State NetworkClassifierOptions::store_continuous() const { return continuous; }
void NetworkClassifierOptions::read_continuous(const State& entry) { continuous = entry.texts(); }

void LearnNetworkOptions::check_together() const {
  if (method == StructureMethod::chow_liu) {
    require_no_constraints(search, "method='hill-climb'");
  } else {
    require(!root, "root applies to a tree alone; leave it out, or pass method='chow-liu'");
  }
}

void NetworkClassifierOptions::check_together() const {
  require(arcs.empty() || structure == ClassifierStructure::given, "arcs apply to a given structure alone");
  if (structure != ClassifierStructure::augmented && structure != ClassifierStructure::hill_climb) {
    require_no_constraints(search, "structure='augmented' or 'hill-climb'");
  }
}

State NetworkClassifierOptions::store_structure() const {
  if (structure == ClassifierStructure::given) return arcs_state(arcs);
  return kStructures.begin()[static_cast<int>(structure)];
}

void NetworkClassifierOptions::read_structure(const State& entry) {
  if (entry.type() == State::Type::list) {
    structure = ClassifierStructure::given;
    arcs = read_arcs(entry);
  } else {
    structure = static_cast<ClassifierStructure>(entry.choice(kStructures));
  }
}

}  // namespace patrec
