"""Larkspur Market, a synthetic company. `python -m sample_data` writes its files again."""

from datetime import UTC, datetime
from pathlib import Path

FILES = Path(__file__).parent / "files"
START_S = int(datetime(2026, 3, 2, tzinfo=UTC).timestamp())
END_S = START_S + 28 * 86400
