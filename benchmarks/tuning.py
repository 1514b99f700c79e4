"""The default SVR and `--tune`, against least squares and GridSearchCV, with a quarter of each table held out.

Name tables to run only those: the grid search on California takes many minutes.
"""

from common import SHARED, TABLES
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV, KFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from cvxreg.data.design import load

GRID = {"C": [0.3, 1, 3, 10, 30], "gamma": [0.01, 0.03, 0.1, 0.3, 1]}


def quartered(name):
    file, target = TABLES[name]
    design = load(SHARED / "data" / "real" / file, target)
    return train_test_split(design.X, design.y, test_size=0.25, random_state=0)


def grid_search(X, y, jobs=-1):
    search = GridSearchCV(SVR(), GRID, cv=KFold(5, shuffle=True, random_state=0), n_jobs=jobs)
    pipeline = make_pipeline(StandardScaler(), search)
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler()).fit(X, y).predict
