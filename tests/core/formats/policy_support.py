"""Job files for tests, and what real Nomad makes of them."""

import json
import os
import subprocess
from textwrap import indent

from core.formats.export import export_policy
from core.formats.policies import read_named, read_policy
from core.formats.policies.reading import loadable
from core.scaling.changes import apply_settings
from core.scaling.policy import PolicyOptions, PolicySource
from tests.support import INPUTS, require_network_namespace, require_tool

JOBS = INPUTS / "jobs"
POLICIES = INPUTS.parent / "policies"
CHECK = """\
check "cpu" {
  source = "prometheus"
  query  = "avg(load)"
  strategy "target-value" {
    target = 70
  }
}"""


def source(content, name="job.nomad", **variables):
    content = content.encode() if isinstance(content, str) else content
    options = PolicyOptions(variables=tuple(variables.items()))
    return PolicySource(file_name=name, content=content, options=options)


def job_file(name):
    return source((JOBS / f"{name}.nomad").read_bytes(), f"{name}.nomad")


def policy_file(name):
    return source((POLICIES / name).read_bytes(), name)


def group(name="web", bounds="min = 1\nmax = 9", policy=CHECK, rest=""):
    scaling = f"{bounds}\npolicy {{\n{indent(policy, '  ')}\n}}"
    body = f'{rest}\nscaling {{\n{indent(scaling, "  ")}\n}}\ntask "app" {{\n  driver = "exec"\n}}'
    return f'group "{name}" {{\n{indent(body.lstrip(), "  ")}\n}}\n'


def job(*groups, top=""):
    return f'{top}\njob "shop" {{\n{indent("".join(groups) or group(), "  ")}}}\n'.lstrip()


def read_policies(file):
    return tuple(loadable(file, one) for one in read_named(file).values() if one.is_autoscaled)


def edit(file, changes, name=None):
    return export_policy(file, apply_settings(read_policy(file, name), changes))


def nomad_output(content, *flags):
    """The JSON of `nomad job run -output`, which needs no agent and here has no network."""
    nomad = require_tool("nomad")
    require_network_namespace()
    result = subprocess.run(
        ["unshare", "-n", nomad, "job", "run", "-output", *flags, "-"],
        input=content.encode() if isinstance(content, str) else content,
        env=os.environ | {"CHECKPOINT_DISABLE": "1"},
        capture_output=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout


def nomad_job(content, *flags):
    return json.loads(nomad_output(content, *flags))["Job"]
