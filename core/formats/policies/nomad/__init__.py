"""The scaling blocks of a file, in one shape whether it is HCL or JSON."""
