"""Data and direct formulas for the mixtures' tests."""

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

COVARIANCE_TYPES = ["full", "tied", "diag", "spherical"]


def clusters(n_rows=400, n_features=3, n_components=3, spread=2.5, seed=0):
    """Correlated, overlapping clusters: the rows and the true centres."""
    rng = np.random.default_rng(seed)
    centres = spread * rng.normal(size=(n_components, n_features))
    shapes = np.eye(n_features) + rng.normal(size=(n_components, n_features, n_features)) / (
        2 * n_features**0.5
    )
    labels = rng.integers(n_components, size=n_rows)
    noise = np.einsum("nij,nj->ni", shapes[labels], rng.normal(size=(n_rows, n_features)))
    return centres[labels] + noise, centres


def start_at(centres, covariance_type, variance=2.0):
    """Arguments that fix the whole start."""
    k, d = np.shape(centres)
    ones = {"full": np.tile(np.eye(d), (k, 1, 1)), "tied": np.eye(d), "diag": np.ones((k, d))}
    return {
        "n_components": k,
        "covariance_type": covariance_type,
        "weights_init": np.full(k, 1 / k),
        "means_init": centres,
        "precisions_init": ones.get(covariance_type, np.ones(k)) / variance,
    }


def matrices(model):
    """Each component's covariance as a matrix."""
    k, d = model.means_.shape
    if model.covariance_type_ in ("tied", "EEE") or model.covariances_.ndim == 3:
        return np.broadcast_to(model.covariances_, (k, d, d))
    return model.covariances_.reshape(k, -1, 1) * np.eye(d)


def joint_log_densities(X, weights, means, covariances):
    columns = [multivariate_normal(m, c).logpdf(X) for m, c in zip(means, covariances, strict=True)]
    return np.log(weights) + np.column_stack(columns)


def log_density(model, X):
    return logsumexp(joint_log_densities(X, model.weights_, model.means_, matrices(model)), axis=1)


def agreement(found, truth):
    """The share of rows on which two partitions into two agree."""
    return max(np.mean(found == truth), np.mean(found != truth))
