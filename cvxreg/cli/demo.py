"""The comparisons that `cvxreg demo` runs."""

from cvxreg.comparison import Comparison, compare_models
from cvxreg.data.dataset import dataset
from cvxreg.data.generated import parabola
from cvxreg.models import SVR, LeastSquares, Ridge
from cvxreg.solvers.attempts import Settings

NAMES = ("diabetes", "parabola")


def comparisons() -> list[Comparison]:
    from sklearn.datasets import load_diabetes

    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    credit = "The diabetes data of Efron, Hastie, Johnstone and Tibshirani (2004), as scikit-learn ships it."
    diabetes = dataset(X, y, target="progression", notes=[credit])
    linear = [
        (model, Settings()) for model in (LeastSquares(), Ridge(alpha=10.0), SVR("linear", epsilon=20.0))
    ]

    curve = parabola()
    points = dataset(curve[["x"]], curve.y, notes=["Generated: y = ½x² + 3x + 5 + uniform(0, 10)."])
    kernel = [(SVR("rbf", C=20.0, gamma=0.1, epsilon=3.0), Settings())]
    return [
        compare_models(
            linear, diabetes, standardize=True, title="Three linear models of diabetes progression"
        ),
        compare_models(kernel, points, title="Kernel SVR on a noisy parabola"),
    ]
