"""Aurora's SLA groups and their metrics."""
