"""Nomad Autoscaler's compiled step."""
