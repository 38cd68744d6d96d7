"""Manifests for tests, and a second parser to check exports with."""

import csv
import textwrap

from ruamel.yaml import YAML

from core.formats.export import export_policies
from core.formats.policies import pick
from core.formats.policies.reading import editable
from core.scaling.changes import all_settings, apply_settings
from core.scaling.policy import Companion, PolicyOptions, PolicySource
from tests.support import INPUTS, ROOT

FROM_A_CLUSTER = INPUTS / "kubernetes"
MANIFESTS = ROOT / "tests" / "data" / "policies" / "manifests"
SECRET = "not-for-sharing"

CPU = "{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: %s}}}"
PROMETHEUS = "{type: prometheus, metadata: {threshold: '10', ignoreNullValues: 'false'}}"


def parsed_independently(text):
    parser = YAML(typ="safe", pure=True)
    parser.version = (1, 1)
    return list(parser.load_all(text))


def table(name):
    with (FROM_A_CLUSTER / name).open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def source(content, *companions, **config):
    """A file with no telling name, as a pipe gives it."""
    others = tuple(Companion(file_name="other.yaml", content=text.encode()) for text in companions)
    return PolicySource(
        file_name="manifest",
        content=content.encode() if isinstance(content, str) else content,
        options=PolicyOptions(companions=others, config=tuple(config.items())),
    )


def manifest(name):
    folder = MANIFESTS if (MANIFESTS / name).exists() else FROM_A_CLUSTER
    return PolicySource(file_name=name, content=(folder / name).read_bytes())


def _object(version, kind, name, lines):
    """The first of `lines` is on line 5."""
    spec = textwrap.indent("\n".join(lines), "  ")
    return f"apiVersion: {version}\nkind: {kind}\nmetadata: {{name: {name}}}\nspec:\n{spec}\n"


def hpa(*lines, version="v2", name="web", most=10):
    """The first of `lines` is on line 7."""
    target = "scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}"
    spec = [target, f"maxReplicas: {most}", *lines]
    return _object(f"autoscaling/{version}", "HorizontalPodAutoscaler", name, spec)


def scaled_object(*lines, trigger=PROMETHEUS, name="web"):
    """The triggers are on line 6, and the first of `lines` on line 7."""
    spec = ["scaleTargetRef: {name: web}", f"triggers: [{trigger}]", *lines]
    return _object("keda.sh/v1alpha1", "ScaledObject", name, spec)


def deployment(*resources, top=(), pod=""):
    containers = ", ".join(f"{{name: c{n}, resources: {{{r}}}}}" for n, r in enumerate(resources))
    template = f"template: {{spec: {{containers: [{containers}], {pod}}}}}"
    return _object("apps/v1", "Deployment", "web", [*top, template])


def vpa(*lines):
    spec = ["targetRef: {kind: Deployment, name: web}", *lines]
    return _object("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "sizes", spec)


def exported(file, changes, name=None):
    candidate = apply_settings(editable(file, pick(file, name)), changes)
    return export_policies(file, [candidate], stated={candidate.name: changes})


def some_changes(draw, policy):
    """Settings as a user might give them. A few do not go together."""
    settings = all_settings(policy)
    changes = {}
    for name in draw.sample(sorted(settings), draw.randint(1, 4)):
        setting = settings[name]
        values = {
            "count": ["1", "2", "7", "50"],
            "seconds": ["15", "60", "300", "900"],
            "share": ["0", "0.05"],
            "number": ["3", "65", "0.25", "1048576"],
            "text": [*(setting.options or [setting.example])],
        }[setting.unit]
        changes[name] = draw.choice([*values, *[""] * bool(setting.empty)])
    if draw.random() < 0.15:
        changes |= {"check.memory.type": "Utilization", "check.memory.target": "75"}
    return changes
