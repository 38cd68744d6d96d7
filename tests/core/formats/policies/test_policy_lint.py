"""Each lint rule, with its line, and the nearest policy that it must leave alone."""

import pytest

from core.controllers.nomad.lint import lint_policy
from core.formats.policies import pick, read_policy
from core.formats.policies.lint import lint_candidate, lint_file
from core.scaling.changes import apply_settings
from tests.core.formats.policy_support import CHECK, group, job, policy_file, source

APM = 'query = "avg_cpu-allocated"'
PROMETHEUS = 'source = "prometheus"\nquery = "sum(waiting)"'
GROUPED = f'{PROMETHEUS}\ngroup = "g"'
TARGET = 'target "nomad-target" {\nJob = "shop"\nGroup = "web"\n}\n'
FAIL = 'on_check_error = "fail"\n'
UP, DOWN = "lower_bound = 80\ndelta = 1", "upper_bound = 20\ndelta = -1"


def check(config, around=PROMETHEUS, name="a", strategy="threshold"):
    return f'check "{name}" {{\n{around}\nstrategy "{strategy}" {{\n{config}\n}}\n}}\n'


def tracking(config="target = 5", around=PROMETHEUS, name="a"):
    return check(config, around, name, "target-value")


def in_job(policy, bounds="min = 1\nmax = 20", rest=""):
    return job(group(bounds=bounds, policy=policy, rest=rest))


def standalone(enabled="enabled = true", target=TARGET):
    return f'scaling "web" {{\n{enabled}\nmin = 1\nmax = 9\npolicy {{\n{CHECK}\n{target}}}\n}}\n'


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
        in_job(check(UP, f'{PROMETHEUS}\nquery_window = "instant"')),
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
        in_job(FAIL + tracking() + tracking(around=APM, name="b"), FROM_ZERO),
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
    ("no-query", "error", "check", in_job(tracking(around=""))),
    ("unknown-setting", "warning", "note", in_job(f'note = "x"\n{CHECK}')),
    ("unknown-setting", "warning", "owner", in_job(tracking(around=f'{APM}\nowner = "x"'))),
    ("unknown-setting", "error", "cooldown", in_job(tracking(around=f'{APM}\ncooldown = "1m"'))),
    ("unknown-setting", "error", "null", in_job(tracking("target = 5\nthreshold = null"))),
    ("unknown-source", "warning", "source", in_job(CHECK.replace("prometheus", "promethues"))),
    ("invalid-policy", "error", "30", in_job(f"evaluation_interval = 30\n{CHECK}")),
    ("invalid-policy", "error", "cooldown", in_job(f'cooldown = ""\n{CHECK}')),
    ("invalid-policy", "error", "window", in_job(tracking(around=f"{APM}\nquery_window = 0"))),
    ("invalid-policy", "error", "null", in_job(tracking(around=f"{APM}\nquery_window = null"))),
    ("invalid-value", "error", "group =", in_job(tracking(around=f"{APM}\ngroup = 1"))),
    ("invalid-value", "error", "var.x", standalone(target='target "t" {\na = var.x\n}\n')),
    ("query-always-fails", "error", "query", in_job(tracking(around='query = "mean_cpu"'))),
    (
        "query-always-fails",
        "error",
        "query",
        in_job(tracking(around='query = "percentage-allocated_cpu"')),
    ),
    ("dry-run", "warning", "dry-run", standalone(target='target "t" {\ndry-run = true\n}\n')),
    ("error-lets-it-shrink", "warning", "scaling", in_job(CHECK + "\n" + tracking())),
    (
        "error-lets-it-shrink",
        "warning",
        "scaling",
        in_job(tracking() + check("value = 3", "", "floor", "fixed-value")),
    ),
    ("fixed-range", "warning", "max", in_job(CHECK, "min = 3\nmax = 3")),
    ("schedule-misread", "warning", "schedule", scheduled("0 22-2,5 * * *", 'duration = "1h"')),
    ("schedule-misread", "warning", "schedule", scheduled("0 8 * * 01", 'duration = "1h"')),
    ("out-of-range", "error", "-5", in_job(tracking("target = -5"))),
    ("out-of-range", "warning", "target = 0", in_job(tracking("target = 0"))),
    ("out-of-range", "error", "-1", in_job(tracking("target = 5\nthreshold = -1"))),
    ("out-of-range", "warning", "10", in_job(tracking("target = 5\nthreshold = 10"))),
    ("out-of-range", "error", "-2", in_job(tracking("target = 5\nmax_scale_down = -2"))),
    ("out-of-range", "warning", "_up", in_job(check("max_scale_up = 0", strategy="pass-through"))),
    ("out-of-range", "error", "trigger", in_job(check(f"{UP}\nwithin_bounds_trigger = 0"))),
    ("out-of-range", "warning", "upper", in_job(check("upper_bound = -1\ndelta = -1"))),
    ("out-of-range", "warning", "delta", in_job(check("lower_bound = 5\ndelta = 0"))),
    ("out-of-range", "error", "-1", in_job(check("value = -1", "", strategy="fixed-value"))),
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
    in_job(FAIL + CHECK + "\n" + tracking()),
    in_job(
        tracking(around=f'{APM}\non_error = "fail"') + check("value = 3", "", "b", "fixed-value")
    ),
    in_job(tracking(around=f'{PROMETHEUS}\nquery_window = "11000s"')),
    in_job(tracking(around='query = "taskgroup_max_memory/cache/redis@default"')),
    in_job(tracking(around='source = "prometheus-eu"\nquery = "x"\nquery_window = "instant"')),
    in_job(check(f"{UP}\nwithin_bounds_trigger = 90", 'source = "influxdb"\nquery = "x"')),
    in_job(f'cooldown = "0"\n{CHECK}'),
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
    assert found == {"stuck-at-zero": 4, "no-query": None, "error-lets-it-shrink": 3}


