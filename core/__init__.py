"""Setpoint's logic: values in, values out, with no files, network or clock."""
