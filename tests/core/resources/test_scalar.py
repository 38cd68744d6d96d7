import numpy as np
import pytest

from core.formats.cluster import mesos, peloton
from core.resources import placement, scalar
from core.resources.scalar import Resources
from tests.support import vectors

VECTORS = vectors("resources")


def split_indexes(case):
    resources = case.get("resources") or []
    position = {id(resource): index for index, resource in enumerate(resources)}
    parts = mesos.split_revocable(resources)
    revocable, regular = ([position[id(resource)] for resource in part] for part in parts)
    return {"revocable": revocable, "non_revocable": regular}


OPERATIONS = {
    "contains": lambda a, b, case: a.contains(b),
    "compare": lambda a, b, case: a.compare(b, case["less"]),
    "add": lambda a, b, case: a + b,
    "subtract": lambda a, b, case: a - b,
    "minimum": lambda a, b, case: a.minimum(b),
    "try_subtract": lambda a, b, case: a.try_subtract(b),
    "non_empty_fields": lambda a, b, case: a.non_empty_fields,
    "empty": lambda a, b, case: a.empty,
    "has_gpu": lambda a, b, case: a.has_gpu,
    "string": lambda a, b, case: str(a),
    "has_resource_type": lambda a, b, case: a.has_resource_type(b, case["type"]),
    "split_revocable": lambda a, b, case: split_indexes(case),
    "from_mesos_resources": lambda a, b, case: mesos.from_mesos_resources(case["resources"]),
    "from_offers": lambda a, b, case: mesos.from_offers(
        (offer or {}).get("resources") for offer in case["offers"] or ()
    ),
    "from_resource_config": lambda a, b, case: peloton.from_resource_config(case["config"]),
    "from_pod_spec": lambda a, b, case: peloton.from_pod_spec(case["pod"]),
}


@pytest.mark.parametrize("operation", sorted({case["op"] for case in VECTORS}))
def test_every_vector(operation):
    for case in (case for case in VECTORS if case["op"] == operation):
        a, b = (Resources(**case.get(side) or {}) for side in "ab")
        result = OPERATIONS[operation](a, b, case)
        plain = result.model_dump() if isinstance(result, Resources) else result
        assert plain == case["expect"], case


def test_fits_compiled_loop_takes_an_instance_exactly_where_peloton_does():
    for case in (case for case in VECTORS if case["op"] in ("contains", "try_subtract")):
        free, need = (np.array(Resources(**case.get(side) or {}).amounts, float) for side in "ab")
        [room], _ = placement.room_on_hosts(free[None], need[:1], need[1:])
        assert (room > 0) == bool(case["expect"]), case


def test_pelotons_message_converts_both_ways():
    message = {"cpu": 1.5, "mem_mb": 512, "disk_mb": 30, "gpu": 2}
    assert scalar.from_peloton(message) == Resources(cpu=1.5, mem=512, disk=30, gpu=2)
    assert scalar.to_peloton(scalar.from_peloton(message)) == message
    assert scalar.from_peloton(None).empty
