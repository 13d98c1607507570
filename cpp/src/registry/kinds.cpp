#include "model/registry.hpp"

#include <algorithm>

#include "patrec/patrec.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

struct KnownKind {
  const char* name;
  std::unique_ptr<Model> (*make)(const State& options);
};

template <class T>
constexpr KnownKind known() {
  return {T::kKind, [](const State& options) -> std::unique_ptr<Model> {
            return std::make_unique<T>(T::Options::from_state(options));
          }};
}

// clang-format off
constexpr KnownKind kKinds[] = {
    known<BayesClassifier>(),
    known<OutlierDetector>(),
    known<Bernoulli>(),
    known<Categorical>(),
    known<Multinomial>(),
    known<Poisson>(),
    known<Independent>(),
    known<BernoulliNB>(),
    known<CategoricalNB>(),
    known<MultinomialNB>(),
    known<NaiveBayes>(),
    known<SVC>(),
    known<LinearSVC>(),
    known<Gaussian>(),
    known<Whitener>(),
    known<BayesianGaussian>(),
    known<GaussianClassifier>(),
    known<LinearDiscriminantAnalysis>(),
    known<QuadraticDiscriminantAnalysis>(),
    known<GaussianNB>(),
    known<MinimumDistanceClassifier>(),
    known<BayesianNetwork>(),
    known<NearestNeighbors>(),
    known<KNeighborsClassifier>(),
    known<KNeighborsDensity>(),
    known<KernelDensity>(),
    known<ParzenClassifier>(),
    known<Histogram>(),
    known<MaxEntropy>(),
    known<GaussianMixture>(),
    known<BayesianGaussianMixture>(),
    known<GaussianMixtureClassifier>(),
    known<StudentT>(),
    known<Mixture>(),
    known<HiddenMarkovModel>(),
    known<SemiSupervisedClassifier>(),
    known<NetworkClassifier>(),
    known<AutoClassifier>(),
    known<RankTransformer>(),
    known<Standardizer>(),
    known<Normalizer>(),
    known<AffineMap>(),
    known<Pipeline>(),
};
// clang-format on

}  // namespace

bool is_known_kind(std::string_view kind) {
  return std::any_of(std::begin(kKinds), std::end(kKinds),
                     [&](const KnownKind& known_kind) { return kind == known_kind.name; });
}

std::unique_ptr<Model> make_model(const std::string& kind, const State& options) {
  for (const KnownKind& known_kind : kKinds) {
    if (kind == known_kind.name) return known_kind.make(options);
  }
  throw UnknownName(concat("there is no model of kind '", kind, "' in patrec " PATREC_VERSION));
}

void require_known_options(const State& stored, const State& known) {
  // A model among the options was checked when it was restored.
  if (stored.type() != State::Type::map || known.type() != State::Type::map || known.has("schema")) return;
  for (const State& option : stored.items()) {
    const auto own = std::find_if(known.items().begin(), known.items().end(),
                                  [&](const State& entry) { return entry.name() == option.name(); });
    if (own != known.items().end()) {
      require_known_options(option, *own);
    } else if (!option.is_null()) {
      throw UnknownName(concat("the model has no option '", option.name(), "' in patrec " PATREC_VERSION));
    }
  }
}

}  // namespace patrec
