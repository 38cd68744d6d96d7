"""Search for a better policy on the training days, and report it on the held-out ones."""
