"""Read-only clients for Prometheus and Nomad."""
