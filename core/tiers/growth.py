"""One job growing inside its bucket, while everything else stays as in the snapshot."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from core.base.model import Floats, Ints
from core.tiers.admission import admit, changes
from core.tiers.config import Amounts, TierConfig
from core.tiers.demand import NO_TASKS, Demand, Tasks, TierDemand, home_tiers, weights_of
from core.tiers.shares import dominant_shares
from core.tiers.tier import Tier


@dataclass(frozen=True, eq=False)
class Growth:
    """Counts here are extra instances, beyond those placed. They go ahead of the queue."""

    config: TierConfig
    demand: Demand
    tier: int
    bucket: str
    size: Amounts

    @classmethod
    def of(cls, config: TierConfig, demand: Demand, tier: int, bucket: str, size: Amounts) -> Self:
        """Add the bucket and its tier to the demand, if they have no tasks yet."""
        if demand.untiered:
            (tier,) = home_tiers(config, [bucket])
        demand = demand.under(config)
        held = demand.tiers.get(tier, TierDemand())
        held = replace(held, buckets=tuple(dict.fromkeys((*held.buckets, bucket))))
        return cls(config, replace(demand, tiers=demand.tiers | {tier: held}), tier, bucket, size)

    @property
    def weighed_size(self) -> Floats:
        return weights_of(self.config) * self.size

    @property
    def guarantee(self) -> Floats:
        return np.asarray(self._asking(1).guarantees[self._place])

    def usage(self, extra: Ints) -> Floats:
        """The bucket's usage at each count, one column a resource. A count may be negative."""
        return np.asarray(self._tier_demand.usage[self._place] + np.outer(extra, self.weighed_size))

    def dominant_share(self, extra: Ints) -> Floats:
        tier = self._asking(1)
        return dominant_shares(self.usage(extra), tier.capacity, tier.weights[self._place]).values

    def admitted(self, most: int) -> int:
        """How many of `most` extra instances Fenzo admits before it refuses one."""
        # They are of one size, so none gets in after one is refused.
        return int(np.count_nonzero(self._asking(most).attempts().verdict))

    def displaced(self, extra: int) -> pd.DataFrame:
        """The queued tasks of other buckets that lose their place to the admitted instances."""
        running, added = self._tier_demand.running, self._instances(self.admitted(max(extra, 0)))
        together = Tasks(
            np.concatenate([running.row, added.row]),
            np.concatenate([running.bucket, added.bucket]),
            np.concatenate([running.size, added.size]),
        )
        tiers = self.demand.tiers | {self.tier: replace(self._tier_demand, running=together)}
        grown = admit(self.config, replace(self.demand, tiers=tiers))
        _, refused = changes(admit(self.config, self.demand), grown)
        return refused[refused["bucket"] != self.bucket]

    @property
    def _tier_demand(self) -> TierDemand:
        return self.demand.tiers[self.tier]

    @property
    def _place(self) -> int:
        return self._tier_demand.buckets.index(self.bucket)

    def _instances(self, count: int) -> Tasks:
        if not count:
            return NO_TASKS
        sizes = np.tile(self.weighed_size, (count, 1))
        return Tasks(np.full(count, -1), np.full(count, self._place), sizes)

    def _asking(self, count: int) -> Tier:
        rows = [row for row in self.config.rows if row.tier == self.tier]
        return Tier(rows, replace(self._tier_demand, queued=self._instances(count)))
