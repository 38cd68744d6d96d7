"""A Mesos master's `/state`, and lists of offers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from core.base.wording import plural
from core.formats.cluster.entries import Entry, Fields, dig, frame_of, hosts_of, reading, size
from core.resources.allocations import PLACED, Allocations
from core.resources.hosts import REVOCABLE_COLUMNS, Entries, Hosts, Reservation
from core.resources.scalar import COLUMNS, MESOS_NAMES, Resources, to_peloton

MESOS_STATUSES = {
    "TASK_STAGING": "ASSIGNED",
    "TASK_STARTING": "STARTING",
    "TASK_RUNNING": "RUNNING",
    "TASK_KILLING": "KILLING",
    "TASK_FINISHED": "FINISHED",
    "TASK_FAILED": "FAILED",
    "TASK_ERROR": "FAILED",
    "TASK_KILLED": "KILLED",
    "TASK_UNREACHABLE": "PARTITIONED",
    **dict.fromkeys(
        ("TASK_LOST", "TASK_DROPPED", "TASK_GONE", "TASK_GONE_BY_OPERATOR", "TASK_UNKNOWN"), "LOST"
    ),
}


def is_state(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("slaves"), list)


def offers_in(document: Any) -> list[Fields]:
    """Find offers: one, a list, or a scheduler's OFFERS event."""
    while isinstance(document, dict) and "offers" in document:
        document = document["offers"]
    items = document if isinstance(document, list) else [document]
    are_offers = all(
        isinstance(item, dict) and "hostname" in item and isinstance(item.get("resources"), list)
        for item in items
    )
    return items if are_offers else []


def read_agents(state: Fields, source: str) -> Hosts:
    with reading(Entry(state, source, "frameworks")):
        frameworks = state.get("frameworks") or ()
        lists_tasks = any("tasks" in framework for framework in frameworks)
        executors: defaultdict[str, Resources] = defaultdict(Resources)
        for framework in frameworks:
            for executor in framework.get("executors") or ():
                executors[executor["slave_id"]] += _regular(executor.get("resources"))
    rows, attributes, notes = [], [], []
    for number, agent in enumerate(state["slaves"], 1):
        with reading(Entry(agent, source, f"agent {number}")):
            regular, revocable = _amounts(agent["resources"])
            held = executors[agent["id"]] if lists_tasks else _regular(agent.get("used_resources"))
            rows.append(
                _host_row(agent["hostname"], regular - regular.minimum(held), revocable)
                | {"node_id": str(agent["id"]), "ineligible": _ineligibility(agent)}
            )
            entries = [
                (name, [str(text)]) for name, text in (agent.get("attributes") or {}).items()
            ]
            for name in ("region", "zone"):
                if value := dig(agent, "domain", "fault_domain", name, "name"):
                    entries += [] if name in dict(entries) else [(name, [str(value)])]
            if roles := agent.get("reserved_resources"):
                entries.append(("reserved_for", list(map(str, roles))))
            attributes.append(entries)
    if not lists_tasks:
        notes.append("This reply lists no tasks, so each agent's used resources are taken off it.")
    elif any(not held.empty for held in executors.values()):
        notes.append("What executors hold is taken off their agents' resources.")
    hosts = hosts_of(rows, attributes, source=source)
    with reading(Entry(state, source, "reservations")):
        reservations = tuple(_reservations(state, hosts.names.tolist()))
    if reserved := len({reservation.host for reservation in reservations}):
        notes.append(
            f"Resources on {plural(reserved, 'agent')} are reserved for a role, and are open only "
            "to the jobs that run in it."
        )
    return hosts.replace(reservations=reservations, notes=tuple(notes))


def _reservations(state: Fields, names: Sequence[str]) -> Iterator[Reservation]:
    jobs: defaultdict[str, set[str]] = defaultdict(set)
    held: defaultdict[tuple[str, str], Resources] = defaultdict(Resources)
    for framework in state.get("frameworks") or ():
        tasks = framework.get("tasks") or []
        for user in (*tasks, *(framework.get("executors") or ())):
            held[user["slave_id"], _role(user, framework)] += _regular(user.get("resources"))
        for task in (*tasks, *(framework.get("completed_tasks") or ())):
            jobs[_role(task, framework)].add(_job(framework["name"], task))
    for name, agent in zip(names, state["slaves"], strict=True):
        for role, resources in (agent.get("reserved_resources") or {}).items():
            # A role may use what is reserved for any role above it.
            below = [other for other in jobs if f"{other}/".startswith(f"{role}/")]
            if (in_use := agent.get("used_resources_full")) is None:
                used = Resources.total(held[agent["id"], other] for other in below)
            else:
                used = _regular([part for part in in_use if _reserved_for(part) == role])
            reserved = _regular(resources)
            users = tuple(sorted(job for other in below for job in jobs[other]))
            unused = reserved - reserved.minimum(used)
            yield Reservation(host=name, role=role, unused=unused, jobs=users)


def _reserved_for(resource: Fields) -> str | None:
    """Of a stack of reservations, the last is the one in force."""
    role: str | None = (resource.get("reservations") or [resource])[-1].get("role")
    return role


def _role(user: Fields, framework: Fields) -> str:
    return user.get("role") or framework.get("role") or "*"


def _job(framework: str, task: Fields) -> str:
    return f"{framework}/{task['name']}"


