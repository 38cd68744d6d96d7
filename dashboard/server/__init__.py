"""The launcher's server, its visitors, and where their work is saved."""
