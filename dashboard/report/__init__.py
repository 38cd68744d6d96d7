"""The stand-alone HTML report."""
