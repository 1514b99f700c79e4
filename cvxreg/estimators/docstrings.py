"""The parts that several estimators' docstrings share. A line `$name` in one stands for that part."""

from collections.abc import Sequence

from cvxreg.docstrings import dedented, with_parts

_PARTS = {
    "fit_intercept": """
        fit_intercept : bool, default=True
            Whether there is an intercept b. It is never penalised.
        """,
    "positive": """
        positive : bool, default=False
            Whether every coefficient must be at least 0.
        """,
    "svr_kernel": """
        kernel : {"rbf", "linear", "poly", "precomputed"} or callable, default="rbf"
            With "precomputed", X is the kernel matrix. A function takes two tables of rows, and returns their
            matrix. An indefinite kernel is refused.
        gamma : float or {"scale", "auto"}, default="scale"
            The γ of exp(−γ‖x − z‖²), or of (γxᵀz + coef0)^degree. "scale" is 1 / (p·Var X), and "auto" 1 / p.
        degree : int, default=3
            Of the polynomial kernel.
        coef0 : float, default=0.0
            The polynomial kernel's constant.
        """,
    "solving": """
        solver : str, default="auto"
            "auto" is our own, "native", where the model has one, and then Clarabel. Or name any solver that
            CVXPY has installed, such as "OSQP"; a named solver is never replaced by another.
        form : {"auto", "primal", "dual"}, default="auto"
            The problem to solve. "auto" takes the easier one first.
        tol : float, default=1e-6
            The relative duality gap to prove. Each KKT residual may be its square root.
        max_iter : int, optional
            A limit on the solver's iterations.
        time_limit : float, optional
            A limit on its seconds, for each target.
        solver_options : dict, optional
            Passed to the named solver as it is.
        warm_start : bool, default=False
            Whether our own iterative solvers start from the previous fit.
        verbose : bool, default=False
            Whether to print progress to standard error.
        """,
    "coefficients": """
        coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
            The weights w.
        intercept_ : float or ndarray of shape (n_targets,)
            The intercept b.
        """,
    "support": """
        support_ : ndarray of shape (n_SV,)
            The support vectors' rows in X.
        support_vectors_ : ndarray of shape (n_SV, n_features)
            Those rows.
        dual_coef_ : ndarray of shape (1, n_SV)
            Their multipliers, α − α*.
        n_support_ : ndarray of shape (1,)
            Their number.
        coef_ : ndarray of shape (1, n_features)
            The weights w, for the linear kernel.
        intercept_ : ndarray of shape (1,)
            The intercept b.
        intercept_interval_ : tuple of float
            The ends of the range of equally good intercepts. b is its midpoint.
        epsilon_ : float
            The tube's half-width.
        gamma_ : float
            The number that `gamma` came to, for the RBF and polynomial kernels.
        fit_status_ : int
            0 if the fit is certified, and otherwise 1.
        shape_fit_ : tuple of int
            The shape of X.
        """,
    "proof": """
        certificate_ : Certificate
            The bounds on the optimum, the gap and the KKT conditions, for all the targets together.
        certificates_ : list of Certificate
            Each target's own.
        solver_, form_ : str
            The solver and the form that gave the answer.
        n_iter_ : int or ndarray of shape (n_targets,)
            That solver's iterations.
        n_features_in_ : int
            The number of columns in X.
        feature_names_in_ : ndarray of shape (n_features,)
            Their names, if X had any.
        """,
}


def filled(docstring: str, idle: Sequence[str]) -> str:
    """`idle` names the keywords that are taken only so that scikit-learn's programs run."""
    parts = dedented(_PARTS)
    if idle:
        parts["solving"] += f"\n{', '.join(idle)} : object\n    As in scikit-learn, but with no effect."
    return with_parts(docstring, parts)
