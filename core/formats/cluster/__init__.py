"""Hosts, allocations and job definitions: plain tables, and Nomad, Mesos and Peloton JSON."""
