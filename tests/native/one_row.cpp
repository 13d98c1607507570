// Decides rows one at a time, and prints as JSON the labels, the rejections, the seconds that a row took and
// the number of allocations.
//   patrec_one_row MODEL ROWS.f64 [LOSS.f64 NOVELTY COVERAGE OUT.f64]
// The loss has a column for each action. OUT gets each row's whole decision, in the order of `record`.
#include <chrono>
#include <cstdio>

#include "allocations.h"
#include "numbers.hpp"
#include "patrec/classifier.hpp"
#include "patrec/storage.hpp"

using namespace patrec;

namespace {

DecisionRule read_rule(Index n_classes, char** terms) {
  const Vector loss = read_numbers(terms[0]);
  DecisionRule rule;
  rule.loss = Matrix::from_values({n_classes, length(loss) / n_classes}, loss);
  for (std::int64_t action = 0; action < rule.loss.cols(); ++action) rule.actions.emplace_back(action);
  rule.reject_novelty = std::stod(terms[1]);
  rule.coverage = std::stod(terms[2]);
  return rule;
}

void record(const RowDecision& decision, Vector& records) {
  records.insert(records.end(), {static_cast<double>(decision.action), static_cast<double>(decision.rejected),
                                 static_cast<double>(decision.novel), decision.risk, decision.typicality,
                                 decision.log_density});
  records.insert(records.end(), decision.posterior.begin(), decision.posterior.end());
  records.insert(records.end(), decision.candidates.begin(), decision.candidates.end());
}

void print_entry(const char* name, const std::vector<std::int32_t>& values) {
  std::printf(R"(, "%s": [)", name);
  for (Index at = 0; at < length(values); ++at) std::printf(at == 0 ? "%d" : ", %d", values[at]);
  std::printf("]");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 7) return 2;
  const bool has_rule = argc == 7;
  const auto classifier = load<Classifier>(argv[1]);
  const Vector cells = read_numbers(argv[2]);
  const Index width = classifier->n_features();
  std::vector<std::int32_t> labels(length(cells) / width);
  std::vector<std::int32_t> rejected(labels.size());
  Workspace workspace(*classifier, has_rule ? read_rule(classifier->n_classes(), argv + 3) : DecisionRule());
  Vector records;
  if (has_rule) records.reserve(labels.size() * (6 + 2 * classifier->n_classes()));

  const long allocations_before = take_allocations();
  const auto start = std::chrono::steady_clock::now();
  for (Index row = 0; row < length(labels); ++row) {
    const RowDecision decision = classifier->decide_row({&cells[row * width], width}, workspace);
    labels[row] = decision.class_number;
    rejected[row] = decision.rejected ? 1 : 0;
    if (has_rule) record(decision, records);
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  std::printf(R"({"allocations": %ld, "allocations_before": %ld, "seconds": %g)", take_allocations(),
              allocations_before, elapsed.count() / static_cast<double>(labels.size()));
  print_entry("labels", labels);
  print_entry("rejected", rejected);
  std::puts("}");
  if (has_rule) write_numbers(argv[6], records);
  return 0;
}
