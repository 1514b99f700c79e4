"""From files and tables to validated X and y."""
