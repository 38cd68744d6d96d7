"""What a user has said of a table's columns."""

from core.model import Frozen


class SheetAnswers(Frozen):
    header: tuple[str, ...]
