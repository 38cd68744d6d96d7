"""The launcher and the headless commands."""
