"""Standard problems, each with its dual in the form that is usually printed."""

import cvxpy as cp
import numpy as np

PAIRS = {}
LABELS = {"y": {-1, 1}}


def dual_of(primal, **options):
    def register(dual):
        PAIRS[dual.__name__] = primal, dual, options
        return dual

    return register


def programmes(rng):
    """Linear programmes that are feasible and bounded in standard and in inequality form."""
    m, n = rng.integers(2, 4), rng.integers(4, 7)
    A = rng.normal(size=(m, n))
    return {"A": A, "b": A @ rng.uniform(0.5, 2, n), "c": A.T @ rng.normal(size=m) + rng.uniform(0.5, 2, n)}


def distributions(rng):
    A = rng.normal(size=(2, rng.integers(4, 7)))
    return {"A": A, "b": A @ rng.dirichlet(5 * np.ones(A.shape[1]))}


def soft_margin(X, y, C):
    w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    margins = cp.multiply(y, X @ w + b) >= 1 - xi
    return cp.Minimize(0.5 * cp.sum_squares(w) + C * cp.sum(xi)), {"alpha": margins, "mu": xi >= 0}


@dual_of(soft_margin, parameters=LABELS)
def svm(X, y, C):
    alpha = cp.Variable(len(y))
    Q = np.outer(y, y) * (X @ X.T)
    return cp.Maximize(cp.sum(alpha) - 0.5 * cp.quad_form(alpha, Q)), [alpha >= 0, alpha <= C, y @ alpha == 0]


def squared_hinge(X, y, C):
    w = cp.Variable(X.shape[1])
    return cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum_squares(cp.pos(1 - cp.multiply(y, X @ w))))


@dual_of(squared_hinge, parameters=LABELS)
def l2_svm(X, y, C):
    alpha = cp.Variable(len(y), nonneg=True)
    Q = np.diag(y) @ X @ X.T @ np.diag(y) + np.eye(len(y)) / (2 * C)
    return cp.Minimize(cp.quad_form(alpha, Q) / 2 - np.ones(len(y)) @ alpha)


def tube(X, y, C, epsilon):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(cp.abs(y - X @ w - b) - epsilon)))


@dual_of(tube)
def svr_without_slacks(K, y, C, epsilon):
    alpha, alpha_star = cp.Variable(len(y), bounds=[0, C]), cp.Variable(len(y), bounds=[0, C])
    a = alpha - alpha_star
    objective = -cp.quad_form(a, K) / 2 - epsilon * cp.sum(alpha + alpha_star) + y @ a
    return cp.Maximize(objective), [cp.sum(a) == 0]


def one_class(X, nu):
    n, p = X.shape
    w, rho, xi = cp.Variable(p), cp.Variable(), cp.Variable(n, nonneg=True)
    return cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(xi) / (nu * n) - rho), {"alpha": X @ w >= rho - xi}


@dual_of(one_class, parameters={"nu": (0, 1)})
def one_class_svm(X, nu):
    alpha = cp.Variable(len(X))
    box = [alpha >= 0, alpha <= 1 / (nu * len(X))]
    return cp.Minimize(cp.sum_squares(X.T @ alpha) / 2), [*box, cp.sum(alpha) == 1]


def plain_lasso(X, y, lam):
    beta = cp.Variable(X.shape[1])
    return cp.Minimize(cp.sum_squares(y - X @ beta) / 2 + lam * cp.norm1(beta))


@dual_of(plain_lasso)
def lasso_as_a_projection(X, y, lam):
    theta = cp.Variable(len(y))
    objective = y @ y / 2 - lam**2 / 2 * cp.sum_squares(theta - y / lam)
    return cp.Maximize(objective), [cp.abs(X.T @ theta) <= 1]


def mean_lasso(X, y, lam):
    w, b, r = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    return cp.Minimize(cp.sum_squares(r) / (2 * len(y)) + lam * cp.norm1(w)), {"u": y - X @ w - b == r}


@dual_of(mean_lasso)
def lasso(X, y, lam):
    u = cp.Variable(len(y))
    constraints = [cp.sum(u) == 0, X.T @ u <= lam, -X.T @ u <= lam]
    return cp.Maximize(y @ u - len(y) * cp.sum_squares(u) / 2), constraints


def net(X, y, lam, mu):
    w, b, r = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    penalty = lam * cp.norm1(w) + mu * cp.sum_squares(w) / 2
    return cp.Minimize(cp.sum_squares(r) / (2 * len(y)) + penalty), {"u": y - X @ w - b == r}


