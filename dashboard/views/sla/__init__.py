"""The pieces of the SLA page."""
