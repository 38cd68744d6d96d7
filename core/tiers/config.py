"""Tier capacities and guarantees."""

from core.model import Frozen


class TierPlan(Frozen):
    """The tiers as they are, and as edited."""
