"""Nomad Autoscaler's controller, the service that it scales, and the search for a better policy."""
