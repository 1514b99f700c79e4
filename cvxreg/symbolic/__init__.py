"""Formulas with symbolic data and sizes: reading them, their normal form, their duals, and writing them."""
