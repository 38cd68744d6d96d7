"""Workspaces that several tests share."""

import io
import json
import zipfile

import numpy as np

from core.formats.policies import read_policy
from core.formats.workspace import write_workspace
from core.scaling.policy import PolicyOptions, PolicySource
from core.scaling.series import Series
from core.scaling.world import Signal, Workload
from core.workspace.links import with_settings
from core.workspace.services import with_policy_file, with_workload
from sample_data import FILES
from sample_data.company import load_workspace
from tests.core.formats.policy_support import read_policies

SECRET = "hunter2-planted"


def changed(workspace, settings):
    return workspace.with_service(**dict(with_settings(workspace.service, settings)))


def with_max(most):
    return changed(load_workspace(), {"max": str(most)})


def job_with_secret():
    """The sample's job, with the secret in a task's env, a variable's default and a comment."""
    job = (FILES / "storefront.nomad").read_text()
    env = f'env {{\n        KEY = "{SECRET}"\n        DB = var.db # was {SECRET}\n      }}'
    job = job.replace('driver = "docker"', f'driver = "docker"\n      {env}')
    return f'variable "db" {{\n  default = "{SECRET}"\n}}\n{job}'.encode()


def with_secret():
    options = PolicyOptions(variables=(("db", SECRET),))
    source = PolicySource(file_name="shop.nomad", content=job_with_secret(), options=options)
    return load_workspace().with_policy(source, read_policy(source))


def saved(workspace, folder):
    (path := folder / "work.setpoint").write_bytes(write_workspace(workspace))
    return path


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def edited(content, edit):
    """The file, after `edit` has changed its manifest in place."""
    members = members_of(content)
    edit(manifest := json.loads(members["workspace.json"]))
    return zipped(members | {"workspace.json": json.dumps(manifest)})


def job(name, groups=("web",), most=20, cooldown="1m", target=80):
    """A job file with one policy a group."""
    group = """  group "%s" {
    scaling {
      min = 2
      max = %d
      policy {
        cooldown = "%s"
        check "load" {
          source = "prometheus"
          query  = "load"
          strategy "target-value" {
            target = %s
          }
        }
      }
    }
  }
"""
    body = "".join(group % (called, most, cooldown, target) for called in groups)
    return PolicySource(file_name=f"{name}.nomad", content=f'job "{name}" {{\n{body}}}\n'.encode())


def with_job(workspace, source):
    return with_policy_file(workspace, source, read_policies(source), load_workspace())


def export_of(source, *columns, level=500):
    """A day of steady load, as a metrics file would give it."""
    times = 1_767_225_600 + 600 * np.arange(144)
    return tuple(
        Series(name=name, times=times, values=np.full(144, float(level)), source=source)
        for name in columns or ("requests",)
    )


def described(workspace, place=0):
    signal = Signal(series=workspace.service.series[place], kind="total", capacity=100)
    return with_workload(workspace, Workload(signals=(signal,)))
