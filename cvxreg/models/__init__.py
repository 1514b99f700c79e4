"""The models. Each gains every CVXPY solver, the certificate, the CLI and the report by being listed here."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from cvxreg.errors import unknown
from cvxreg.models.base import Model
from cvxreg.models.elastic_net import ElasticNet
from cvxreg.models.huber import Huber
from cvxreg.models.kernel_ridge import KernelRidge
from cvxreg.models.lasso import Lasso
from cvxreg.models.least_squares import LeastSquares
from cvxreg.models.nu_svr import NuSVR
from cvxreg.models.quantile import Quantile
from cvxreg.models.ridge import Ridge
from cvxreg.models.svr import SVR

MODELS: dict[str, type[Model]] = {
    model.name: model
    for model in (LeastSquares, Ridge, SVR, NuSVR, Lasso, ElasticNet, Quantile, KernelRidge, Huber)
}


def model_class(name: str) -> type[Model]:
    if (spelt := str(name).lower().replace("_", "-")) not in MODELS:
        raise unknown("model", name, MODELS)
    return MODELS[spelt]


def parameters_of(kind: type[Model], values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `values` that this kind of model takes."""
    return {item.name: values[item.name] for item in fields(kind) if item.name in values}
