"""What if traffic is N times as high, as in a sale?"""

import math

from core.base.wording import number
from core.errors import InputError
from core.scaling.program import initial_count
from core.scaling.timeline import prepare
from core.scaling.tuning.stress import heavier
from core.workspace import Service, Workspace


def at_its_traffic(service: Service) -> Service:
    """The service with its factor worked into the load, and a fleet to match at the start."""
    if (factor := service.traffic) == 1 or service.workload is None:
        return service
    timeline = prepare(service.workload, service.world.hold_s)
    workload, world = heavier(timeline, factor), service.world
    if [s.series for s in workload.signals] == [s.series for s in service.workload.signals]:
        raise InputError(
            f"No signal of {service.name} grows with traffic. An independent one, such as a "
            "queue's depth, does so only if it has a capacity. Give it one, or set Impact's "
            "traffic back to 1."
        )
    if world.initial is not None or workload.recorded_count is not None:
        # The recorded fleet would open the replay with an overload that no policy caused.
        before = initial_count(service.current, timeline, world.replace(room=None))
        bounds = service.candidate
        world = world.replace(initial=min(max(math.ceil(before * factor), bounds.min), bounds.max))
    return service.replace(workload=workload, world=world, traffic=1.0)


def as_recorded(workspace: Workspace) -> Workspace:
    return workspace.replace(services=tuple(s.replace(traffic=1.0) for s in workspace.services))


def with_factor(name: str, traffic: float) -> str:
    """Mark a name whose figures are not those of the recording."""
    return name if traffic == 1 else f"{name} at {number(traffic, 6)}×"
