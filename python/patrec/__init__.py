"""Statistical pattern recognition: a density for each class, Bayes' rule, and the decision of least risk."""

import importlib as _importlib
import inspect as _inspect
import typing as _typing

from . import _core, analysis
from ._base.build import build_info, cmake_prefix
from ._base.errors import (
    ConvergenceWarning,
    DataConversionWarning,
    ImpossibleEvidenceError,
    MemoryLimitError,
    ModelFileError,
    NotFittedError,
)
from ._compose.automatic import AutoClassifier
from ._compose.pipeline import Pipeline
from ._compose.ranks import RankTransformer
from ._compose.steps import AffineMap, Normalizer, Standardizer
from ._decision.bayes import BayesClassifier
from ._decision.decision import Decision, decide
from ._decision.outliers import OutlierDetector
from ._decision.scorer import risk_scorer
from ._discrete.classifiers import BernoulliNB, CategoricalNB, MultinomialNB
from ._discrete.densities import Bernoulli, Categorical, Multinomial, Poisson
from ._discrete.independent import Independent
from ._discrete.naive_bayes import Explanation, NaiveBayes
from ._gaussian.bayesian import BayesianGaussian
from ._gaussian.classifiers import GaussianClassifier, GaussianNB, MinimumDistanceClassifier
from ._gaussian.density import Gaussian, Whitener
from ._gaussian.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from ._gaussian.student import StudentT
from ._mixture.any_density import Mixture
from ._mixture.bayesian import BayesianGaussianMixture
from ._mixture.gaussian import GaussianMixture, GaussianMixtureClassifier, MixturePrior
from ._mixture.markov import HiddenMarkovModel
from ._mixture.semi_supervised import SemiSupervisedClassifier
from ._network.classifier import NetworkClassifier
from ._network.files import read_network, write_network
from ._network.laws import LinearGaussian
from ._network.network import BayesianNetwork, MarginalEstimates
from ._network.structure import learn_network, structure_score
from ._nonparametric.histogram import Histogram
from ._nonparametric.kd_tree import KDTree
from ._nonparametric.maxent import MaxEntropy
from ._nonparametric.neighbor_search import NearestNeighbors
from ._nonparametric.neighbors import KNeighborsClassifier, KNeighborsDensity
from ._nonparametric.parzen import KernelDensity, ParzenClassifier
from ._storage.files import load, save
from ._storage.pickles import _restore
from ._svm.linear_svc import LinearSVC
from ._svm.svc import SVC

__version__ = _core.version
__all__ = [
    "SVC",
    "AffineMap",
    "AutoClassifier",
    "BayesClassifier",
    "BayesianGaussian",
    "BayesianGaussianMixture",
    "BayesianNetwork",
    "Bernoulli",
    "BernoulliNB",
    "Categorical",
    "CategoricalNB",
    "ConvergenceWarning",
    "DataConversionWarning",
    "Decision",
    "Explanation",
    "Gaussian",
    "GaussianClassifier",
    "GaussianMixture",
    "GaussianMixtureClassifier",
    "GaussianNB",
    "HiddenMarkovModel",
    "Histogram",
    "ImpossibleEvidenceError",
    "Independent",
    "KDTree",
    "KNeighborsClassifier",
    "KNeighborsDensity",
    "KernelDensity",
    "LinearDiscriminantAnalysis",
    "LinearGaussian",
    "LinearSVC",
    "MarginalEstimates",
    "MaxEntropy",
    "MemoryLimitError",
    "MinimumDistanceClassifier",
    "Mixture",
    "MixturePrior",
    "ModelFileError",
    "Multinomial",
    "MultinomialNB",
    "NaiveBayes",
    "NearestNeighbors",
    "NetworkClassifier",
    "Normalizer",
    "NotFittedError",
    "OutlierDetector",
    "ParzenClassifier",
    "Pipeline",
    "Poisson",
    "QuadraticDiscriminantAnalysis",
    "RankTransformer",
    "SemiSupervisedClassifier",
    "Standardizer",
    "StudentT",
    "Whitener",
    "analysis",
    "build_info",
    "cmake_prefix",
    "decide",
    "learn_network",
    "load",
    "read_network",
    "risk_scorer",
    "save",
    "structure_score",
    "write_network",
]

# Pickles and tracebacks name an object by its module, and the private ones must stay free to move.
for _exported in [_restore, *(globals()[name] for name in __all__)]:
    if isinstance(_exported, type):
        # Once the module is changed, the names in annotations could no longer be looked up.
        _exported.__annotations__ = _inspect.get_annotations(_exported, eval_str=True)
    if callable(_exported):
        _exported.__module__ = __name__

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports the modules that need optional packages when they are first used."""
        if name in ("dask", "plot"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
