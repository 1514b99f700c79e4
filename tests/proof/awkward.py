"""Small seeded problems of every awkward kind, for every model."""

import numpy as np

import cvxreg


def _offset(rng, X, y):
    return X + 10.0 ** rng.integers(2, 10), y + 10.0 ** rng.integers(0, 9)


def _far_rows(rng, X, y):
    y[: rng.integers(1, 3)] = rng.choice([-1, 1]) * 10.0 ** rng.integers(6, 16)
    return X, y


def _large_column(rng, X, y):
    X[:, 0] *= 10.0 ** rng.integers(4, 11)
    return X, y + X[:, 0]


def _fill_values(rng, X, y):
    X[0] = 10.0 ** rng.integers(6, 21)
    return X, y


def _close_columns(rng, X, y):
    return np.column_stack([X, X[:, 0] + 10.0 ** -rng.integers(5, 15) * rng.normal(size=len(y))]), y


def _timestamps(rng, X, y):
    start = 1.7e9 + 1e6 * X[:, 0]
    return np.column_stack([start, start + 10.0 ** rng.integers(-5, 2) * X[:, -1]]), y


def _repeats(rng, X, y):
    X[1], X[-1] = X[0], X[2]
    return np.column_stack([X, 2 * X[:, 0], np.full(len(y), 0.1)]), y


def _indicators(rng, X, y):
    return np.column_stack([np.eye(3)[np.arange(len(y)) % 3], X[:, 0]]), y


def _units(rng, X, y):
    return X * 10.0 ** rng.integers(-6, 7, X.shape[1]), y * 10.0 ** rng.integers(-8, 9)


KINDS = {
    "ordinary": lambda rng, X, y: (X, y),
    "offset": _offset,
    "far rows": _far_rows,
    "large column": _large_column,
    "fill values": _fill_values,
    "close columns": _close_columns,
    "timestamps": _timestamps,
    "repeats": _repeats,
    "indicators": _indicators,
    "units": _units,
    "ties": lambda rng, X, y: (np.round(X), np.round(y / 3)),
    "exact": lambda rng, X, y: (X, X @ rng.normal(size=X.shape[1]) + 3),
    "rare indicator": lambda rng, X, y: (
        np.column_stack([X, np.arange(len(y)) < 2]),
        y + 5 * (np.arange(len(y)) < 2),
    ),
    "wide": lambda rng, X, y: (np.column_stack([X, rng.normal(size=(len(y), len(y)))]), y),
}


def _size(rng, low, high):
    return float(10 ** rng.uniform(low, high))


def _switches(rng):
    return {"fit_intercept": bool(rng.random() < 0.75), "positive": bool(rng.random() < 0.25)}


def _kernel(rng, X):
    gamma = _size(rng, -2, 1) / float(X.var(axis=0).sum() or 1)
    kernel = str(rng.choice(["linear", "rbf", "poly"]))
    return {"kernel": kernel, "gamma": gamma, "degree": int(rng.integers(1, 4)), "coef0": 1.0}


MODELS = {
    "least-squares": lambda rng, X: cvxreg.LeastSquares(**_switches(rng)),
    "ridge": lambda rng, X: cvxreg.Ridge(_size(rng, -6, 3), **_switches(rng)),
    "lasso": lambda rng, X: cvxreg.Lasso(_size(rng, -5, 1), **_switches(rng)),
    "elastic-net": lambda rng, X: cvxreg.ElasticNet(
        _size(rng, -5, 1), l1_ratio=rng.random(), **_switches(rng)
    ),
    "quantile": lambda rng, X: cvxreg.QuantileRegressor(
        float(rng.choice([0.01, 0.3, 0.5, 0.999])),
        _size(rng, -4, 0) * rng.integers(2),
        fit_intercept=rng.random() < 0.75,
    ),
    "huber": lambda rng, X: cvxreg.Huber(
        _size(rng, -3, 1), _size(rng, -3, 2) * rng.integers(2), fit_intercept=rng.random() < 0.75
    ),
    "kernel-ridge": lambda rng, X: cvxreg.KernelRidge(
        _size(rng, -4, 2), fit_intercept=rng.random() < 0.5, **_kernel(rng, X)
    ),
    "svr": lambda rng, X: cvxreg.SVR(
        C=_size(rng, -3, 4), epsilon=float(rng.choice([0, 0.1, 1])), **_kernel(rng, X)
    ),
    "nu-svr": lambda rng, X: cvxreg.NuSVR(
        C=_size(rng, -3, 4), nu=float(rng.choice([0.1, 0.5, 1])), **_kernel(rng, X)
    ),
}


def draw(model, kind, seed):
    """An estimator, X, y and weights."""
    rng = np.random.default_rng([seed, list(MODELS).index(model), list(KINDS).index(kind)])
    n, p = rng.integers(6, 15), rng.integers(2, 4)
    X = rng.normal(size=(n, p))
    X, y = KINDS[kind](rng, X, X @ rng.normal(size=p) + np.sin(2 * X[:, 0]) + 0.3 * rng.normal(size=n))
    weights = 10 ** rng.uniform(-1, 1, n) if rng.random() < 0.4 else None
    return MODELS[model](rng, X), X, y, weights
