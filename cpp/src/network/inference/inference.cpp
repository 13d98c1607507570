#include "network/inference/inference.hpp"

#include <chrono>
#include <cmath>
#include <iterator>
#include <numeric>

#include "network/continuous/moment_cell.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/huge_pages.hpp"
#include "runtime/parallel.hpp"

namespace patrec::network {
namespace {

// Making a tree for one case takes about as long as this many cells for each variable, so a tree
// for all evidence is the better choice up to there. Cells are cheaper side by side.
constexpr double kSharedCellsAlone = 250;
constexpr double kSharedCellsInLanes = 800;
/// A smaller tree is not worth dividing among the variables asked for.
constexpr double kDividedCells = 2e6;

/// Working memory on loan from a budget.
class Workspace {
 public:
  explicit Workspace(MemoryBudget& budget) : budget_(budget) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { release(); }

  double* at_least(double bytes) {
    if (bytes > static_cast<double>(bytes_)) {
      // A thread that waited while it held memory could block the others for ever.
      release();
      budget_.borrow(static_cast<Index>(bytes));
      bytes_ = static_cast<Index>(bytes);
      buffer_ = Buffer<>(bytes_ / Index{sizeof(double)});
      prefer_huge_pages(buffer_.data(), bytes_);
    }
    return buffer_.data();
  }

 private:
  void release() {
    buffer_ = {};
    if (bytes_ > 0) budget_.give_back(std::exchange(bytes_, 0));
  }

