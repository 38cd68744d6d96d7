"""A replay joined with fit, SLA buckets and tiers."""
