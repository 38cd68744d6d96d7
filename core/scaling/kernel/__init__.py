"""The compiled replay. Pages, commands, explanations and the tuner all run this code."""