def test_a_candidate_keeps_the_files_mistakes_until_it_mends_them():
    reading = pick(policy_file("cooldown0.nomad"), None)
    assert [f.rule for f in lint_candidate(reading, reading.policy.replace(max=9))] == [
        "invalid-policy"
    ]
    assert lint_candidate(reading, reading.policy.replace(cooldown_s=60)) == ()


@pytest.mark.parametrize("setting", ["target", "threshold"])
def test_a_candidates_negative_number_is_an_error(setting):
    reading = pick(source(job()), None)
    candidate = apply_settings(reading.policy, {f"check.cpu.{setting}": "-1"})
    assert [(f.severity, f.setting) for f in lint_candidate(reading, candidate)] == [
        ("error", setting)
    ]


@pytest.mark.parametrize(
    ("name", "rule", "severity"),
    [
        ("nosource.nomad", "query-always-fails", "error"),
        ("apm_typo.nomad", "query-always-fails", "error"),
        ("apm_instant.nomad", "query-always-fails", "error"),
        ("datadog_instant.nomad", "query-always-fails", "error"),
        ("window4h.nomad", "query-always-fails", "error"),
        ("cooldown0.nomad", "invalid-policy", "error"),
        ("jsonobj.json", "invalid-policy", "error"),
        ("notarget.hcl", "invalid-policy", "error"),
        ("badtype.hcl", "invalid-policy", "error"),
        ("dryrun.nomad", "dry-run", "warning"),
        ("dup.nomad", "duplicate-name", "warning"),
        ("extra_driver.nomad", "unknown-setting", "warning"),
        ("cron_weekend.nomad", "schedule-misread", "warning"),
        ("cron_satsun.nomad", "schedule-misread", "warning"),
        ("target_needs_more.nomad", "invalid-value", "warning"),
    ],
)
def test_a_policy_that_would_not_act_as_written_is_found_and_still_read(name, rule, severity):
    (finding,) = lint_file(policy_file(name))
    assert (finding.rule, finding.severity) == (rule, severity)
    assert read_policy(policy_file(name)).checks


@pytest.mark.parametrize("name", ["check_as_list", "cron_q", "cron_monday"])
def test_an_unusual_spelling_is_no_fault(name):
    assert lint_file(policy_file(f"{name}.nomad")) == ()
