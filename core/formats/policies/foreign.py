"""Whose file it is, and what to call one that is neither Nomad's nor Kubernetes'."""

import re

from core.errors import InputError
from core.formats.syntax.positions import Text
from core.formats.syntax.yaml.nodes import GAP, is_json, skip

READS = "Setpoint reads Nomad's job and policy files, Kubernetes manifests and Helm values."

_NOMADS = re.compile(rb'^[ \t]*(?:job|scaling)[ \t]+(?:"[^"\n]*"|[\w-]+)[ \t]*\{', re.MULTILINE)
_TERRAFORM = re.compile(
    rb'^[ \t]*(?:(?:resource|data|module|provider)[ \t]+"[^\n=]*|terraform[ \t]*)\{'
    rb'|\A\s*\{\s*"(?:resource|module|provider|terraform)"\s*:|"terraform_version"\s*:',
    re.MULTILINE,
)
_AWS = re.compile(
    rb"\b(?:Target(?:Tracking|TrackingScalingPolicy)Configuration|StepAdjustments|PolicyType"
    rb'|(?:Predefined|Customized)MetricSpecification|AutoScalingGroupName|ScalableDimension)"?:'
    rb"|\bAWS::\w+::"
)
_NOMADS_KEY = re.compile(rb'(?<!\\)"(?:TaskGroups|[Ss]caling|Policy)"\s*:\s*[\[{]')
_KUBERNETES_KEY = re.compile(rb'(?<!\\)"(?:apiVersion|scaleTargetRef|m..Replicas)"\s*:')
_YAML_START = re.compile(rb"---|%YAML|- |(?:[\w./-]+|\"[^\"\n]*\")[ \t]*:(?:\s|\Z)")
_MANIFEST = re.compile(rb"\bapiVersion\"?[ \t]*:|^(?:NAMESPACE +)?NAME +(?:REFERENCE|SCALETARGET)")


def is_for_kubernetes(text: Text) -> bool:
    """By how it starts, so that a broken file still goes to the parser of its own language."""
    content = text.content
    if is_json(text):
        first, nomads = _KUBERNETES_KEY.search(content), _NOMADS_KEY.search(content)
        is_first = first is not None and not (nomads and nomads.start() < first.start())
        return is_first and not _TERRAFORM.search(content)
    if _YAML_START.match(content, skip(GAP, content, 0)):
        return True
    if _NOMADS.search(content) or _TERRAFORM.search(content):
        return False
    return text.file_name.lower().endswith((".yaml", ".yml")) or bool(_MANIFEST.search(content))


def refuse_foreign(text: Text) -> None:
    """Name a file for what it is, if it could not be parsed or holds no policy."""
    nomads = _NOMADS.search(text.content)
    # Terraform may hold a job in a string, and a job with a syntax error may hold any file.
    head = text.content[: nomads.start()] if nomads else text.content
    if _TERRAFORM.search(head):
        advice = (
            "If it deploys a job, load that job's file, or what `nomad job inspect` prints. For an "
            "HPA, load what `kubectl get hpa -o yaml` prints."
        )
        raise InputError(f"this is Terraform. {READS} {advice}", source=text.file_name)
    if not nomads and _AWS.search(head):
        message = f"this is an AWS scaling policy or template. {READS}"
        raise InputError(message, source=text.file_name)
