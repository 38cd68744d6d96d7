"""Name a file that holds no Nomad policy for what it is."""

import re

from core.errors import InputError, Problem
from core.formats.syntax.hcl.syntax import Text

_NOMADS = re.compile(rb'^[ \t]*(?:job|scaling)[ \t]+(?:"[^"\n]*"|[\w-]+)[ \t]*\{', re.MULTILINE)
_TERRAFORM = re.compile(
    rb'^[ \t]*(?:(?:resource|data|module|provider)[ \t]+"[^\n=]*|terraform[ \t]*)\{'
    rb'|\A\s*\{\s*"(?:resource|module|provider|terraform)"\s*:|"terraform_version"\s*:',
    re.MULTILINE,
)
_OTHERS = (
    (
        rb"\b(?:Target(?:Tracking|TrackingScalingPolicy)Configuration|StepAdjustments|PolicyType"
        rb'|(?:Predefined|Customized)MetricSpecification|AutoScalingGroupName|ScalableDimension)"?:'
        rb"|\bAWS::\w+::",
        "an AWS scaling policy or template",
    ),
    (rb'\bapiVersion"?[ \t]*:', "a Kubernetes manifest"),
)
_READS = "Setpoint reads Nomad job files and Nomad Autoscaler policy files."


def refuse_foreign(text: Text) -> None:
    """For a file that could not be parsed, or has neither a job nor a policy."""
    nomads = _NOMADS.search(text.content)
    # Terraform may hold a job in a string, and a job with a syntax error may hold any file.
    head = text.content[: nomads.start()] if nomads else text.content
    if _TERRAFORM.search(head):
        advice = "If it deploys a job, load that job's file, or what `nomad job inspect` prints."
        raise _refusal(text, f"this is Terraform. {_READS} {advice}")
    for marks, kind in () if nomads else _OTHERS:
        if re.search(marks, head):
            raise _refusal(text, f"this is {kind}. {_READS}")


def neither_job_nor_policy(text: Text) -> InputError:
    return _refusal(text, f"there is no job and no scaling block here. {_READS}")


def _refusal(text: Text, message: str) -> InputError:
    return InputError(Problem(message=message, source=text.file_name))