@dual_of(net)
def elastic_net(X, y, lam, mu):
    u, v = cp.Variable(len(y)), cp.Variable(X.shape[1])
    objective = y @ u - len(y) * cp.sum_squares(u) / 2 - cp.sum_squares(v) / (2 * mu)
    return cp.Maximize(objective), [cp.sum(u) == 0, X.T @ u - v <= lam, v - X.T @ u <= lam]


@dual_of(net)
def elastic_net_thresholded(X, y, lam, mu):
    u = cp.Variable(len(y))
    excess = cp.sum_squares(cp.pos(cp.abs(X.T @ u) - lam))
    return cp.Maximize(y @ u - len(y) * cp.sum_squares(u) / 2 - excess / (2 * mu)), [cp.sum(u) == 0]


def pinball(X, y, tau, lam):
    w, b, r = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    loss = cp.sum(cp.maximum(tau * r, (tau - 1) * r)) / len(y)
    return cp.Minimize(loss + lam * cp.norm1(w)), {"u": y - X @ w - b == r}


@dual_of(pinball, parameters={"tau": (0, 1)})
def quantile(X, y, tau, lam):
    n = len(y)
    u = cp.Variable(n)
    box = [(tau - 1) / n <= u, u <= tau / n]
    return cp.Maximize(y @ u), [cp.sum(u) == 0, X.T @ u <= lam, -X.T @ u <= lam, *box]


def robust(X, y, delta, lam):
    w, b, r = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    return cp.Minimize(cp.sum(cp.huber(r, delta)) / 2 + lam * cp.sum_squares(w) / 2), {
        "u": y - X @ w - b == r
    }


@dual_of(robust)
def huber(X, y, delta, lam):
    u = cp.Variable(len(y))
    objective = y @ u - cp.sum_squares(u) / 2 - cp.sum_squares(X.T @ u) / (2 * lam)
    return cp.Maximize(objective), [cp.sum(u) == 0, -delta <= u, u <= delta]


GROUPS = (slice(0, 2), slice(2, 3), slice(3, None))


def grouped(X, y, lam):
    w = cp.Variable(X.shape[1])
    return cp.Minimize(cp.sum_squares(y - X @ w) / 2 + lam * sum(cp.norm(w[g]) for g in GROUPS))


@dual_of(grouped, instances=lambda rng: {"X": rng.normal(size=(7, 5)), "y": rng.normal(0, 3, 7), "lam": 1.7})
def group_lasso(X, y, lam):
    u = cp.Variable(len(y))
    return cp.Maximize(y @ u - cp.sum_squares(u) / 2), [cp.norm(X[:, g].T @ u) <= lam for g in GROUPS]


def total_variation(y, lam):
    beta = cp.Variable(len(y))
    return cp.Minimize(cp.sum_squares(y - beta) / 2 + lam * cp.norm1(cp.diff(beta)))


@dual_of(total_variation)
def fused_lasso(y, lam):
    D = np.diff(np.eye(len(y)), axis=0)
    u = cp.Variable(len(y) - 1)
    return cp.Maximize(y @ y / 2 - cp.sum_squares(y - D.T @ u) / 2), [cp.norm_inf(u) <= lam]


def sparsest(A, b):
    x = cp.Variable(A.shape[1])
    return cp.Minimize(cp.norm(x, 1)), [A @ x == b]


@dual_of(sparsest, instances=distributions)
def basis_pursuit(A, b):
    nu = cp.Variable(len(b))
    return cp.Maximize(b @ nu), [cp.norm(A.T @ nu, "inf") <= 1]


def logit(X, y, C):
    w = cp.Variable(X.shape[1])
    return cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(cp.logistic(-cp.multiply(y, X @ w))))


@dual_of(logit, parameters=LABELS)
def logistic_regression(X, y, C):
    alpha = cp.Variable(len(y))
    entropy = cp.sum(cp.entr(alpha) + cp.entr(C - alpha)) + len(y) * C * np.log(C)
    return cp.Maximize(entropy - cp.sum_squares(X.T @ cp.multiply(y, alpha)) / 2)


def standard_form(A, b, c):
    x = cp.Variable(len(c))
    return cp.Minimize(c @ x), {"nu": A @ x == b, "s": x >= 0}


@dual_of(standard_form, instances=programmes)
def linear_programme(A, b, c):
    z, s = cp.Variable(len(b)), cp.Variable(len(c), nonneg=True)
    return cp.Maximize(b @ z), [A.T @ z + s == c]


def quadratic(P, q, A, b):
    x = cp.Variable(len(q))
    return cp.Minimize(cp.quad_form(x, P) / 2 + q @ x), {"lam": A @ x <= b}


