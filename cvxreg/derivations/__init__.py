"""Checking derivations."""
