"""The default SVR and `--tune` against least squares and GridSearchCV, with a quarter of each table held out.

Name tables to run only those: the grid search on California takes many minutes. Both searches get every core,
and are timed from the training rows in memory to the predictions for the held-out ones.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from common import SHARED, TABLES, geometric_mean, table, timed
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from cvxreg.data.design import design, load
from cvxreg.models import model_class
from cvxreg.solvers.attempts import Settings
from cvxreg.studies.single import Recipe, fit_table

GRID = {"C": [0.3, 1, 3, 10, 30], "gamma": [0.01, 0.03, 0.1, 0.3, 1]}  # for standardised X and y


def grid_search(X, X_test, y, y_test):
    search = GridSearchCV(SVR(), GRID, cv=KFold(5, shuffle=True, random_state=0), n_jobs=-1)
    peer = TransformedTargetRegressor(make_pipeline(StandardScaler(), search), transformer=StandardScaler())
    return r2_score(y_test, peer.fit(X, y).predict(X_test))


def ours(model, tune, X, X_test, y, y_test):
    """What `cvxreg fit --test` does once it has read its files."""
    train = design(pd.DataFrame(X).add_prefix("x").assign(y=y), "y")
    test = train.encoding.read(pd.DataFrame(X_test).add_prefix("x").assign(y=y_test))
    result = fit_table(Recipe(model_class(model), {}, Settings(), tune=tune), train, "", test)
    assert result.ok
    return result


def measured(name):
    file, target = TABLES[name]
    whole = load(SHARED / "data" / "real" / file, target)
    split = train_test_split(whole.X, whole.y, test_size=0.25, random_state=0)
    plain, default = (ours(model, False, *split) for model in ("least-squares", "svr"))
    seconds, tuned = timed(partial(ours, "svr", True, *split), 3, 10)
    theirs, r2 = timed(partial(grid_search, *split), 2, 30)  # a second run finds its workers started
    return {
        "table": name,
        "least squares, R²": f"{plain.held_out.scores['r2']:.4f}",
        "default SVR, R²": f"{default.held_out.scores['r2']:.4f}",
        "--tune, R²": f"{tuned.held_out.scores['r2']:.4f}",
        "GridSearchCV, R²": f"{r2:.4f}",
        "R² gained": tuned.held_out.scores["r2"] - r2,
        "fits": tuned.search.fits,
        "--tune, s": seconds,
        "× GridSearchCV": theirs / seconds,
    }


def main():
    rows = [measured(name) for name in sys.argv[1:] or TABLES]
    mean = {
        "table": "mean",
        "R² gained": float(np.mean([row["R² gained"] for row in rows])),
        "× GridSearchCV": geometric_mean(row["× GridSearchCV"] for row in rows),
    }
    table([*rows, mean])


if __name__ == "__main__":
    main()