@dual_of(quadratic, parameters={"P": "psd"})
def quadratic_programme(P, q, A, b):
    lam = cp.Variable(len(b), nonneg=True)
    return cp.Maximize(-cp.quad_form(q + A.T @ lam, np.linalg.inv(P)) / 2 - b @ lam)


def entropy(A, b):
    x = cp.Variable(A.shape[1])
    return cp.Minimize(-cp.sum(cp.entr(x))), {"lam": A @ x <= b, "nu": cp.sum(x) == 1}


@dual_of(entropy, instances=distributions)
def maximum_entropy(A, b):
    lam = cp.Variable(len(b), nonneg=True)
    return cp.Maximize(-b @ lam - cp.log_sum_exp(-A.T @ lam))


def ball(X):
    c, R = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Minimize(R), [cp.sum_squares(X[i] - c) <= R for i in range(len(X))]


@dual_of(ball)
def enclosing_ball(X):
    alpha = cp.Variable(len(X), nonneg=True)
    return cp.Maximize(np.sum(X**2, axis=1) @ alpha - cp.sum_squares(X.T @ alpha)), [cp.sum(alpha) == 1]


def relaxation(W):
    Z = cp.Variable(W.shape, PSD=True)
    return cp.Minimize(cp.trace(W @ Z)), {"nu": cp.diag(Z) == 1}


@dual_of(relaxation, shapes={"W": ("n", "n")}, parameters={"W": "symmetric"})
def partitioning(W):
    nu = cp.Variable(len(W))
    return cp.Maximize(-cp.sum(nu)), [W + cp.diag(nu) >> 0]


def low_rank(Y, lam):
    Z = cp.Variable(Y.shape)
    return cp.Minimize(cp.sum_squares(Y - Z) / 2 + lam * cp.normNuc(Z))


@dual_of(low_rank, shapes={"Y": ("m", 3)})
def nuclear_norm(Y, lam):
    U = cp.Variable(Y.shape)
    return cp.Maximize(cp.trace(Y.T @ U) - cp.sum_squares(U) / 2), [cp.sigma_max(U) <= lam]


def in_a_ball(X, y, t):
    w = cp.Variable(X.shape[1])
    return cp.Minimize(cp.sum_squares(y - X @ w) / 2), [cp.norm1(w) <= t]


@dual_of(in_a_ball)
def constrained_lasso(X, y, t):
    u = cp.Variable(len(y))
    return cp.Maximize(y @ u - cp.sum_squares(u) / 2 - t * cp.norm_inf(X.T @ u))


def cubic_norm(X, y):
    w = cp.Variable(X.shape[1])
    return cp.Minimize(cp.pnorm(X @ w - y, 3))


@dual_of(cubic_norm)
def norm_approximation(X, y):
    nu = cp.Variable(len(y))
    return cp.Maximize(y @ nu), [cp.pnorm(nu, 1.5) <= 1, X.T @ nu == 0]


@dual_of(plain_lasso)
def lasso_in_the_fitted_values(X, y, lam):
    m = cp.Variable(len(y))
    return cp.Maximize((y @ y - cp.sum_squares(m)) / 2), [cp.norm_inf(X.T @ (y - m)) <= lam]


def in_pairs(X, y, lam):
    w = cp.Variable(X.shape[1])
    groups = cp.reshape(w, (3, 2), order="C")
    return cp.Minimize(cp.sum_squares(y - X @ w) / 2 + lam * cp.sum(cp.norm(groups, 2, axis=1)))


@dual_of(in_pairs, shapes={"X": ("n", 6)})
def reshaped_group_lasso(X, y, lam):
    u = cp.Variable(len(y))
    groups = cp.reshape(X.T @ u, (3, 2), order="C")
    return cp.Maximize(y @ u - cp.sum_squares(u) / 2), [cp.norm(groups, 2, axis=1) <= lam]


def radius(X):
    c, r = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Minimize(r), [cp.norm(X - c[None, :], axis=1) <= r]


@dual_of(radius)
def enclosing_ball_by_cones(X):
    U = cp.Variable(X.shape)
    return cp.Maximize(cp.sum(cp.multiply(U, X))), [cp.sum(U, axis=0) == 0, cp.sum(cp.norm(U, axis=1)) <= 1]


def sparse_precision(S, lam):
    Theta = cp.Variable(S.shape, PSD=True)
    return cp.Minimize(-cp.log_det(Theta) + cp.trace(S @ Theta) + lam * cp.sum(cp.abs(Theta)))


@dual_of(sparse_precision, shapes={"S": (3, 3)}, parameters={"S": "psd"})
def graphical_lasso(S, lam):
    U = cp.Variable(S.shape, symmetric=True)
    return cp.Maximize(cp.log_det(S + U) + len(S)), [cp.abs(U) <= lam]
