"""When a policy or a check is active."""

from typing import Annotated, Self

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field, model_validator

from core.model import Frozen


def _check_cron(expression: str) -> str:
    from datetime import UTC, datetime

    if len(expression.split()) != 5:
        raise ValueError(f'"{expression}" is not a cron expression of five fields')
    try:
        CronSim(expression, datetime.fromtimestamp(0, UTC))
    except CronSimError as error:
        raise ValueError(f'"{expression}" is not a cron expression: {error}') from error
    return expression


Cron = Annotated[str, AfterValidator(_check_cron)]


class Schedule(Frozen):
    start: Cron
    end: Cron | None = None
    duration_s: int | None = Field(default=None, ge=1, le=10**10)

    @model_validator(mode="after")
    def _closes_one_way(self) -> Self:
        if (self.end is None) == (self.duration_s is None):
            raise ValueError("a schedule needs either end or duration, and not both")
        return self
