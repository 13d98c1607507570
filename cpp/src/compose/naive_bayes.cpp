#include "patrec/naive_bayes.hpp"

#include <algorithm>

#include "compose/column_groups.hpp"
#include "density/gaussian/gapped_tile.hpp"
#include "model/density_list.hpp"
#include "patrec/discrete_naive_bayes.hpp"
#include "patrec/gaussian.hpp"
#include "patrec/independent.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

struct Product {
  std::vector<Index> columns;
  IndependentOptions options;

  void add(Index col, std::shared_ptr<const Density> density) {
    options.parts.push_back({std::move(density), {length(columns)}});
    columns.push_back(col);
  }
};

/// A value that every class rules out favours none, and must not erase what the other columns say.
void ignore_where_impossible(const ScoreBlock& scores, Index rows, Index n_classes) {
  for (Index r = 0; r < rows; ++r) {
    Index c = 0;
    while (c < n_classes && scores.values[c * scores.stride + r] == -kInfinity) ++c;
    if (c < n_classes) continue;
    for (c = 0; c < n_classes; ++c) scores.values[c * scores.stride + r] = 0;
  }
}

/// The same classes as diagonal Gaussians, or null unless each is a product of one-column Gaussians.
std::shared_ptr<const GaussianBank> diagonal_bank_of(const Classifier& classifier) {
  if (!classifier.traits().is_normal) return nullptr;
  const Index cols = classifier.n_features();
  Vector means;
  Vector variances;
  std::vector<Index> ignored;
  for (Index c = 0; c < classifier.n_classes(); ++c) {
    const std::shared_ptr<const Density> product = classifier.class_density(c);
    const std::vector<IndependentPart> parts = product ? product->factors() : std::vector<IndependentPart>();
    if (length(parts) != cols) return nullptr;
    for (Index col = 0; col < cols; ++col) {
      const std::optional<NormalLaw> law =
          parts[col].density ? parts[col].density->normal_law() : std::nullopt;
      if ((parts[col].density && !law) || parts[col].columns[0] != col) return nullptr;
      variances.push_back(law ? law->covariance[0] : 0);
      const bool is_used = variances.back() > 0;
      means.push_back(is_used ? law->mean[0] : 0);
      if (is_used != (variances[col] > 0)) return nullptr;
      if (!is_used && c == 0) ignored.push_back(col);
    }
  }
  const Shape shape{classifier.n_classes(), cols};
  return std::make_shared<const GaussianBank>(
      GaussianParameters{CovarianceType::diag, Matrix::from_values(shape, std::move(means)),
                         Matrix::from_values(shape, std::move(variances)), std::move(ignored)});
}

/// Collects the columns by the classifier that serves them.
struct ColumnKinds {
  std::vector<Index> categorical_columns;
  CategoricalNBOptions categorical;
  Product gaussians;
  std::vector<Product> others;  ///< of one column each, so that its scores can be compared across classes

  ColumnKinds() { categorical.alpha.clear(); }

  void add(Index col, const std::shared_ptr<const Density>& density, bool has_categories) {
    const std::shared_ptr<const Density> chosen =
        density || !has_categories ? density : std::make_shared<Categorical>();
    if (const auto smoothing = chosen ? chosen->category_smoothing() : std::nullopt) {
      add_categorical(col, *smoothing);
    } else if (density == nullptr || density->traits().is_normal) {
      gaussians.add(col, density ? density : std::make_shared<Gaussian>());
    } else {
      others.emplace_back().add(col, density);
    }
  }

  void add_categorical(Index col, const CategorySmoothing& options) {
    require(options.alpha.size() == 1 && options.min_categories.size() <= 1,
            "the densities of NaiveBayes model one column each, so alpha and min_categories must be single "
            "numbers");
    categorical_columns.push_back(col);
    categorical.alpha.push_back(options.alpha[0]);
    categorical.min_categories.push_back(options.min_categories.empty() ? 1 : options.min_categories[0]);
  }
};

}  // namespace

void NaiveBayesOptions::check_together() const {
  for (const auto& density : densities) {
    require(!density || !density->traits().needs_many_columns,
            "densities must each model one column, and a multinomial over one column is certain; use "
            "MultinomialNB, or Poisson for a column of counts");
  }
}

