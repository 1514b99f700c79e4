"""The models. Each gains every CVXPY solver, the certificate, the CLI and the report by being listed here."""

from cvxreg.models.base import Model
from cvxreg.models.least_squares import LeastSquares
from cvxreg.models.ridge import Ridge
from cvxreg.models.svr import SVR

MODELS: dict[str, type[Model]] = {model.name: model for model in (LeastSquares, Ridge, SVR)}
