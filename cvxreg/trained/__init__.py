"""A model that is worth keeping: raw columns in, predictions out, and one file for all of it."""

from cvxreg.trained.model import TrainedModel, load
from cvxreg.trained.predictions import Predictions

__all__ = ["Predictions", "TrainedModel", "load"]
