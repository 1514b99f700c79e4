"""Each estimator's fit and predict against the scikit-learn one that it stands in for, at its defaults.

python benchmarks/drop_in.py [--seed N] [words that a row must contain]

A seed draws new data and new sizes, each within a factor of 1.5 of those below.
"""

import argparse
import warnings
from functools import partial

import numpy as np
from common import linear, table, text, timed
from scipy import sparse
from sklearn import kernel_ridge, linear_model, svm
from sklearn.base import clone

import cvxreg

ALPHAS = np.geomspace(1e-2, 1e2, 30)
# Rows and features. Peers whose time grows as the square of the rows get the second size.
SHAPES = {
    "small": ((200, 6), (200, 6)),
    "medium": ((5000, 25), (1500, 12)),
    "tall": ((200_000, 30), (6000, 8)),
    "wide": ((400, 2500), (400, 2500)),
    "sparse": ((20_000, 400), (2500, 600)),
    "text": ((9000, 2400), (2000, 2400)),
    "text, square": ((12_000, 6000), (2500, 6000)),
    "text, wide": ((2500, 60_000), (1500, 60_000)),
}


def generate(kind, n, p, seed):
    if kind.startswith("text"):
        return text(n, p, seed)
    if kind != "sparse":
        return linear(n, p, seed)
    rng = np.random.default_rng(seed)
    X = sparse.csr_matrix(
        sparse.random_array((n, p), density=0.02, rng=rng, data_sampler=rng.standard_normal)
    )
    return X, X @ rng.normal(size=p) / np.sqrt(0.02 * p) + 0.5 * rng.standard_t(5, size=n)


class RidgePath:
    def fit(self, X, y):
        self.path = cvxreg.ridge_path(X, y, ALPHAS)
        return self

    def predict(self, X):
        return self.path[0].predict(X)


def pairs(X, y):
    """Ours and the peer. The penalties are those at which some coefficients are zero and some are not."""
    alpha = np.abs(X.T @ (y - y.mean())).max() / len(y) / 20
    return {
        "LeastSquares": (cvxreg.LeastSquares(), linear_model.LinearRegression()),
        "Ridge": (cvxreg.Ridge(), linear_model.Ridge()),
        "ridge_path": (RidgePath(), linear_model.RidgeCV(ALPHAS)),
        "Lasso": (cvxreg.Lasso(alpha), linear_model.Lasso(alpha)),
        "ElasticNet": (cvxreg.ElasticNet(alpha), linear_model.ElasticNet(alpha)),
        "Huber": (cvxreg.Huber(1.35, 1e-4), linear_model.HuberRegressor()),
        "SVR, linear": (cvxreg.SVR("linear"), svm.LinearSVR(epsilon=0.1, random_state=0)),
        "QuantileRegressor": (
            cvxreg.QuantileRegressor(alpha=alpha),
            linear_model.QuantileRegressor(alpha=alpha),
        ),
        "SVR, RBF": (cvxreg.SVR(), svm.SVR()),
        "SVR, polynomial": (cvxreg.SVR("poly"), svm.SVR(kernel="poly")),
        "NuSVR": (cvxreg.NuSVR(), svm.NuSVR()),
        "KernelRidge, RBF": (cvxreg.KernelRidge(kernel="rbf"), kernel_ridge.KernelRidge(kernel="rbf")),
    }


def is_quadratic(model, kind):
    """Whether the peer's time grows as the square of the rows, or faster."""
    if model == "ridge_path":
        return kind.startswith("text") or kind == "sparse"
    return model.startswith(("Quantile", "SVR, RBF", "SVR, poly", "NuSVR", "KernelRidge"))


def peer_gap(ours, peer, X, y):
    """The accuracy that the peer reached on our problem; None where it solves another."""
    if isinstance(peer, linear_model.RidgeCV | linear_model.HuberRegressor):
        return None
    if isinstance(peer, svm.LinearSVR):
        loss = np.maximum(np.abs(y - peer.predict(X)) - ours.epsilon, 0).sum()
        return 1 - ours.certificate_.dual / (peer.coef_ @ peer.coef_ / 2 + ours.C * loss)
    return cvxreg.certify(peer, X, y).gap


def case(model, kind, seed):
    size = np.array(SHAPES[kind][is_quadratic(model, kind)])
    if seed:
        size = (size * 1.5 ** np.random.default_rng([seed, *size]).uniform(-1, 1, 2)).astype(int)
    X, y = generate(kind, *size, seed)
    ours, peer = pairs(X, y)[model]
    seconds, theirs = (timed(partial(one.fit, X, y), 9, 0.6)[0] for one in (ours, peer))
    row = {"model": model, "data": f"{kind}, {size[0]:,} × {size[1]:,}", "ours, ms": 1e3 * seconds}
    row |= {"peer, ms": 1e3 * theirs, "× at 1e-6": theirs / seconds}
    if (gap := peer_gap(ours, peer, X, y)) is not None:
        if gap > 1e-6:
            seconds = timed(partial(clone(ours).set_params(tol=min(gap, 0.1)).fit, X, y), 9, 0.6)[0]
        row |= {"peer's gap": f"{gap:.0e}", "× at that gap": theirs / seconds}
    new = X[:20_000].copy()
    seconds, theirs = (timed(partial(one.predict, new), 9, 0.3)[0] for one in (ours, peer))
    return row | {"predict, ms": 1e3 * seconds, "× predict": theirs / seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    chosen = parser.parse_args()
    warnings.simplefilter("ignore")  # a peer that stops short shows in its gap
    warnings.filterwarnings("error", module="cvxreg|__main__|common")
    table(
        case(model, kind, chosen.seed)
        for model in pairs(*linear(10, 2))
        for kind in SHAPES
        if all(word in f"{model} {kind}" for word in chosen.words)
    )


if __name__ == "__main__":
    main()
