"""YAML, and JSON as a kind of it: read with positions, and edited in place."""
