import pytest

from core.errors import InputError
from core.resources.demand import NomadConstraint
from core.resources.hosts import Hosts, attributes_from, host_frame
from core.resources.nomad_constraints import GLOB, satisfied

CASES = [
    ("r1", "=", "r1", True),
    ("r1", "is", "R1", False),
    (None, "=", "", False),
    (None, "!=", "r1", True),
    ("r1", "not", "r1", False),
    ("10", ">", "9", True),
    ("1.5", "<", "1.25", False),
    ("r10", ">=", "r9", False),
    (None, "<", "9", False),
    ("rack-12", "regexp", r"\d+$", True),
    ("rack-12", "regexp", "^[[:digit:]]", False),
    ("a, b,c", "set_contains", "c,a", True),
    ("a,b", "set_contains_all", "a,d", False),
    ("a,b", "set_contains_any", "d, b", True),
    ("", "is_set", "", True),
    (None, "is_not_set", "", True),
    ("1.11.3", "version", ">= 1.9, < 2", True),
    ("1.11.3", "version", "~> 1.10.0", False),
    ("1.11.3", "version", "~> 1.10", True),
    ("1.2", "version", "1.2.0", True),
    ("1.3.0-beta.1", "version", ">= 1.2", False),
    ("1.3.0-beta.1", "semver", ">= 1.2.0", True),
    ("1.3.0-beta.10", "semver", "> 1.3.0-beta.9", True),
    ("1.3.0-beta.1", "semver", ">= 1.3.0", False),
    ("linux", "version", ">= 1", False),
    ("dc1", GLOB, "eu-*, dc*", True),
    ("dc1", GLOB, "dc, d.1", False),
]


def holds(value, operator, right):
    entries = [] if value is None else [("x", [value])]
    hosts = Hosts(frame=host_frame({"host": ["a"]}), attributes=attributes_from([entries]))
    return satisfied(hosts, NomadConstraint(left="${meta.x}", operator=operator, right=right))[0]


@pytest.mark.parametrize(("value", "operator", "right", "expected"), CASES)
def test_operators(value, operator, right, expected):
    assert holds(value, operator, right) == expected


def test_a_pattern_that_go_cannot_compile_is_refused_by_name():
    with pytest.raises(InputError, match=r"constraint \$\{meta.x\} regexp"):
        holds("a", "regexp", "(?=a)")
