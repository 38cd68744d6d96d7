"""The pieces of the Cluster page."""
