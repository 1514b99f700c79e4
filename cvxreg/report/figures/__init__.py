"""Each function draws one matplotlib figure from plain arrays and tables."""
