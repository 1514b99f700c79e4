"""Regression whose answers come with proof."""

__version__ = "0.1.0"
