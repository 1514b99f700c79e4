"""More standard problems with their duals."""

import cvxpy as cp
import numpy as np
from pairs import LABELS, PAIRS, distributions, dual_of

__all__ = ["PAIRS"]


def nu_classifier(X, y, nu):
    n, p = X.shape
    w, b, rho, xi = cp.Variable(p), cp.Variable(), cp.Variable(nonneg=True), cp.Variable(n, nonneg=True)
    objective = cp.sum_squares(w) / 2 - nu * rho + cp.sum(xi) / n
    return cp.Minimize(objective), {"alpha": cp.multiply(y, X @ w + b) >= rho - xi}


@dual_of(nu_classifier, parameters={**LABELS, "nu": (0, 1)})
def nu_svm(X, y, nu):
    alpha = cp.Variable(len(y))
    constraints = [alpha >= 0, alpha <= 1 / len(y), alpha @ y == 0, cp.sum(alpha) >= nu]
    return cp.Maximize(-0.5 * cp.sum_squares(X.T @ cp.multiply(alpha, y))), constraints


def weighted_tube(X, y, s, C, epsilon):
    n, p = X.shape
    w, b, xi, xi_star = (
        cp.Variable(p),
        cp.Variable(),
        cp.Variable(n, nonneg=True),
        cp.Variable(n, nonneg=True),
    )
    r = y - X @ w - b
    objective = cp.sum_squares(w) / 2 + C * s @ (xi + xi_star)
    return cp.Minimize(objective), {"alpha": r <= epsilon + xi, "alpha_star": -r <= epsilon + xi_star}


@dual_of(weighted_tube, shapes={"s": "n"}, parameters={"s": (0, np.inf)})
def weighted_svr(X, y, s, C, epsilon):
    beta = cp.Variable(len(y))
    objective = 0.5 * cp.sum_squares(X.T @ beta) - y @ beta + epsilon * cp.norm(beta, 1)
    return cp.Minimize(objective), [cp.sum(beta) == 0, beta <= C * s, beta >= -C * s]


def root_lasso(X, y, lam):
    w = cp.Variable(X.shape[1])
    return cp.Minimize(cp.norm(y - X @ w, 2) / np.sqrt(len(y)) + lam * cp.norm(w, 1))


@dual_of(root_lasso)
def square_root_lasso(X, y, lam):
    n = len(y)
    a = cp.Variable(n)
    return cp.Maximize(y @ a / n), [cp.abs(X.T @ a) / n <= lam, cp.norm(a, 2) <= np.sqrt(n)]


def many_tasks(X, Y, lam):
    W = cp.Variable((X.shape[1], Y.shape[1]))
    return cp.Minimize(0.5 * cp.norm(Y - X @ W, "fro") ** 2 + lam * cp.sum(cp.norm(W, 2, axis=1)))


@dual_of(many_tasks, shapes={"Y": ("n", "q")})
def multitask_lasso(X, Y, lam):
    Theta = cp.Variable(Y.shape)
    objective = 0.5 * np.sum(Y**2) - 0.5 * lam**2 * cp.sum_squares(Y / lam - Theta)
    return cp.Maximize(objective), [cp.max(cp.norm(X.T @ Theta, 2, axis=1)) <= 1]


def generalised(X, y, D, lam):
    beta = cp.Variable(X.shape[1])
    return cp.Minimize(0.5 * cp.sum_squares(y - X @ beta) + lam * cp.norm1(D @ beta))


@dual_of(generalised)
def generalised_lasso(X, y, D, lam):
    v, u = cp.Variable(len(y)), cp.Variable(D.shape[0])
    return cp.Maximize(y @ v - 0.5 * cp.sum_squares(v)), [X.T @ v == D.T @ u, cp.norm_inf(u) <= lam]


def denoising(A, b, sigma):
    x = cp.Variable(A.shape[1])
    return cp.Minimize(cp.norm1(x)), [cp.norm2(A @ x - b) <= sigma]


@dual_of(denoising, instances=distributions, parameters={"sigma": (0, 0.1)})
def basis_pursuit_denoising(A, b, sigma):
    z = cp.Variable(len(b))
    return cp.Maximize(b @ z - sigma * cp.norm2(z)), [cp.norm_inf(A.T @ z) <= 1]


def regression_quantile(X, y, tau):
    beta, u, v = cp.Variable(X.shape[1]), cp.Variable(len(y), nonneg=True), cp.Variable(len(y), nonneg=True)
    return cp.Minimize(tau * cp.sum(u) + (1 - tau) * cp.sum(v)), {"d": X @ beta + u - v == y}


@dual_of(regression_quantile, parameters={"tau": (0, 1)})
def rank_scores(X, y, tau):
    a = cp.Variable(len(y), bounds=[0, 1])
    return cp.Maximize(y @ a - (1 - tau) * np.sum(y)), [X.T @ a == (1 - tau) * X.T @ np.ones(len(y))]


def markowitz(mu, Sigma, gamma):
    x = cp.Variable(len(mu))
    return cp.Maximize(mu @ x - gamma / 2 * cp.quad_form(x, Sigma)), {"nu": cp.sum(x) == 1, "lam": x >= 0}


@dual_of(markowitz, parameters={"Sigma": "psd"})
def portfolio(mu, Sigma, gamma):
    nu, lam = cp.Variable(), cp.Variable(len(mu), nonneg=True)
    return cp.Minimize(nu + cp.matrix_frac(mu + lam - nu, Sigma) / (2 * gamma))


def chebyshev(X, y):
    w = cp.Variable(X.shape[1])
    return cp.Minimize(cp.max(cp.abs(X @ w - y)))


@dual_of(chebyshev)
def minimax_fit(X, y):
    nu = cp.Variable(len(y))
    return cp.Maximize(y @ nu), [X.T @ nu == 0, cp.norm1(nu) <= 1]


def polytopes(rng):
    A = rng.normal(size=(3, 2))
    return {"A": np.vstack([A, -A]), "b": rng.uniform(0.5, 3, 6)}


def barrier(A, b):
    x = cp.Variable(A.shape[1])
    return cp.Minimize(-cp.sum(cp.log(b - A @ x)))


@dual_of(barrier, instances=polytopes)
def analytic_centre(A, b):
    nu = cp.Variable(len(b))
    return cp.Maximize(cp.sum(cp.log(nu)) - b @ nu + len(b)), [A.T @ nu == 0]


def posynomial(A, b):
    x = cp.Variable(A.shape[1])
    return cp.Minimize(cp.log_sum_exp(A @ x + b))


@dual_of(posynomial, instances=polytopes)
def geometric_programme(A, b):
    nu = cp.Variable(len(b))
    return cp.Maximize(b @ nu + cp.sum(cp.entr(nu))), [cp.sum(nu) == 1, A.T @ nu == 0, nu >= 0]


def largest_eigenvalue(S):
    t = cp.Variable()
    return cp.Minimize(t), {"Z": t * np.eye(len(S)) >> S}


@dual_of(largest_eigenvalue, shapes={"S": (4, 4)}, parameters={"S": "symmetric"})
def spectraplex(S):
    Z = cp.Variable(S.shape, symmetric=True)
    return cp.Maximize(cp.trace(S @ Z)), [cp.trace(Z) == 1, Z >> 0]
