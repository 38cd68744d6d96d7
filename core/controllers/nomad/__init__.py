"""Nomad Autoscaler."""
