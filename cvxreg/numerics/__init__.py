"""Extended precision, factorisations, threads and memory limits."""
