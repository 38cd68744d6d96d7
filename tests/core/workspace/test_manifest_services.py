"""A manifest's service in links, scenarios, files and the words of a change."""

import pytest

from core.formats.metrics.binding import Answers, settled
from core.formats.policies import read_policy
from core.formats.workspace import read_workspace, write_workspace
from core.impact.assess import assess
from core.impact.jobs import NEW_JOB
from core.impact.remedies import tied_to
from core.scaling.changes import apply_settings, differences
from core.scaling.diagnosis import findings
from core.scaling.replay import replay
from core.scaling.timeline import prepare
from core.workspace.effects import effects
from core.workspace.links import from_link, is_made_for, link_of
from core.workspace.scenarios import restored, scenario_of
from tests.core.formats.manifest_support import SECRET
from tests.core.workspace.manifests import SAMPLE, WEB, WORKER, loaded, with_manifest
from tests.workspaces import changed, members_of

EDITS = {
    "a target": (WEB, {"check.cpu.target": "55", "check.requests_per_second.target": "300"}),
    "an empty behavior": (WEB, {"behavior": "set"}),
    "a rate down": (WEB, {"scaleDown.policies.Pods.value": "2"}),
    "a rate less": (WEB, {"scaleUp.policies.Pods.value": ""}),
    "a metric less": (WEB, {"check.requests_per_second.type": ""}),
    "KEDA's own": (WORKER, {"cooldownPeriod": "2m", "check.cron.start": "0 7 * * *"}),
    "a fallback": (WORKER, {"fallback.replicas": "4", "fallback.failureThreshold": "3"}),
}
HALF_THE_REQUEST = WEB.replace("cpu: 500m", "cpu: 250m")


def replayed(service):
    return replay(service.candidate, prepare(service.workload), service.world)


def cpu_of(workload):
    return workload.signals[0].series.values


@pytest.mark.parametrize(("manifest", "edits"), EDITS.values(), ids=EDITS)
def test_an_edit_comes_back_from_a_link_a_scenario_and_a_shared_file(manifest, edits):
    before = loaded(manifest, sync="30s")
    after = changed(before, edits)
    wanted, link = after.service.candidate.as_exported(), link_of(after.service)
    assert from_link(before.service, link).candidate.as_exported() == wanted
    assert restored(before, scenario_of(after, "tried")).service.candidate.as_exported() == wanted

    content = write_workspace(after)
    assert SECRET.encode() not in b"".join(members_of(content).values()) + repr(link).encode()
    shared = read_workspace(content, "shared.setpoint").service
    assert is_made_for(shared, link)
    assert read_policy(shared.source) == shared.current
    assert replayed(shared).scores == replayed(after.service).scores


def test_a_change_is_told_in_the_manifests_words():
    before = loaded(WEB)
    after = changed(before, {"max": "20", "check.cpu.target": "60", "behavior": "set"})
    assert [effect.text for effect in effects(before, after)] == [
        "maxReplicas from 30 to 20",
        "added behavior",
        "cpu.averageUtilization from 70 to 60",
    ]


def test_a_search_starts_from_an_edit_inside_the_behavior_that_a_pick_added():
    before = loaded(WEB).service
    picked = apply_settings(before.current, {"scaleDown.stabilizationWindowSeconds": "60"})
    edit = {"scaleUp.policies.Pods.value": "9"}
    service = before.replace(
        candidate=apply_settings(picked, edit), picked=differences(before.current, picked)
    )
    assert service.hand_made == apply_settings(before.current, edit)


def test_cores_follow_a_changed_request():
    before = loaded(WEB)
    doubled = pytest.approx(2 * cpu_of(before.service.workload))
    after = with_manifest(before, HALF_THE_REQUEST).service
    assert cpu_of(after.workload) == doubled
    assert after.workload.signals[0].series in after.series
    assert cpu_of(settled(after.current, before.service.workload, Answers())) == doubled


def test_cores_are_asked_about_again_once_the_request_is_gone():
    after = with_manifest(loaded(WEB), WEB[WEB.index("---") :]).service
    assert after.workload is None
    assert after.proposed.signals[0].series.unit == "cores"


def test_two_metrics_on_one_signal_are_a_finding():
    service = loaded(WEB).service
    alone = service.workload.replace(signals=service.workload.signals[:1])
    assert "shared-signal" not in [one.rule for one in findings(replayed(service))]
    found = findings(replayed(service.replace(workload=alone)))
    assert [one.check for one in found if one.rule == "shared-signal"] == ["requests_per_second"]


def test_a_new_job_starts_from_the_pods_requests():
    reviews = SAMPLE.replace(selected=SAMPLE.service_names.index("reviews"))
    size = assess(tied_to(reviews, NEW_JOB)).job.size
    assert (size.cpu, size.mem) == (0.5, 1024)
