"""`cvxreg demo`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from cvxreg.cli.arguments import save_reports
from cvxreg.cli.terminal import progress
from cvxreg.files import check_folder

NAMES = ("diabetes", "parabola")


def comparisons(repeats: int | None) -> list[Any]:
    from sklearn.datasets import load_diabetes

    from cvxreg.comparison import compare_models
    from cvxreg.comparison.planning import Plan
    from cvxreg.data.dataset import dataset
    from cvxreg.data.generated import parabola
    from cvxreg.models import SVR, LeastSquares, Ridge
    from cvxreg.solvers.attempts import Settings

    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    credit = "The diabetes data of Efron, Hastie, Johnstone and Tibshirani (2004), as scikit-learn ships it."
    diabetes = dataset(X, y, target="progression", notes=[credit])
    linear = [
        (model, Settings()) for model in (LeastSquares(), Ridge(alpha=10.0), SVR("linear", epsilon=20.0))
    ]

    curve = parabola()
    points = dataset(curve[["x"]], curve.y, notes=["Generated: y = ½x² + 3x + 5 + uniform(0, 10)."])
    kernel = [(SVR("rbf", C=20.0, gamma=0.1, epsilon=3.0), Settings())]
    plan = Plan(repeats=repeats)
    return [
        compare_models(
            linear, diabetes, plan, standardize=True, title="Three linear models of diabetes progression"
        ),
        compare_models(kernel, points, plan, title="Kernel SVR on a noisy parabola"),
    ]


def demo(out: Annotated[Path, Option(help="The folder to write to.")] = Path("cvxreg-demo")) -> int:
    """Compare solvers on two built-in data sets, and write the reports."""
    files = {name: [out / f"{name}.{suffix}" for suffix in ("pdf", "html")] for name in NAMES}
    check_folder(out, [path.name for paths in files.values() for path in paths])
    with progress():
        results = comparisons(repeats=1)  # the usual 3 or 7 would double the wait
    for name, result in zip(NAMES, results, strict=True):
        print(f"{result.title}\n{result.verdict}")
        save_reports(result.document(), files[name])
    return int(not all(result.ok for result in results))