State NaiveBayesOptions::store_densities() const { return states_of(densities); }
void NaiveBayesOptions::read_densities(const State& entry) { densities = densities_from(entry); }

NaiveBayes::NaiveBayes(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(std::move(options)) {
  options_.validate();
}

std::vector<NaiveBayes::Group> NaiveBayes::unfitted_groups(Index cols) const {
  const Densities& densities = options_.densities;
  require(densities.size() <= 1 || length(densities) == cols,
          "densities must be one density or one for each of the ", cols, " columns; got ", length(densities));
  ColumnKinds kinds;
  for (Index col = 0; col < cols; ++col) {
    const bool has_categories = col < length(schema().categories) && !schema().categories[col].empty();
    std::shared_ptr<const Density> density =
        densities.empty() ? nullptr : densities[densities.size() > 1 ? col : 0];
    if (has_categories && densities.size() == 1 && density && !density->category_smoothing())
      density = nullptr;
    kinds.add(col, density, has_categories);
  }
  const DecisionOptions plain{{}, {}, Calibration::none};
  std::vector<Group> groups;
  if (!kinds.categorical_columns.empty()) {
    groups.push_back({std::make_shared<CategoricalNB>(kinds.categorical, plain), kinds.categorical_columns});
  }
  if (!kinds.gaussians.columns.empty()) kinds.others.push_back(std::move(kinds.gaussians));
  for (const Product& product : kinds.others) {
    groups.push_back(
        {std::make_shared<BayesClassifier>(Independent(product.options), plain), product.columns});
  }
  return groups;
}

void NaiveBayes::adopt(std::vector<Group> groups) {
  std::vector<Index> columns;
  plan_ = {};
  for (Group& group : groups) {
    const Classifier& classifier = *group.classifier;
    require(classifier.is_fitted() && classifier.n_features() == length(group.columns) &&
                classifier.n_classes() == n_classes() && classifier.score_kind() == ScoreKind::log_likelihood,
            "a group of columns must have a generative classifier that is fitted to them");
    columns.insert(columns.end(), group.columns.begin(), group.columns.end());
    group.gaussians = diagonal_bank_of(classifier);
    const ScoringPlan plan = group.scoring_plan();
    plan_.block_rows = std::max(plan_.block_rows, round_up(plan.block_rows, kTileRows));
    plan_.scratch_size = std::max(plan_.scratch_size, plan.scratch_size);
    plan_.row_cost += plan.row_cost;
  }
  std::sort(columns.begin(), columns.end());
  require(length(columns) == n_features() && columns.front() == 0 && columns.back() == n_features() - 1 &&
              std::adjacent_find(columns.begin(), columns.end()) == columns.end(),
          "the groups must hold each column once");
  plan_.scratch_size += n_classes() * plan_.block_rows + n_features();
  groups_ = std::move(groups);
}

template <class Fit>
void NaiveBayes::fit_groups(std::vector<Group> groups, const Fit& fit) {
  for (Index g = 0; g < length(groups); ++g) {
    std::unique_ptr<Classifier> classifier = groups[g].classifier->clone();
    fit(*classifier, groups[g].columns, g);
    for (const Note& note : classifier->notes()) add_note(note.kind, note.text);
    groups[g].classifier = std::move(classifier);
  }
  adopt(std::move(groups));
}

void NaiveBayes::fit_rows(const DataView& x, const Labels& y, const FitContext& /*context*/) {
  fit_groups(unfitted_groups(x.cols()), [&](Classifier& classifier, const std::vector<Index>& columns,
                                            Index) { classifier.fit(x.select_columns(columns), y); });
}

void NaiveBayes::update_rows(const DataView& x, const Labels& y, const FitContext& /*context*/,
                             bool has_earlier_rows) {
  fit_groups(has_earlier_rows ? groups_ : unfitted_groups(x.cols()),
             [&](Classifier& classifier, const std::vector<Index>& columns, Index) {
               classifier.partial_fit(x.select_columns(columns), y);
             });
}

State NaiveBayes::accumulate(const DataView& x, const Labels& y) const {
  State summaries = State::list();
  for (const Group& group : unfitted_groups(x.cols())) {
    summaries.push(group.classifier->summarise(x.select_columns(group.columns), y));
  }
  return State::map().set("n_features", x.cols()).set("groups", std::move(summaries));
}

State NaiveBayes::merge_statistics(const State& first, const State& second) const {
  const std::vector<Group> groups = unfitted_groups(first["n_features"].integer());
  State summaries = State::list();
  for (Index g = 0; g < length(groups); ++g) {
    summaries.push(groups[g].classifier->merge_summaries(first["groups"].items(length(groups))[g],
                                                         second["groups"].items(length(groups))[g]));
  }
  return State::map().set("n_features", first["n_features"]).set("groups", std::move(summaries));
}

void NaiveBayes::finish(const State& statistics, const FitContext& /*context*/) {
  const std::vector<Group> groups = unfitted_groups(n_features());
  fit_groups(groups, [&](Classifier& classifier, const std::vector<Index>& /*columns*/, Index g) {
    classifier.fit_summary(statistics["groups"].items(length(groups))[g]);
  });
}

void NaiveBayes::renumber_classes(const ClassChange& /*change*/, const FitContext& /*context*/) {
  fit_groups(groups_, [&](Classifier& classifier, const std::vector<Index>& /*columns*/, Index) {
    classifier.set_classes(labels(), classifier.decision_options());
  });
}

ScoringPlan NaiveBayes::Group::scoring_plan() const {
  if (!gaussians) return classifier->scoring_plan();
  return {kTileRows, length(columns) * kTileRows + gaussians->scratch_size(), gaussians->row_cost()};
}

void NaiveBayes::Group::score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const {
  if (gaussians) {
    score_rows(*gaussians, gaussians->offsets().data(), rows, scratch, out.values, out.stride,
               scratch + length(columns) * kTileRows);
  } else {
    classifier->score_block(rows, out, scratch);
    if (columns.size() == 1) ignore_where_impossible(out, rows.rows(), classifier->n_classes());
  }
}

void NaiveBayes::score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const {
  const ScoreBlock part{scratch, plan_.block_rows, out.needs_density};
  double* group_scratch = scratch + n_classes() * plan_.block_rows;
  for (Index c = 0; c < n_classes(); ++c) std::fill_n(out.values + c * out.stride, rows.rows(), 0.0);
  for (const Group& group : groups_) {
    const auto add_scores = [&](const DataView& cells) {
      const Index block_rows = group.scoring_plan().block_rows;
      for (Index begin = 0; begin < rows.rows(); begin += block_rows) {
        const Index count = std::min(block_rows, rows.rows() - begin);
        group.score_block(cells.slice(begin, count), part, group_scratch);
        for (Index c = 0; c < n_classes(); ++c) {
          for (Index r = 0; r < count; ++r)
            out.values[c * out.stride + begin + r] += part.values[c * part.stride + r];
        }
      }
    };
    if (groups_.size() == 1) {
      add_scores(rows);
    } else {
      score_columns(rows, group.columns, scratch + plan_.scratch_size - n_features(), add_scores);
    }
  }
}

std::vector<ConstantColumn> NaiveBayes::constant_columns() const {
  std::vector<ConstantColumn> constants;
  for (const Group& group : groups_) {
    for (const auto& [column, value] : group.classifier->constant_columns())
      constants.push_back({group.columns[column], value});
  }
  return constants;
}

std::vector<Index> NaiveBayes::category_counts() const {
  std::vector<Index> counts = Model::category_counts();
  for (const Group& group : groups_)
    add_category_counts(*group.classifier, group.columns, n_features(), counts);
  return counts;
}

State NaiveBayes::fitted_state() const {
  State groups = State::list();
  for (const Group& group : groups_) {
    groups.push(State::map().set("classifier", group.classifier->state()).set("columns", group.columns));
  }
  return State::map().set("groups", std::move(groups));
}

void NaiveBayes::restore_fitted(const State& fitted) {
  std::vector<Group> groups;
  for (const State& group : fitted["groups"].items()) {
    groups.push_back(
        {model_cast<Classifier>(restore(group["classifier"])), group["columns"].vector<Index>()});
  }
  adopt(std::move(groups));
}

}  // namespace patrec
