// The densities inside a NaiveBayes, and what each column adds to the log odds.

#include <cmath>

#include "model/described.hpp"
#include "patrec/independent.hpp"
#include "patrec/naive_bayes.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

/// The factor for each column of a group's density.
Densities factors_of(const Density& density) {
  Densities factors;
  for (const IndependentPart& part : density.factors()) factors.push_back(part.density);
  require(length(factors) == density.n_features(), "a ", density.kind(), " has no factor for each column");
  return factors;
}

/// The class with the highest score in a row, other than `excluded`.
std::int32_t best_other(const double* scores, Index n_classes, Index excluded) {
  Index best = excluded == 0 ? 1 : 0;
  for (Index c = best + 1; c < n_classes; ++c) best = c != excluded && scores[c] > scores[best] ? c : best;
  return static_cast<std::int32_t>(best);
}

void choose_classes(const Classifier& classifier, const DataView& x, std::optional<Index> class_number,
                    std::optional<Index> against, Explanation& out) {
  const Index n_classes = classifier.n_classes();
  require(n_classes > 1, "log odds need two classes, and the model has one");
  for (const std::optional<Index> given : {class_number, against}) {
    require(!given || (*given >= 0 && *given < n_classes), "class_number and against must be class numbers");
  }
  require(!class_number || class_number != against, "label and against must be different classes");
  const Matrix scores = class_number && against ? Matrix() : classifier.predict_log_proba(x);
  out.class_number =
      class_number ? std::vector<std::int32_t>(x.rows(), *class_number) : classifier.predict(x);
  out.against.resize(x.rows());
  for (Index r = 0; r < x.rows(); ++r) {
    if (against == out.class_number[r]) out.class_number[r] = best_other(scores.row(r), n_classes, *against);
    out.against[r] = against ? *against : best_other(scores.row(r), n_classes, out.class_number[r]);
  }
}

}  // namespace

std::shared_ptr<const Density> NaiveBayes::class_density(Index class_number) const {
  require_fitted();
  std::vector<IndependentPart> parts;
  for (const Group& group : groups_) {
    parts.push_back({group.classifier->class_density(class_number), group.columns});
    if (parts.back().density == nullptr) return nullptr;
  }
  auto product = std::make_shared<Independent>(Independent::from_densities(std::move(parts)));
  product->set_columns(schema().columns, schema().categories);
  return product;
}

Densities NaiveBayes::column_densities(Index class_number) const {
  require_fitted();
  Densities densities(n_features());
  for (const Group& group : groups_) {
    const std::shared_ptr<const Density> joint = group.classifier->class_density(class_number);
    const Densities factors = joint ? factors_of(*joint) : Densities();
    for (Index j = 0; j < length(factors); ++j) {
      densities[group.columns[j]] = described(factors[j], schema(), {group.columns[j]});
    }
  }
  return densities;
}

Explanation NaiveBayes::explain(const DataView& x, std::optional<Index> class_number,
                                std::optional<Index> against) const {
  const DataView query = query_rows(x);
  Explanation out;
  choose_classes(*this, query, class_number, against, out);
  out.contributions = Matrix(x.rows(), x.cols());
  out.prior.resize(x.rows());
  for (Index c = 0; c < n_classes(); ++c) {
    std::vector<Index> involved;
    for (Index r = 0; r < x.rows(); ++r) {
      if (out.class_number[r] == c || out.against[r] == c) involved.push_back(r);
    }
    if (involved.empty()) continue;
    const auto sign = [&](Index row) { return out.class_number[row] == c ? 1.0 : -1.0; };
    for (const Index row : involved) out.prior[row] += sign(row) * std::log(priors()[c]);
    const DataView rows = query.select_rows(involved);
    const Densities densities = column_densities(c);
    for (Index col = 0; col < x.cols(); ++col) {
      if (densities[col] == nullptr) continue;
      // As a product of one part, any density passes over gaps.
      const Vector scores =
          Independent::from_densities({{densities[col], {0}}}).score_samples(rows.select_columns({col}));
      for (Index i = 0; i < length(involved); ++i) {
        out.contributions(involved[i], col) += sign(involved[i]) * scores[i] / temperature();
      }
    }
  }
  // A value that both classes rule out favours neither.
  for (double& contribution : out.contributions) contribution = std::isnan(contribution) ? 0 : contribution;
  return out;
}

}  // namespace patrec
