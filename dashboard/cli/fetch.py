"""`setpoint fetch`: save what Prometheus and Nomad hold, as files for the other commands."""

import json
import re
import time
from pathlib import Path

import click

from core.base.wording import first_few, iso_time
from core.errors import InputError
from core.formats.metrics import read_metrics
from core.formats.typed import time_range
from dashboard.cli.flags import DURATION, OUT_FILE, json_option
from dashboard.cli.reading import warn_of_partial
from dashboard.cli.terminal import (
    beside,
    print_json,
    print_line,
    print_table,
    progress_bar,
    write_whole,
)
from dashboard.sources.connection import DEFAULT_TIMEOUT_S, Connection
from dashboard.sources.endpoints import NOMAD, PROMETHEUS, TENANT_HEADER, endpoint
from dashboard.sources.nomad import ALL_NAMESPACES, fetch_snapshot, policy_file
from dashboard.sources.prometheus import Query, Range, fetch_metrics, job_queries

_timeout_option = click.option(
    "--timeout",
    "timeout_s",
    type=DURATION,
    default=f"{DEFAULT_TIMEOUT_S}s",
    show_default=True,
    help="How long one request may take.",
)


@click.group()
def command() -> None:
    """Save metrics from Prometheus, or a cluster and its policies from Nomad. Both only read."""


@command.command()
@click.argument("queries", metavar="[QUERY]...", nargs=-1)
@click.option("--out", required=True, type=OUT_FILE, help="A JSON file.")
@click.option("--name", "names", multiple=True, help="A name for each query's series, in order.")
@click.option(
    "--job",
    metavar="[NAMESPACE/]JOB/GROUP",
    help="Also fetch this Nomad group's CPU and count, as the series cpu and count.",
)
@click.option("--last", default="7d", show_default=True, help="How far back from the end to go.")
@click.option("--start", metavar="TIME", help="In place of --last. UTC, unless it has a zone.")
@click.option("--end", metavar="TIME", help="By default, now.")
@click.option("--step", "step_s", type=DURATION, default="1m", show_default=True)
@click.option("--address", metavar="URL", help="By default, PROMETHEUS_URL.")
@click.option(
    "--tenant",
    metavar="ID",
    default="",
    help=f"Sent as {TENANT_HEADER}, for Mimir and Cortex. By default, PROMETHEUS_TENANT.",
)
@_timeout_option
@json_option
def prometheus(
    queries: tuple[str, ...],
    out: Path,
    names: tuple[str, ...],
    job: str | None,
    last: str,
    start: str | None,
    end: str | None,
    step_s: int,
    address: str | None,
    tenant: str,
    timeout_s: int,
    as_json: bool,
) -> None:
    """Save the results of range queries, for `replay`, `tune` and `inspect`."""
    if names and len(names) != len(queries):
        raise InputError("Give one --name for each query, or none.")
    asked = [Query(text, names[at] if names else "") for at, text in enumerate(queries)]
    if job:
        asked += job_queries(*_group(job))
    span = Range(*time_range(start, end, last, now=int(time.time())), step_s)
    where = endpoint(PROMETHEUS, address, tenant=tenant)
    with Connection(where, timeout_s) as connection, progress_bar("Connecting") as progress:
        content = fetch_metrics(connection, asked, span, progress)
    series = read_metrics(content, "Prometheus")
    _save({out: content})
    rows = [(s.name, len(s.times), iso_time(s.times[0]), iso_time(s.times[-1])) for s in series]
    header = ("name", "samples", "start", "end")
    notes = sorted({warning for one in series for warning in one.warnings})
    warn_of_partial(series)
    with beside(out):
        if as_json:
            listed = [dict(zip(header, row, strict=True)) for row in rows]
            texts = [query.text for query in asked]
            print_json({"file": str(out), "queries": texts, "series": listed, "notes": notes})
            return
        print_line(f"From {where.described}")
        print_table(f"Saved {out}", header, rows)
        for query in asked:
            if query.name:
                print_line(f"{query.name}: {query.text}")


@command.command()
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="A folder."
)
@click.option(
    "--namespace",
    default=ALL_NAMESPACES,
    help="Only this namespace's jobs and policies. Allocations always come from all.",
)
@click.option("--address", metavar="URL", help="By default, NOMAD_ADDR.")
@_timeout_option
@json_option
def nomad(out: Path, namespace: str, address: str | None, timeout_s: int, as_json: bool) -> None:
    """Save nodes, allocations, jobs and scaling policies, for `fit`, `sla` and `replay`."""
    with (
        Connection(endpoint(NOMAD, address), timeout_s) as connection,
        progress_bar("Connecting") as progress,
    ):
        snapshot = fetch_snapshot(connection, namespace, progress)
    contents, counts = {}, {}
    for part in ("nodes", "allocations", "jobs"):
        path, items = out / f"{part}.json", snapshot.parts[part]
        contents[path], counts[path] = json.dumps(items).encode(), len(items)
    for policy in snapshot.policies:
        name, content = policy_file(policy)
        # The server chooses these names, so they must not be able to leave the folder.
        stem = re.sub(r"[^\w-]+", ".", name).strip(".")[:150]
        path = out / "policies" / f"{stem}.json"
        path = path.with_stem(f"{stem}.{len(counts)}") if path in counts else path
        contents[path], counts[path] = content, 1
    _save(contents)
    notes = list(snapshot.notes)
    if older := sorted(path.name for path in out.glob("policies/*.json") if path not in contents):
        notes.append(f"{out / 'policies'} also holds {first_few(older, 5)}, not from this fetch.")
    if as_json:
        files = [{"file": str(path), "items": count} for path, count in counts.items()]
        print_json({"files": files, "notes": notes})
        return
    print_line(f"From {connection.endpoint.described}")
    print_table("Saved", ("file", "items"), counts.items())
    for note in notes:
        print_line(note, "yellow")


def _group(path: str) -> tuple[str, str, str]:
    parts = path.split("/")
    if len(parts) < 2 or not all(parts):
        raise InputError("--job takes JOB/GROUP or NAMESPACE/JOB/GROUP, such as web/frontend.")
    namespace = parts.pop(0) if len(parts) > 2 else "default"
    return "/".join(parts[:-1]), parts[-1], namespace


def _save(files: dict[Path, bytes]) -> None:
    for folder in {path.parent for path in files}:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"the folder {folder} cannot be made: {error.strerror}") from error
    write_whole(files)
