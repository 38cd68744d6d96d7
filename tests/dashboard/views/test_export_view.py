from streamlit.testing.v1 import AppTest

from core.formats.policies import read_policy, scaling_only
from core.scaling.changes import apply_settings
from core.workspace import Service, Workspace
from dashboard.widgets.page import script_of
from tests.core.formats.manifest_support import deployment, hpa, manifest
from tests.core.formats.policy_support import job_file
from tests.support import ROOT
from tests.workspaces import job


def export_page(source, changes):
    current = read_policy(source)
    service = Service(source=source, current=current, candidate=apply_settings(current, changes))
    page = AppTest.from_file(ROOT / "dashboard" / script_of("export"), default_timeout=60)
    page.session_state["workspace"] = Workspace(services=(service,))
    assert not page.run().exception
    return page


def test_a_changed_job_shows_its_diff_notes_and_command():
    page = export_page(job_file("variables-and-locals"), {"max": "20"})
    command, diff = (code.value for code in page.code)
    assert "-      max = var.ceiling\n+      max = 20\n" in diff
    assert command == "nomad job run -preserve-counts variables-and-locals.nomad"
    assert "something else uses" in page.info[0].value


def test_scaling_blocks_alone_are_not_offered_as_a_job():
    page = export_page(scaling_only(job_file("variables-and-locals")), {"max": "20"})
    assert "only its scaling blocks" in page.header[0].value
    assert "not a job that can be deployed" in page.warning[0].value
    assert [code.language for code in page.code] == ["diff"]

    whole = job_file("variables-and-locals")
    page.session_state["own-policy"] = True
    page.run()
    page.session_state["own-policy"] = True
    page.file_uploader[0].set_value([(whole.file_name, whole.content, "text/plain")]).run()
    assert page.header[0].value.startswith("Ship")
    assert "+      max = 20" in page.code[-1].value


def test_a_manifest_is_offered_as_a_patch_too():
    page = export_page(manifest("web.yaml"), {"max": "20"})
    assert page.code[0].value == "kubectl apply -f web.yaml"
    labels = [button.label for button in page.sidebar.get("download_button")]
    assert labels == ["Standalone manifest", "Kustomize patch"]


def test_a_workload_uploaded_with_its_autoscaler_or_after_it_gives_the_request():
    page = export_page(manifest("web.yaml"), {})

    def upload(*texts):
        page.session_state["own-policy"] = True
        page.run()
        page.session_state["own-policy"] = True
        files = [(f"{text.split()[3]}.yml", text.encode(), "text/plain") for text in texts]
        assert not page.file_uploader[0].set_value(files).run().exception
        return page.session_state["workspace"].service.current.checks[0].request

    assert upload(deployment("requests: {cpu: 2}"), hpa()) == 2
    assert upload(deployment("requests: {cpu: 3}")) == 3


def test_a_candidate_that_the_autoscaler_would_reject_has_no_download():
    page = export_page(job_file("threshold-pair"), {"check.idle.query_window": "instant"})
    (error,) = page.error
    assert "would reject" in error.value
    assert all(button.proto.disabled for button in page.get("download_button"))


def test_a_candidate_with_an_error_is_not_called_ready_to_ship():
    page = export_page(job("shop"), {"check.load.target": "-5"})
    assert page.header[0].value.replace("\\", "") == "Do not ship shop.nomad yet: it has 1 error."
