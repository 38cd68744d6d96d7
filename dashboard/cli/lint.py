"""`setpoint lint`: faults in a job file or a manifest, with no metrics needed."""

from collections import Counter

import click

from core.base.wording import plural
from core.formats.policies.lint import lint_file
from core.scaling.policy import PolicySource
from dashboard.cli.flags import json_option
from dashboard.cli.policies import source_options
from dashboard.cli.terminal import print_json, print_line

_STYLES = {"error": "bold red", "warning": "bold yellow", "info": "bold"}


@click.command()
@source_options()
@json_option
def command(source: PolicySource, policy_name: str | None, as_json: bool) -> None:
    """Find faults in every policy of a policy file, a job file or a manifest.

    Exits 1 if any is an error, and 2 if the file cannot be parsed.
    """
    findings = lint_file(source, policy_name)
    counts = Counter(finding.severity for finding in findings)
    if as_json:
        print_json({"findings": [finding.model_dump() for finding in findings]})
    else:
        for finding in findings:
            place = f"{source.file_name}:{finding.line}" if finding.line else source.file_name
            print_line(f"{place}: {finding.severity}: {finding.rule}", _STYLES[finding.severity])
            print_line(f"  {finding.message}\n  Fix: {finding.fix}\n")
        totals = f"{plural(counts['error'], 'error')}, {plural(counts['warning'], 'warning')}"
        print_line(f"{source.file_name}: {totals}.")
    if counts["error"]:
        raise SystemExit(1)
