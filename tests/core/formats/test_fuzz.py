"""Damaged copies of real samples: a reader gives a result or an `InputError`, and nothing else.

For a longer hunt, set SETPOINT_FUZZ_ROUNDS and SETPOINT_FUZZ_SEED.
"""

import json
import os
import random
import re
from contextlib import suppress

import pytest

from core.errors import InputError
from core.formats.cluster.files import parse, read_cluster
from core.formats.events import events_in, read_events_file
from core.formats.export import export_policy
from core.formats.metrics import read_metrics
from core.formats.policies import read_named, scaling_only
from core.formats.policies.lint import lint_file
from core.formats.policies.reading import editable, loadable
from core.formats.tabular import read_table
from core.formats.tiers import read_tiers
from core.resources.demand import JobDefinition, Size
from core.resources.fit import fit
from core.scaling.changes import apply_settings
from core.scaling.policy import PolicySource
from core.sla.history import join
from core.sla.inputs import Edges
from core.sla.metrics import all_metrics
from core.sla.timings import measure
from core.tiers.admission import admit
from core.tiers.demand import demand_of
from sample_data import FILES
from tests.core.formats.manifest_support import parsed_independently
from tests.support import INPUTS

ROUNDS = int(os.environ.get("SETPOINT_FUZZ_ROUNDS", "80"))
SEED = os.environ.get("SETPOINT_FUZZ_SEED", "0")

MARKS = [*"\"',;\t|\n\r #{}[]()=.-:\\/é\0", "${", "<<EOF\n", "/*", "\ufeff", "\\ud800"]
WORDS = [
    *("", "0", "-1", "0.5", "1,5", "1.000", "1e999", "1e-999", "1e14", "9" * 19, "9" * 400, "٣"),
    *(
        "nan",
        "inf",
        "null",
        "true",
        "#N/A",
        "Total",
        "5m",
        "-5m",
        "2 GiB",
        "1m30s",
        "All",
        "PENDING",
        "host",
    ),
    *("0001-01-01", "9999-12-31T23:59:59Z", "31/02/2024", "25:61", "[]", "{}", "var.x", "1/0"),
]
VALUES = [None, True, 0, -1, 0.5, 1e308, 10**30, 10**400, float("nan"), "", "x", "7", "\ud800"]
VALUES += [[], {}, [None], [[]], [{}], [1, "x"], {"x": None}]


def mutated_text(content, rng):
    text = content.decode(errors="replace")
    for _ in range(rng.randint(1, 3)):
        words = [word.span() for word in re.finditer(r"[\w.:-]+", text)] or [(0, 0)]
        lines = [line.span() for line in re.finditer(r".*\n?", text)]
        at = rng.randint(0, len(text))
        (start, end), new = rng.choice(
            [
                *[(rng.choice(words), rng.choice(WORDS))] * 4,
                ((at, at + rng.randint(0, 1)), rng.choice(MARKS)),
                ((at, at + rng.choice([1, 20, len(text)])), ""),
                (rng.choice(lines), text[slice(*rng.choice(lines))] * rng.randint(0, 2)),
            ]
        )
        text = text[:start] + new + text[end:]
    return text.encode()


