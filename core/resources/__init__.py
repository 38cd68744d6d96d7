"""Peloton's resource arithmetic, Aurora's spread limits, and what fits on a cluster."""