def _ineligibility(agent: Fields) -> str:
    if agent.get("drain_info"):
        return "draining"
    return "inactive" if agent.get("deactivated") or agent.get("active") is False else ""


def mesos_tasks(state: Fields, source: str) -> Iterator[tuple[str, str, Entry]]:
    """Yield each task's id, its framework's name, and the task. A reused id gets a number."""
    seen: Counter[str] = Counter()
    with reading(Entry(state, source, "frameworks")):
        for framework in state.get("frameworks") or ():
            for kind in ("tasks", "unreachable_tasks", "completed_tasks"):
                for task in framework.get(kind) or ():
                    # A completed task holds nothing, even where its last state says otherwise.
                    if kind == "completed_tasks" and MESOS_STATUSES.get(task["state"]) in PLACED:
                        continue
                    task_id = str(task["id"])
                    seen[task_id] += 1
                    unique = task_id if seen[task_id] == 1 else f"{task_id}#{seen[task_id]}"
                    yield unique, str(framework["name"]), Entry(task, source, f"task {task_id}")


def read_tasks(state: Fields, source: str) -> Allocations:
    with reading(Entry(state, source, "agents")):
        hostnames = {agent["id"]: str(agent["hostname"]) for agent in state["slaves"]}
    rows = []
    for task_id, framework, entry in mesos_tasks(state, source):
        with reading(entry) as task:
            if task["state"] not in MESOS_STATUSES:
                raise entry.refusal(f"unknown state {task['state']!r}")
            regular, revocable = _amounts(task.get("resources"))
            # An unreachable agent is no longer listed, so its tasks are left with no host.
            unlisted = "" if task["state"] == "TASK_UNREACHABLE" else str(task["slave_id"])
            rows.append(
                {
                    "id": task_id,
                    "job": _job(framework, task),
                    "bucket": framework,
                    "host": hostnames.get(task["slave_id"], unlisted),
                    "node_id": str(task["slave_id"]),
                    "status": MESOS_STATUSES[task["state"]],
                    "revocable": not revocable.empty,
                    "source": source,
                    **to_peloton(regular + revocable),
                }
            )
    return Allocations(
        frame=frame_of(rows), source=source, tiers_named=False, instances_named=False
    )


def read_offers(offers: Sequence[Fields], source: str) -> Hosts:
    """Take each host's offers together as its resources."""
    offered = defaultdict(list)
    attributes: dict[str, Entries] = {}
    for number, offer in enumerate(offers, 1):
        with reading(Entry(offer, source, f"offer {number}")):
            host = str(offer["hostname"])
            _amounts(offer["resources"])  # Refuses a bad size while the offer's number is known.
            offered[host].append(split_revocable(offer["resources"]))
            listed = offer.get("attributes") or ()
            attributes[host] = [
                (str(attribute["name"]), _offered_values(attribute)) for attribute in listed
            ]
    rows = []
    for host, parts in offered.items():
        revocable, regular = map(from_offers, zip(*parts, strict=True))
        rows.append(_host_row(host, regular, revocable))
    note = "Offers hold only what is free. Allocations loaded with them are subtracted again."
    return hosts_of(rows, list(attributes.values()), source=source, notes=(note,))


def _offered_values(attribute: Fields) -> list[str]:
    if attribute.get("scalar"):
        return [f"{attribute['scalar']['value']:g}"]
    if attribute.get("text"):
        return [str(attribute["text"]["value"])]
    spans = [f"{span['begin']}-{span['end']}" for span in dig(attribute, "ranges", "range") or ()]
    return [*map(str, dig(attribute, "set", "item") or ()), *spans]


def split_revocable(resources: Sequence[Fields] | None) -> tuple[list[Fields], list[Fields]]:
    """Return the revocable resources, then the others. `"revocable": {}` counts as revocable."""
    revocable: list[Fields] = []
    regular: list[Fields] = []
    for resource in resources or ():
        (regular if dig(resource, "revocable") is None else revocable).append(resource)
    return revocable, regular


def from_mesos_resources(resources: Sequence[Fields] | None) -> Resources:
    amounts = dict.fromkeys(MESOS_NAMES, 0.0)
    for resource in filter(None, resources or ()):
        if resource.get("name") in amounts:
            amounts[resource["name"]] += dig(resource, "scalar", "value") or 0
    return Resources.of(amounts.values())


def from_offers(resources_by_offer: Iterable[Sequence[Fields] | None]) -> Resources:
    return Resources.total(map(from_mesos_resources, resources_by_offer))


def _amounts(resources: Any) -> tuple[Resources, Resources]:
    """Read regular, then revocable resources, from a list of messages or `/state`'s object."""
    if isinstance(resources, list):
        revocable, regular = map(from_mesos_resources, split_revocable(resources))
        return Resources.of(map(size, regular.amounts)), Resources.of(map(size, revocable.amounts))
    regular, revocable = (
        Resources.of(size(dig(resources, name + suffix)) for name in MESOS_NAMES)
        for suffix in ("", "_revocable")
    )
    return regular, revocable


def _regular(resources: Any) -> Resources:
    return _amounts(resources)[0]


def _host_row(name: str, regular: Resources, revocable: Resources) -> dict[str, Any]:
    amounts = zip(COLUMNS + REVOCABLE_COLUMNS, regular.amounts + revocable.amounts, strict=True)
    return {"host": str(name), **dict(amounts)}
