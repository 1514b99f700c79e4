"""Studies against GridSearchCV on the same cores, and a long ridge path against a single penalty."""

import tempfile
from functools import partial

import pandas as pd
from common import SHARED, linear, table, timed
from sklearn.datasets import load_svmlight_file
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import cvxreg

ABALONE = str(SHARED / "data" / "real" / "abalone_scale.libsvm")
GRID = {"C": [0.1, 0.5, 3, 20, 100], "gamma": [0.03, 0.125, 0.5]}


def search(data, model):
    """From reading the file to the table of results, with every run kept in a fresh folder."""
    with tempfile.TemporaryDirectory() as folder:
        study = {
            "format": 2,
            "data": data,
            "preprocess": {"standardize": True},
            "models": [model],
            "output": {"formats": []},
        }
        result = cvxreg.run_study(study, folder)
    assert result.table.certified.all()
    return result


def main():
    X, y = load_svmlight_file(ABALONE)
    grid = {f"svr__{name}": values for name, values in GRID.items()}
    peer = GridSearchCV(
        make_pipeline(StandardScaler(), SVR()),
        grid,
        cv=KFold(5, shuffle=True, random_state=0),
        scoring="neg_mean_squared_error",
        n_jobs=-1,
    )
    ours, result = timed(partial(search, {"file": ABALONE}, {"model": "svr", **GRID}), 3, 10)
    theirs, _ = timed(partial(peer.fit, X.toarray(), y), 2, 30)
    assert abs(result.summary.rmse.iloc[0] ** 2 + peer.best_score_) < 5e-3
    table(
        [{"search": "RBF on abalone, 5 C × 3 γ × 5 folds", "ours, s": ours, "× GridSearchCV": theirs / ours}]
    )

    with tempfile.TemporaryDirectory() as folder:
        X, y = linear(200_000, 50)
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet(f"{folder}/large.parquet")
        rows = []
        for name, data in (
            ("abalone", {"file": ABALONE}),
            ("200,000 × 50", {"file": f"{folder}/large.parquet", "target": "y"}),
        ):
            one, many = (
                timed(partial(search, data, {"model": "ridge", "alpha": alpha}), 7, 5)[0]
                for alpha in (1.0, {"from": 1e-3, "to": 1e3, "count": 100})
            )
            rows.append({"ridge search": name, "one penalty, s": one, "100 penalties ÷ one": many / one})
    table(rows)


if __name__ == "__main__":
    main()
