#include "compose/automatic/members.hpp"

#include <algorithm>

#include "density/parzen/bandwidth/bandwidth.hpp"
#include "patrec/gaussian_classifiers.hpp"
#include "patrec/naive_bayes.hpp"
#include "patrec/parzen.hpp"
#include "runtime/parallel.hpp"

namespace patrec::automatic {
namespace {

using Member = std::unique_ptr<Classifier>;

// Rough arithmetic operations that one member may take: some seconds.
constexpr double kBudget = 2e11;
// A table with more cells, or more rows to pair, gives each member work for every thread.
constexpr Index kMostRowsSideBySide = 4000;
constexpr Index kMostCellsSideBySide = 250'000;
// The stack tempers each member, so a bandwidth need not be the very best.
constexpr Index kRowsToChooseWindows = 400;

Member fitted(Member member, const Training& rows) {
  member->set_decision_options({{}, {}, Calibration::none});
  member->fit(rows.x, rows.y, rows.groups);
  return member;
}

// By name, since these families are built on this layer.
Member unfitted(const char* kind, State options) {
  return model_cast<Classifier>(restore(State().set("kind", kind).set("options", std::move(options))));
}

bool affords_covariances(double count, double cols) { return 30 * count * cols * cols * cols < kBudget; }

Member gaussians(const Training& rows) {
  const auto cols = static_cast<double>(rows.x.cols());
  GaussianClassifierOptions options;
  options.shrinkage = Shrinkage::automatic();
  options.shared = !affords_covariances(static_cast<double>(rows.y.n_classes()), cols);
  options.covariance_type = affords_covariances(1, cols) ? std::nullopt : std::optional(CovarianceType::diag);
  GaussianClassifier chooser(options, {{}, {}, Calibration::none});
  chooser.fit(rows.x, rows.y, rows.groups);
  const CovarianceStructure structure = chooser.structure();
  options = {structure.type, structure.shared, chooser.shrinkages()[0], ShrinkageTrace::pooled};
  return fitted(std::make_unique<GaussianClassifier>(options), rows);
}

Member linear_discriminant(const Training& rows) {
  return fitted(std::make_unique<LinearDiscriminantAnalysis>(), rows);
}

Member naive_bayes(const Training& rows) {
  auto member = std::make_unique<NaiveBayes>();
  member->set_columns({}, rows.schema.categories);
  return fitted(std::move(member), rows);
}

Member windows(const Training& rows) {
  ParzenClassifierOptions options;
  options.bandwidth =
      classifier_bandwidth(options, rows.x, rows.y, rows.groups,
                           FitContext::describe(rows.x, Missing::reject), kRowsToChooseWindows)
          .bandwidth;
  return fitted(std::make_unique<ParzenClassifier>(options), rows);
}

// Margins are 1 wide, so a rough solution ranks the rows as well.
Member machines(const Training& rows) {
  return fitted(unfitted("svc", State().set("C", 3.0).set("tol", 0.1)), rows);
}

Member tree_network(const Training& rows) {
  return fitted(unfitted("network_classifier", State::map()), rows);
}

bool always(const Size& /*size*/) { return true; }
bool has_rows_for_one_covariance(const Size& size) {
  return size.rows > size.classes + size.cols && affords_covariances(0.1, size.cols);
}
bool affords_pairs_of_rows(const Size& size) { return size.rows * size.rows * (size.cols + 30) < kBudget; }
bool affords_machines(const Size& size) { return affords_pairs_of_rows(size) && size.classes <= 200; }
bool affords_pairs_of_columns(const Size& size) {
  return size.cols <= 300 && 100 * size.cols * size.cols * (size.rows + 50 * size.classes) < kBudget;
}

// The first also tells how novel a row is.
constexpr Recipe kRecipes[] = {
    {"Gaussians", View::unflagged, always, gaussians},
    {"naive Bayes", View::raw, always, naive_bayes},
    {"linear discriminant", View::standard, has_rows_for_one_covariance, linear_discriminant},
    {"Parzen windows", View::standard, affords_pairs_of_rows, windows},
    {"SVM", View::standard, affords_machines, machines},
    {"Gaussians on normal scores", View::ranks, always, gaussians},
    {"SVM on normal scores", View::ranks, affords_machines, machines},
    {"tree-augmented naive Bayes", View::bins, affords_pairs_of_columns, tree_network},
};

}  // namespace

Span<const Recipe> recipes() { return {std::begin(kRecipes), Index{std::size(kRecipes)}}; }

std::vector<Attempt> fit_members(const Encoder& encoder, const Training& rows, Index steps) {
  const DataView& x = rows.x;
  Vector weights(x.is_weighted() ? x.rows() : 0);
  for (Index r = 0; r < length(weights); ++r) weights[r] = x.weight(r);
  const bool side_by_side =
      x.rows() * encoder.width(View::standard) < kMostCellsSideBySide && x.rows() < kMostRowsSideBySide;
  std::vector<Attempt> attempts(std::size(kRecipes));
  parallel_for(length(attempts), side_by_side ? kBudget : 0, [&](Index m, int) {
    report_progress("members", m, steps);
    const Recipe& recipe = kRecipes[m];
    const Index width = encoder.width(recipe.view);
    if (width == 0 || !recipe.suits({static_cast<double>(x.rows()), static_cast<double>(width),
                                     static_cast<double>(rows.y.n_classes())}))
      return;
    const Matrix cells = recipe.view == View::raw ? Matrix() : encoder.encode(recipe.view, x);
    const DataView seen = recipe.view == View::raw ? x
                          : weights.empty()        ? DataView(cells)
                                                   : DataView(cells).with_weights(weights);
    try {
      const QuietProgress quiet;
      attempts[m].classifier = recipe.fit({seen, rows.y, rows.groups, rows.schema});
    } catch (const InvalidArgument& error) {
      attempts[m].refusal = error.what();
    }
  });
  return attempts;
}

}  // namespace patrec::automatic