  MemoryBudget& budget_;
  Index bytes_ = 0;
  Buffer<> buffer_;
};

/// Rounded up to three digits, in the unit that suits them.
std::string size_text(double bytes) {
  constexpr std::array kUnits{" bytes", " kB", " MB", " GB", " TB", " PB"};
  for (const char* unit : kUnits) {
    const double scale = bytes < 10 ? 100 : bytes < 100 ? 10 : 1;
    if (bytes < 1000) return concat(std::ceil(bytes * scale) / scale, unit);
    bytes /= 1000;
  }
  return "an exabyte or more";
}

bool observe_the_same(const Code* first, const Code* second, Index n_variables) {
  return std::equal(first, first + n_variables, second,
                    [](Code a, Code b) { return (a == kUnobserved) == (b == kUnobserved); });
}

std::shared_ptr<const JunctionTree> compile_for_any_evidence(const Graph& graph) {
  if (auto kept = graph.kept_tree()) return kept;
  constexpr double kExpectedUses = 10;
  const double most_cells = kSharedCellsInLanes * static_cast<double>(graph.size());
  Question question;
  question.relevant.assign(graph.size(), 1);
  question.findings.resize(graph.size());
  std::iota(question.findings.begin(), question.findings.end(), 0);
  question.marginals = question.findings;
  auto tree = std::make_shared<JunctionTree>(graph, question, SearchEffort{kExpectedUses, 4 * most_cells});
  if (tree->is_addressable() && tree->cost() <= most_cells) tree->connect(graph);
  graph.keep_tree(tree);
  return tree;
}

}  // namespace

bool Answers::is_possible(Index lane) const { return log_evidence(lane) > -kInfinity; }

void Answers::copy_posterior(Index id, Index lane, Span<double> out) const {
  const double* cells = posterior(id) + lane;
  double total = 0;
  for (Index i = 0; i < out.size(); ++i) total += cells[i * lanes()];
  for (Index i = 0; i < out.size(); ++i) out[i] = cells[i * lanes()] / total;
}

void Answers::copy_marginal(const Graph& graph, Index variable, Index lane, double* out) const {
  if (graph.is_discrete(variable)) {
    copy_posterior(variable, lane, {out, graph.n_states(variable)});
  } else if (graph[variable].kind == VariableKind::gaussian) {
    std::copy_n(posterior(variable), marginal_size(graph, variable), out);
  }
}

void MemoryBudget::borrow(Index bytes) {
  std::unique_lock<std::mutex> lock(mutex_);
  const auto is_free = [&] { return lent_ == 0 || bytes <= limit_ - lent_; };
  while (!is_free()) {
    returned_.wait_for(lock, std::chrono::milliseconds(50));
    check_interrupt();
  }
  lent_ += bytes;
}

void MemoryBudget::give_back(Index bytes) {
  const std::lock_guard<std::mutex> lock(mutex_);
  lent_ -= bytes;
  returned_.notify_all();
}

Inference::Inference(const Graph& graph, Query query, Index n_cases)
    : graph_(graph), query_(std::move(query)), budget_(query_.memory_limit) {
  lay_out_posteriors();
  choose_shared_tree(n_cases);
}

Inference::Inference(const Graph& graph, Query query, const Observations& known)
    : graph_(graph), query_(std::move(query)), soft_(known.soft), budget_(query_.memory_limit) {
  lay_out_posteriors();
  if (!soft_.empty()) likelihoods_.resize(graph.size());
  for (const Finding& finding : soft_) likelihoods_[finding.variable] = finding.likelihood.data();
  const bool is_partial_explanation = query_.goal == Goal::explanation && !query_.variables.empty();
  if (query_.goal == Goal::joint || query_.goal == Goal::samples || is_partial_explanation) return;
  constexpr Index kSmallShare = 8;
  const Marks relevant = relevant_to(known.states.data(), query_.variables);
  if (kSmallShare * std::count(relevant.begin(), relevant.end(), 1) > graph.size()) choose_shared_tree(1);
}

void Inference::lay_out_posteriors() {
  if (query_.goal == Goal::families) {
    posterior_starts_ = statistic_starts(graph_);
    posterior_cells_ = posterior_starts_.back();
  } else if (query_.goal == Goal::joint) {
    const double bytes = graph_.cells(query_.variables) * sizeof(double);
    if (bytes > static_cast<double>(query_.memory_limit)) {
      throw MemoryLimitExceeded(concat(
          "the joint table of these variables needs ", size_text(bytes), ", and memory_limit is ",
          size_text(static_cast<double>(query_.memory_limit)), "; ask for fewer variables, or draw samples"));
    }
    posterior_starts_ = {0};
    posterior_cells_ = static_cast<Index>(graph_.cells(query_.variables));
  } else if (query_.goal == Goal::marginals) {
    std::vector<Index>& targets = query_.variables;
    targets.erase(std::remove_if(targets.begin(), targets.end(),
                                 [&](Index v) { return marginal_size(graph_, v) == 0; }),
                  targets.end());
    posterior_starts_.assign(graph_.size(), -1);
    for (const Index v : query_.variables) {
      posterior_starts_[v] = std::exchange(posterior_cells_, posterior_cells_ + marginal_size(graph_, v));
    }
  }
}

void Inference::choose_shared_tree(Index n_cases) {
  auto tree = compile_for_any_evidence(graph_);
  if (!tree->is_connected()) return;
  if (n_cases > 2 && !graph_.has_continuous() && fits(*tree, kernels::kCaseLanes)) {
    lanes_ = kernels::kCaseLanes;
  } else if (!fits(*tree) || tree->cost() > kSharedCellsAlone * static_cast<double>(graph_.size())) {
    return;
  }
  shared_tree_ = std::move(tree);
}

double Inference::case_cost() const {
  constexpr double kCellCost = 8;
  const auto n_variables = static_cast<double>(graph_.size());
  if (!shared_tree_) return kCellCost * kSharedCellsInLanes * n_variables;
  return kCellCost * (shared_tree_->cells() + shared_tree_->islands().total_size() + n_variables);
}

Index Inference::block_cases() const {
  constexpr double kBlockCost = 4e6;
  constexpr Index kMostCases = 256;
  const auto groups = static_cast<Index>(kBlockCost / (case_cost() * static_cast<double>(lanes_)));
  return lanes_ * std::clamp<Index>(groups, 1, kMostCases / lanes_);
}

void Inference::solve(const Observations& known, FunctionRef<void(const Answers&)> take) const {
  const Index count = length(known.states) / graph_.size();
  Propagation propagation(graph_, query_.goal);
  IslandPass islands(graph_, query_.goal, known);
  Workspace workspace(budget_);
  std::vector<JunctionTree> pieces;
  Vector values;
  for (Index first = 0; first < count; first += lanes_) {
    Cases cases{&known.states[first * graph_.size()], std::min(lanes_, count - first), lanes_,
                likelihoods_.empty() ? nullptr : likelihoods_.data()};
    if (!shared_tree_ &&
        (first == 0 || !observe_the_same(cases.states - graph_.size(), cases.states, graph_.size()))) {
      pieces = plan(cases.states);
    }
    values.resize(posterior_cells_ * lanes_);
    const Posteriors posteriors{posterior_starts_.data(), values.empty() ? nullptr : values.data()};
    for (const JunctionTree& tree : shared_tree_ ? Span<const JunctionTree>(shared_tree_.get(), 1) : pieces) {
      double* memory = workspace.at_least(bytes_for(tree, lanes_));
      const auto table_size = static_cast<Index>(Propagation::memory_size(tree, query_.goal, lanes_));
      const auto run = [&](double point_mass_nats) {
        if (graph_.has_continuous())
          islands.collect(tree.islands(), first, posteriors, memory + table_size, point_mass_nats);
        cases.islands = islands.tables();
        propagation.run(tree, cases, posteriors, memory);
        return propagation.log_evidence(0) + islands.log_scale();
      };
      const double log_evidence = run(kPointMassNats);
      // The configurations with most point masses may be impossible. Doubling the charge shows what the
      // others paid.
      if (islands.has_charged() && log_evidence > -kInfinity) {
        const double charges = std::round((log_evidence - run(2 * kPointMassNats)) / kPointMassNats);
        islands.refund(2 * kPointMassNats * charges);
      }
      if (graph_.has_continuous()) islands.distribute(posteriors);
    }
    take(Answers(first, cases, propagation, islands, posteriors));
  }
}

// A variable with neither evidence nor a target below it sums to 1, but has no such maximum.
Marks Inference::relevant_to(const Code* states, const std::vector<Index>& targets) const {
  Marks relevant = graph_.mark_evidence(states, soft_);
  if (query_.goal == Goal::explanation && targets.empty()) {
    for (Index v = 0; v < graph_.size(); ++v) relevant[v] = relevant[v] || graph_.is_discrete(v);
  }
  for (const Index v : targets) relevant[v] = 1;
  graph_.mark_ancestors(relevant);
  return relevant;
}

JunctionTree Inference::reduced_tree(const Code* states, const std::vector<Index>& targets) const {
  Question question;
  question.relevant = relevant_to(states, targets);
  question.sliced = states;
  for (const Finding& finding : soft_) question.findings.push_back(finding.variable);
  if (query_.goal == Goal::marginals) question.marginals = targets;
  if (query_.goal == Goal::joint) question.joint = targets;
  if (query_.goal == Goal::explanation) question.maximised = targets;
  return {graph_, question, SearchEffort{}};
}

// Every piece is known to fit before any is allocated.
std::vector<JunctionTree> Inference::plan(const Code* states) const {
  std::vector<JunctionTree> pieces;
  JunctionTree whole = reduced_tree(states, query_.variables);
  // Each piece would hold all that the evidence needs, so dividing cannot help if that is too much.
  if (!fits(whole) && query_.goal == Goal::marginals) require_fit(reduced_tree(states, {}));
  divide(states, query_.variables, std::move(whole), pieces);
  for (JunctionTree& piece : pieces) piece.connect(graph_);
  return pieces;
}

// Some of the marginals need fewer variables than all do, which can shrink the tree enormously.
void Inference::divide(const Code* states, const std::vector<Index>& targets, JunctionTree tree,
                       std::vector<JunctionTree>& pieces) const {
  check_interrupt();
  if (query_.goal == Goal::marginals && (tree.cost() > kDividedCells || !fits(tree))) {
    const Marks in_first = relevant_to(states, half_of_targets(states, targets));
    std::vector<Index> first;
    std::vector<Index> second;
    for (const Index v : targets) (in_first[v] ? first : second).push_back(v);
    if (!first.empty() && !second.empty()) {
      JunctionTree first_tree = reduced_tree(states, first);
      JunctionTree second_tree = reduced_tree(states, second);
      if (!fits(tree) || first_tree.cost() + second_tree.cost() < tree.cost()) {
        divide(states, first, std::move(first_tree), pieces);
        divide(states, second, std::move(second_tree), pieces);
        return;
      }
    }
  }
  require_fit(tree);
  pieces.push_back(std::move(tree));
}

// Half, rounded up, of the targets that have neither evidence nor another target below them.
std::vector<Index> Inference::half_of_targets(const Code* states, const std::vector<Index>& targets) const {
  Marks is_implied = graph_.mark_evidence(states, soft_);
  for (const Index v : targets) {
    for (const Index parent : graph_[v].parents) is_implied[parent] = 1;
  }
  graph_.mark_ancestors(is_implied);
  std::vector<Index> leaves;
  std::copy_if(targets.begin(), targets.end(), std::back_inserter(leaves),
               [&](Index v) { return !is_implied[v]; });
  std::sort(leaves.begin(), leaves.end());
  leaves.erase(std::unique(leaves.begin(), leaves.end()), leaves.end());
  leaves.resize(ceil_div(length(leaves), 2));
  return leaves;
}

double Inference::bytes_for(const JunctionTree& tree, Index lanes) const {
  const double islands = graph_.has_continuous() ? IslandPass::memory_size(tree.islands()) : 0;
  return (Propagation::memory_size(tree, query_.goal, lanes) + islands) * sizeof(double);
}

bool Inference::fits(const JunctionTree& tree, Index lanes) const {
  return tree.is_addressable() && bytes_for(tree, lanes) <= static_cast<double>(query_.memory_limit);
}

void Inference::require_fit(const JunctionTree& tree) const {
  if (fits(tree)) return;
  throw MemoryLimitExceeded(concat(
      "exact inference needs ", size_text(bytes_for(tree, 1)), " here, and memory_limit is ",
      size_text(static_cast<double>(query_.memory_limit)),
      tree.is_addressable() ? ". Raise the limit" : "; no limit allows a table of 2^31 cells. Observe more",
      ", ask for fewer variables, or estimate the marginals with likelihood_weighting"));
}

}  // namespace patrec::network
