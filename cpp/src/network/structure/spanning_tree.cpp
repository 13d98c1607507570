#include <cmath>

#include "network/structure/family_counter.hpp"
#include "network/structure/family_scores.hpp"
#include "network/structure/search.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec::structure {

// Prim's algorithm, which keeps no matrix of the pairs. The discrete variables join first, since none can
// have a continuous parent, and a Gaussian goes without a discrete parent that is not worth its price.
Parents spanning_tree(const TrainingTable& table, Index root, const std::vector<Index>& given) {
  std::vector<Index> discrete;
  std::vector<Index> continuous;
  for (Index j = 0; j < table.n_variables(); ++j) {
    if (j != root && std::count(given.begin(), given.end(), j) == 0)
      (table.is_discrete(j) ? discrete : continuous).push_back(j);
  }
  FamilyCounter counter(table);
  const double tolerance = tie_tolerance(table);
  const Index n_arcs = length(discrete) + length(continuous);
  GaussianTerms terms(table);
  terms.prepare(given);
  Parents parents(table.n_variables());
  parents[root] = given;
  Vector gains(table.n_variables(), -kInfinity);
  const double unit_price = 0.5 * std::log(std::max(table.total_weight(), 1.0));
  const double bare_price = unit_price * terms.n_parameters(given);
  Index newest = root;
  const auto offer = [&](Index child, double gain) {
    if (!(gain > gains[child] + tolerance)) return;
    gains[child] = gain;
    parents[child] = followed_by(given, newest);
  };
  for (Index done = 0; done < n_arcs; ++done) {
    report_progress("arcs", done, n_arcs);
    counter.count_with_each(given, newest, discrete, [&](Index i, const Array<double>& counts) {
      offer(discrete[i], information_gain(counts));
    });
    // Nothing smooths a Gaussian, so without BIC's price a parent of many states would always win.
    const double price = unit_price * terms.n_parameters(followed_by(given, newest));
    parallel_for(length(continuous), 30.0 * length(continuous) * table.rows(), [&](Index i, int /*worker*/) {
      offer(continuous[i], terms.gain(continuous[i], given, newest) - price);
    });
    std::vector<Index>& outside = discrete.empty() ? continuous : discrete;
    auto best = outside.begin();
    for (auto other = best; other != outside.end(); ++other) {
      if (gains[*other] > gains[*best] + tolerance) best = other;
    }
    newest = *best;
    if (!table.is_discrete(newest) && table.is_discrete(parents[newest].back()) &&
        gains[newest] < -bare_price)
      parents[newest] = given;
    outside.erase(best);
  }
  return parents;
}

}  // namespace patrec::structure
