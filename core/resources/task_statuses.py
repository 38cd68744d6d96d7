"""Aurora's task statuses, which every reader maps to."""

PLACED = (
    "ASSIGNED",
    "STARTING",
    "RUNNING",
    "PARTITIONED",
    "PREEMPTING",
    "RESTARTING",
    "DRAINING",
    "KILLING",
)
WAITING = ("PENDING", "THROTTLED")
ACTIVE = PLACED + WAITING
STATUSES = (*ACTIVE, "INIT", "FINISHED", "FAILED", "KILLED", "LOST")
