"""The guided path through the sample data."""
