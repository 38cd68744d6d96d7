"""Workspaces that several tests share."""

import io
import json
import zipfile

from core.formats.link import with_settings
from core.formats.policies import read_policy
from core.formats.workspace import write_workspace
from core.scaling.policy import PolicyOptions, PolicySource
from sample_data import FILES
from sample_data.company import load_workspace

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
