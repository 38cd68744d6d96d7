"""Files that users have saved must keep opening.

When a stored model changes after a release, add a migration, which raises `VERSION`: an older
Setpoint then asks to be upgraded, and does not call the file damaged. To write the schema and the
kept file of the present version again, which is right only while no release has written it:

    uv run python -m tests.core.formats.workspace.test_workspace_version
"""

import json
from typing import get_args

import pytest
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from core.base.model import Columnar
from core.controllers import POLICIES
from core.formats.workspace import read_workspace, write_workspace
from core.formats.workspace.checks import CHECKS
from core.formats.workspace.manifest import VERSION, models_in
from core.resources.allocations import STATUSES
from core.scaling.replay import replay
from core.scaling.timeline import prepare
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.tuner import tune
from core.workspace import Workspace
from core.workspace.scenarios import with_scenario
from sample_data.company import load_workspace
from tests.support import ROOT
from tests.workspaces import changed

KEPT = ROOT / "tests" / "data" / "workspaces"
SCHEMA = KEPT / "schema.json"


class WithArrays(GenerateJsonSchema):
    def is_instance_schema(self, schema):
        return {"type": schema["cls"].__name__}


def without_prose(node):
    if not isinstance(node, dict):
        return list(map(without_prose, node)) if isinstance(node, list) else node
    prose = {key for key in ("title", "description") if isinstance(node.get(key), str)}
    return {key: without_prose(value) for key, value in node.items() if key not in prose}


def schema():
    frames = {
        f"{type(model).__name__}.{field}": {
            name: dtype.name for name, dtype in value.dtypes.items()
        }
        for model in models_in(load_workspace())
        for field, value in model
        if hasattr(value, "dtypes")
    }
    models = without_prose(Workspace.model_json_schema(schema_generator=WithArrays))
    policies = {kind: without_prose(one.model_json_schema()) for kind, one in POLICIES.items()}
    stored = {"models": models, "policies": policies, "frames": frames, "statuses": list(STATUSES)}
    return {"version": VERSION} | stored


def stored_models(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        inner = [field.annotation for field in annotation.model_fields.values()]
        return {annotation}.union(*map(stored_models, inner))
    return set().union(*map(stored_models, get_args(annotation)))


def example():
    """The sample's first service, with a search, a candidate and a scenario."""
    workspace = load_workspace()
    service, choices = workspace.service, TuningChoices(candidates=50)
    tuning = tune(service.current, service.workload, service.world, choices)
    workspace = workspace.replace(services=(service.replace(tuning=tuning),))
    return with_scenario(changed(workspace, {"cooldown": "1m"}), "Quick")


def test_no_stored_model_has_changed_without_a_decision():
    assert schema() == json.loads(SCHEMA.read_text()), __doc__


def test_every_stored_table_is_checked_on_load():
    tables = {model for model in stored_models(Workspace) if issubclass(model, Columnar)}
    assert tables == {model for model in CHECKS if issubclass(model, Columnar)}


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_the_kept_file_of_each_version_opens_and_replays(version):
    workspace = read_workspace((KEPT / f"version-{version}.setpoint").read_bytes(), "kept")
    service = workspace.service
    assert (service.name, service.candidate.cooldown_s) == ("storefront", 60)
    assert {service.current.kind, service.tuning.recommended.policy.kind} == {"nomad"}
    assert [scenario.name for scenario in workspace.scenarios] == ["Quick"]
    assert len(workspace.cluster.hosts.frame) > 100
    assert service.fresh_tuning.candidates == 50
    timeline = prepare(service.workload)
    before, after = (
        replay(p, timeline, service.world) for p in (service.current, service.candidate)
    )
    assert after.scores.overload_seconds < before.scores.overload_seconds


if __name__ == "__main__":
    SCHEMA.write_text(json.dumps(schema(), indent=1) + "\n")
    (KEPT / f"version-{VERSION}.setpoint").write_bytes(write_workspace(example()))
