"""The lasso and the elastic net against scikit-learn, celer and skglm, each brought to a gap of 1e-6."""

import sys
import warnings
from functools import partial

import celer
import numpy as np
import skglm
from common import geometric_mean, table, timed
from scipy import sparse
from sklearn import linear_model

import cvxreg

GAP = 1e-6
# Rows, features, the correlation of neighbouring columns, and the density of X.
SHAPES = {
    "tall": (200_000, 100, 0.0, 1),
    "tall, correlated": (20_000, 300, 0.9, 1),
    "wide": (500, 10_000, 0.0, 1),
    "wide, correlated": (2000, 5000, 0.7, 1),
    "sparse": (20_000, 50_000, 0.0, 1e-3),
}
UNTUNED = {
    "tall": (80_000, 60, 0.3, 1),
    "tall, correlated": (10_000, 700, 0.8, 1),
    "wide": (800, 14_000, 0.0, 1),
    "wide, correlated": (1200, 6000, 0.85, 1),
    "sparse": (12_000, 30_000, 0.0, 3e-3),
}


def generate(n, p, correlation, density, seed):
    """By columns, as the peers work."""
    rng = np.random.default_rng(seed)
    if density < 1:
        X = sparse.csc_matrix(sparse.random_array((n, p), density=density, rng=rng))
    else:
        X = np.asfortranarray(rng.normal(size=(n, p)))
        for j in range(1, p):
            X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    w = np.zeros(p)
    chosen = rng.choice(p, min(p // 5, n // 10), replace=False)
    w[chosen] = rng.normal(size=len(chosen))
    signal = X @ w
    return X, signal + signal.std() / 3 * rng.normal(size=n)


def gap(X, y, w, alpha, ratio):
    """The usual relative duality gap, at the scaled residual."""
    n, r = len(y), y - X @ w
    r -= r.mean()
    l1, l2, v = n * alpha * ratio, n * alpha * (1 - ratio), X.T @ r
    objective = r @ r / 2 + l1 * np.abs(w).sum() + l2 * (w @ w) / 2
    u = r if l2 else r * min(1, l1 / np.abs(v).max())
    return (
        1
        - (y @ u - u @ u / 2 - (np.sum(np.maximum(np.abs(v) - l1, 0) ** 2) / (2 * l2) if l2 else 0))
        / objective
    )


def peers(X, y, alphas, ratio):
    """Each takes a tolerance, and gives a row of w for each penalty."""

    def along(model, tol):
        found, model = [], model(tol)
        for alpha in alphas:
            found.append(model.set_params(alpha=alpha).fit(X, y).coef_.copy())
        return found

    def scikit_learn(tol):
        options = {"l1_ratio": ratio, "tol": tol, "max_iter": 100_000}
        gram = X.shape[0] > X.shape[1] and not sparse.issparse(X)
        if len(alphas) == 1 or sparse.issparse(X):
            return along(
                lambda tol: linear_model.ElasticNet(precompute=gram, warm_start=True, **options), tol
            )
        return linear_model.enet_path(
            X - X.mean(axis=0), y - y.mean(), alphas=alphas, precompute=gram, **options
        )[1].T

    def of(library, tol):
        options = {"tol": tol, "warm_start": True, "max_iter": 200}
        return library.Lasso(**options) if ratio == 1 else library.ElasticNet(l1_ratio=ratio, **options)

    found = {"skglm": partial(along, partial(of, skglm)), "scikit-learn": scikit_learn}
    return found | {"celer": partial(along, partial(of, celer))}


def case(X, y, shares, ratio):
    alphas = np.abs(X.T @ (y - y.mean())).max() / len(y) / ratio * np.asarray(shares)
    by_rows = X.tocsr() if sparse.issparse(X) else np.ascontiguousarray(X)  # neither side has to convert
    if len(alphas) == 1:
        seconds, ours = timed(lambda: [cvxreg.ElasticNet(alphas[0], l1_ratio=ratio).fit(by_rows, y)])
    else:
        seconds, ours = timed(partial(cvxreg.lasso_path, by_rows, y, alphas, l1_ratio=ratio), 3)
    assert all(model.certificate_.ok for model in ours)
    times = {}
    for name, fit in peers(X, y, alphas, ratio).items():
        for tol in 10.0 ** np.arange(-4, -13, -1):  # the loosest that reaches the gap
            once, W = timed(partial(fit, tol), 1)
            if once > 1.5 * min(times.values(), default=np.inf):
                break  # it is out of the race
            if all(gap(X, y, w, alpha, ratio) <= GAP for w, alpha in zip(W, alphas, strict=True)):
                times[name] = min(once, timed(partial(fit, tol), 3, 0.3)[0])
                break
    fastest = min(times, key=times.get)
    return {
        "nonzeros": np.count_nonzero(ours[-1].coef_),
        "ours, ms": round(1e3 * seconds),
        "fastest peer": fastest,
        "×": times[fastest] / seconds,
    }


def main(shapes, seed):
    rows = []
    for name, shape in shapes.items():
        X, y = generate(*shape, seed)
        for work, shares, ratio in (
            ("lasso, α = max / 10", [0.1], 1.0),
            ("lasso, α = max / 100", [0.01], 1.0),
            ("elastic net, α = max / 30", [1 / 30], 0.5),
            ("lasso path of 30, to max / 50", np.geomspace(1, 0.02, 30), 1.0),
        ):
            rows.append(
                {"data": f"{name}, {shape[0]:,} × {shape[1]:,}", "work": work, **case(X, y, shares, ratio)}
            )
            print(*rows[-1].values(), file=sys.stderr, flush=True)
    ratios = [row["×"] for row in rows]
    table(
        [
            *rows,
            {"data": "**geometric mean**", "×": geometric_mean(ratios)},
            {"data": "**least**", "×": min(ratios)},
        ]
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # a peer that stops short shows in its gap
    main(*((SHAPES, 0) if "tuning" in sys.argv else (UNTUNED, 1)))
