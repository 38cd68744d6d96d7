"""Nomad Autoscaler's files."""

from functools import partial

from core.controllers.nomad.policy import NomadPolicy
from core.controllers.nomad.versions import oldest_autoscaler
from core.formats.policies.format import Form, PolicyFormat
from core.formats.policies.nomad.editing.editor import edit_policies
from core.formats.policies.nomad.reader import read_all
from core.formats.policies.nomad.write import (
    is_of_a_group,
    scaling_only,
    verified,
    write_json,
    write_standalone,
)

NOMAD = PolicyFormat[NomadPolicy](
    read=read_all,
    edit=lambda source, candidates, path, _: edit_policies(source, candidates, path),
    scaling_only=scaling_only,
    forms={
        "standalone": Form(
            "Standalone policy",
            "hcl",
            "For the autoscaler's policy directory: enabled, and with its target. Use it instead "
            "of the job's policy block, never beside it, or both will scale the group.",
            lambda policy: verified(write_standalone(policy), policy),
            partial(oldest_autoscaler, in_policy_file=True),
        ),
        "json": Form(
            "JSON",
            "json",
            "A group's policy as the Scaling object of Nomad's API; any other as a JSON policy "
            "file.",
            lambda policy: verified(write_json(policy), policy),
            lambda policy: oldest_autoscaler(policy, in_policy_file=not is_of_a_group(policy)),
        ),
    },
    renamed=lambda policy, name: policy.replace(name=name, target=None),
    language="hcl",
    surroundings="Variables and agent defaults",
    has_variables=True,
    absent="there is no scaling block here.",
    advice="Load a job file whose group has one, or a policy file. A block in a comment, or in a "
    "file that a template includes, is not seen.",
)
