"""Every model as a loss, a penalty and a feature space; and the one proof that serves them all."""
