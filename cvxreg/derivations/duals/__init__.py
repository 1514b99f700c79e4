"""Testing a claimed dual, and finding what is wrong with it."""
