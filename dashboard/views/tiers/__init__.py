"""The pieces of the Tiers page."""