def places_in(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places_in(node[key])


def mutated_json(content, rng):
    document = json.loads(content)
    places = list(places_in(document))
    for holder, key in rng.sample(places, min(len(places), rng.randint(1, 4))):
        if isinstance(holder, dict) and rng.random() < 0.2:
            del holder[key]
        else:
            holder[key] = rng.choice(VALUES)
    return json.dumps(document).encode()


def inputs(*patterns):
    return [path.read_bytes() for pattern in patterns for path in sorted(INPUTS.glob(pattern))]


def top_of(name):
    return b"".join((FILES / name).read_bytes().splitlines(keepends=True)[:9])


def as_json(table):
    return json.dumps(read_table(table, "sample").cells.to_pylist()).encode()


def metrics(content):
    read_metrics(content, "fuzzed")


def policy(content):
    source = PolicySource(file_name="fuzzed", content=content)
    with suppress(InputError):
        lint_file(source)
    for reading in read_named(source).values():
        with suppress(InputError):
            export_policy(source, loadable(source, reading).replace(cooldown_s=77))


def manifests(content):
    source = PolicySource(file_name="fuzzed.yaml", content=content)
    with suppress(InputError):
        lint_file(source)
    for reading in read_named(source).values():
        with suppress(InputError):
            policy = editable(source, reading)
            changes = {"max": "77", "scaleUp.policies.Pods.value": "3"}
            changes[f"check.{policy.checks[0].name}.target"] = "7"
            export_policy(source, apply_settings(policy, changes))
    read_named(scaling_only(source))


def hosts(content):
    fit(read_cluster([parse(content, "fuzzed")]), JobDefinition(job="", size=Size(cpu=1)))


def allocations(content):
    documents = [parse(content, "fuzzed")]
    tasks = read_cluster(allocations=documents).tasks
    admit(None, demand_of(tasks))
    if found := events_in(documents, tasks):
        history = join(tasks, found)
        all_metrics(measure(history, history.window()), Edges())


def jobs(content):
    read_cluster(jobs=[parse(content, "fuzzed")])


def events(content):
    read_events_file(content, "fuzzed")


def tiers(content):
    admit(read_tiers(read_table(content, "fuzzed")).current, demand_of(None))


TASK = {"id": "t", "name": "web", "slave_id": "s", "state": "TASK_RUNNING"}
TASK |= {"resources": {"cpus": 1}, "statuses": [{"state": "TASK_RUNNING", "timestamp": 1.7e9}]}
AGENT = {"id": "s", "hostname": "a", "resources": {"cpus": 4}, "attributes": {"rack": "r"}}
MESOS = json.dumps({"slaves": [AGENT], "frameworks": [{"name": "f", "tasks": [TASK]}]}).encode()
OFFER = b"""[{"hostname": "a", "resources": [{"name": "cpus", "scalar": {"value": 2}}],
  "attributes": [{"name": "rack", "text": {"value": "r"}}]}]"""
POD = b'{"containers": [{"resource": {"cpu_limit": 1}, "ports": [{"value": 80}]}]}'
TIMED = b"name,cpu,creation_time,scheduled_time,deletion_time\na,1,0,5,90\nb,2,7,,\n"
HOSTS, TASKS, EVENTS, TIERS = (
    top_of(f"{name}.csv") for name in ("hosts", "allocations", "events", "tiers")
)
AS_JSON = [
    json.dumps(parsed_independently(text)).encode() for text in inputs("../policies/manifests/*")
]
CASES = {
    "metric tables": (metrics, inputs("exports/*.csv")),
    "odd cells": (metrics, inputs("../readers/*.csv", "../readers/*.txt")),
    "partial replies": (metrics, inputs("../readers/[cgi]*.json")),
    "metric replies": (metrics, inputs("exports/*_*.json", "prometheus/[fgn]*.json")),
    "HCL": (policy, inputs("jobs/*.nomad", "nomad/submitted/*.nomad")),
    "job JSON": (policy, inputs("nomad/job-web.json", "nomad/scaling-policy-*.json")),
    "manifests": (manifests, inputs("../policies/manifests/*")),
    "manifests in JSON": (manifests, [*inputs("kubernetes/hpa*.json"), *AS_JSON]),
    "host tables": (hosts, [HOSTS, as_json(HOSTS)]),
    "host replies": (hosts, [*inputs("nomad/nodes.json", "nomad/node-1.json"), MESOS, OFFER]),
    "allocation tables": (allocations, [TASKS, as_json(TASKS), TIMED]),
    "allocation replies": (allocations, [*inputs("nomad/allocations-page?.json"), MESOS]),
    "job definitions": (jobs, [*inputs("nomad/job-api.json", "nomad/job-pinned.json"), POD]),
    "events": (events, [EVENTS, as_json(EVENTS)]),
    "tiers": (tiers, [TIERS, as_json(TIERS)]),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", CASES)
def test_only_input_errors_come_out(name, tmp_path):
    read, samples = CASES[name]
    rng, accepted, crashes = random.Random(SEED + name), 0, {}
    for number in range(ROUNDS):
        sample = rng.choice(samples)
        is_json = sample.startswith((b"{", b"[")) and rng.random() < 0.8
        content = (mutated_json if is_json else mutated_text)(sample, rng)
        try:
            read(content)
            accepted += 1
        except InputError:
            pass
        except Exception as error:
            (tmp_path / str(number)).write_bytes(content)
            crashes.setdefault(repr(error)[:70], tmp_path / str(number))
    assert not crashes, "\n".join(f"{error}: {path}" for error, path in crashes.items())
    assert accepted, "every copy was refused, so the damage never got far into the reader"
