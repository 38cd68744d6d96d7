"""Task events, and what the user asks of them."""

import pandas as pd

from core.model import Columnar, Frozen


class Events(Columnar):
    frame: pd.DataFrame
    """One row an event, in file order: id (str), status (categorical over `STATUSES`), time_ms."""
    source: str = ""
    notes: tuple[str, ...] = ()
    from_nomad: bool = False
    """Nomad's CreateTime stands for both PENDING and ASSIGNED, so time spent unplaced is hidden."""


class SlaChoices(Frozen):
    """Bucket edges, window and objectives."""
