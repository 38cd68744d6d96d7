"""Each lint rule, with its line, and the nearest policy that it must leave alone."""

import pytest

from core.formats.policies import pick, read_policy
from core.formats.policy_lint import lint_candidate, lint_file
from core.scaling.lint import lint_policy
from tests.core.formats.policy_support import CHECK, group, job, source

APM = 'query = "avg_cpu-allocated"'
PROMETHEUS = 'source = "prometheus"\nquery = "sum(waiting)"'
GROUPED = f'{PROMETHEUS}\ngroup = "g"'
UP, DOWN = "lower_bound = 80\ndelta = 1", "upper_bound = 20\ndelta = -1"


def check(config, around=PROMETHEUS, name="a", strategy="threshold"):
    return f'check "{name}" {{\n{around}\nstrategy "{strategy}" {{\n{config}\n}}\n}}\n'


def tracking(config="target = 5", around=PROMETHEUS, name="a"):
    return check(config, around, name, "target-value")


def in_job(policy, bounds="min = 1\nmax = 20", rest=""):
    return job(group(bounds=bounds, policy=policy, rest=rest))


def standalone(enabled="enabled = true"):
    return f'scaling "web" {{\n{enabled}\nmin = 1\nmax = 9\npolicy {{\n{CHECK}\n}}\n}}\n'


def scheduled(start, closing):
    return in_job(f'schedule {{\nstart = "{start}"\n{closing}\n}}\n{CHECK}')


FROM_ZERO = "min = 0\nmax = 9"
FAULTY = [
    ("unknown-setting", "error", "taget", in_job(tracking("taget = 65"))),
    ("unknown-setting", "error", "lots", in_job(tracking('target = "lots"'))),
    ("unknown-setting", "error", "strategy", in_job(check("delta = 1"))),
    ("unknown-setting", "error", "max_up", in_job(tracking("target = 5\nmax_up = 1"))),
    ("unknown-setting", "error", "cool_down", in_job(f'cool_down = "1m"\n{CHECK}')),
    ("unknown-strategy", "error", "treshold", in_job(check(UP, strategy="treshold"))),
    ("invalid-duration", "error", "1d", in_job(f'cooldown = "1d"\n{CHECK}')),
    ("threshold-never-fires", "error", "strategy", in_job(check(UP, APM))),
    ("threshold-never-fires", "error", "62", in_job(check(f"{UP}\nwithin_bounds_trigger = 62"))),
    (
        "threshold-never-fires",
        "error",
        "instant",
        in_job(check(UP, f'{APM}\nquery_window = "instant"')),
    ),
    ("ungrouped-thresholds", "warning", '"a"', in_job(check(UP) + check(DOWN, name="b"))),
    (
        "ungrouped-thresholds",
        "warning",
        "group =",
        in_job(check(UP, GROUPED) + check(DOWN, name="b")),
    ),
    ("threshold-always-fires", "warning", "lower", in_job(check("lower_bound = 0\ndelta = 1"))),
    ("empty-band", "warning", "lower", in_job(check(f"{UP}\nupper_bound = 80"))),
    ("stuck-at-zero", "warning", "min", in_job(tracking(around=APM), FROM_ZERO)),
    (
        "blind-at-zero",
        "warning",
        "avg_cpu",
        in_job(tracking() + tracking(around=APM, name="b"), FROM_ZERO),
    ),
    ("disabled", "warning", "scaling", standalone("")),
    ("disabled", "warning", "false", in_job(CHECK, "enabled = false\nmax = 3")),
    ("duplicate-name", "warning", "scaling", standalone() * 2),
    ("duplicate-name", "warning", "check", in_job(tracking() * 2)),
    ("schedule-never-opens", "warning", "schedule", scheduled("0 0 30 2 *", 'duration = "1h"')),
    ("schedule-never-opens", "warning", "schedule", scheduled("0 8 * * *", 'end = "0 8 * * *"')),
    (
        "percentage-stalls",
        "warning",
        "-10",
        in_job(check("upper_bound = 9\npercentage = -10"), "min = 8\nmax = 20"),
    ),
    ("invalid-bounds", "error", "count", in_job(CHECK, rest="count = 30")),
    ("no-query", "warning", "check", in_job(tracking(around=""))),
]
SOUND = [
    standalone(),
    in_job(check(f"{UP}\nwithin_bounds_trigger = 1", APM)),
    in_job(check(f"{UP}\nwithin_bounds_trigger = 61")),
    in_job(check(UP, GROUPED) + check(DOWN, GROUPED, "b")),
    in_job(
        "".join(
            check(band, f'{PROMETHEUS}\ngroup = "{g}"', f"{g}{len(band)}")
            for g in "xy"
            for band in (UP, DOWN)
        )
    ),
    in_job(check("lower_bound = 0\nupper_bound = 5\ndelta = 1")),
    in_job(tracking(), FROM_ZERO),
    in_job(check("upper_bound = 9\npercentage = -10"), "min = 9\nmax = 20"),
    in_job(check("value = 3", "", strategy="fixed-value"), FROM_ZERO),
    scheduled("0 0 29 2 *", 'duration = "1h"'),
]


@pytest.mark.parametrize(
    ("rule", "severity", "on_line", "text"), FAULTY, ids=[f[0] for f in FAULTY]
)
def test_a_fault_is_found_once_with_its_line_and_fix(rule, severity, on_line, text):
    (finding,) = lint_file(source(text))
    assert (finding.rule, finding.severity) == (rule, severity)
    assert on_line in text.split("\n")[finding.line - 1]
    assert finding.fix


@pytest.mark.parametrize("text", SOUND, ids=range(len(SOUND)))
def test_a_sound_policy_has_no_findings(text):
    assert lint_file(source(text)) == ()


def test_a_faulty_policy_is_still_linted():
    text = in_job('cooldown = "1d"\n' + check(UP, APM))
    assert [f.rule for f in lint_file(source(text))] == [
        "invalid-duration",
        "threshold-never-fires",
    ]


@pytest.mark.parametrize(("kind", "rules"), [("total", ["stuck-at-zero"]), ("independent", [])])
def test_the_kind_of_signal_tells_what_is_silent_at_zero(kind, rules):
    policy = read_policy(source(in_job(tracking(), FROM_ZERO)))
    assert [finding.rule for finding in lint_policy(policy, {"a": kind})] == rules


def test_a_candidate_has_the_files_lines_where_there_are_any():
    reading = pick(source(in_job(tracking(around=APM))), None)
    (old,) = reading.policy.checks
    candidate = reading.policy.replace(min=0, checks=(old, old.replace(name="new", query="")))
    found = {f.rule: f.line for f in lint_candidate(reading, candidate)}
    assert found == {"stuck-at-zero": 4, "no-query": None}
