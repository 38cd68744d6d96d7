"""Bytes to text, and to JSON and HCL that remember where each value stood."""
