"""Large files: real jobs load, and what is no job is refused before it is parsed."""

import random

import pygohcl
import pytest

from core.errors import InputError
from core.formats.hcl.bulk import MOST_CODE, lightened
from core.formats.policies import read_policy
from tests.core.formats.policy_support import job, source

SIZE = MOST_CODE + 50_000
BASE64 = "QUJD+/09" * (SIZE // 8)
SCRIPT = 'echo "$HOME" is 100% @home; # really\n' * (SIZE // 30)
GARBAGE = {
    "base64": BASE64,
    "words": "lorem ipsum " * (SIZE // 10),
    "random": "".join(map(chr, random.Random(0).choices(range(33, 127), k=2 * SIZE))),
    "quotes": '"' * SIZE,
    "open string": f'a = "{BASE64}',
    "open heredocs": "<<E\nabcdefghijklmnopqrstuvwxyz\n" * (SIZE // 25),
}
TEXTS = {
    "string": f'locals {{\n  a = "{BASE64}"\n}}',
    "string in a string": f'locals {{\n  a = "${{base64decode("{BASE64}")}}"\n}}',
    "heredoc": f"locals {{\n  a = <<-EOT\n{SCRIPT}  EOT\n}}",
    "heredoc with CRLF": f"locals {{\n  a = <<EOT\n{SCRIPT}EOT\n}}".replace("\n", "\r\n"),
    "comments": f"# {BASE64}\n/*\n{SCRIPT}*/",
    "heredoc named in a comment": f"locals {{ # as <<EOT\n  a = <<EOT\n{SCRIPT}EOT\n}}",
}


@pytest.mark.parametrize("name", GARBAGE)
def test_garbage_is_refused_by_its_bulk(name):
    with pytest.raises(InputError, match="over 500,000 characters outside strings"):
        read_policy(source(GARBAGE[name]))


@pytest.mark.parametrize("name", TEXTS)
def test_a_job_with_a_long_text_loads(name):
    assert read_policy(source(job(top=TEXTS[name]))).max == 9


def test_a_fault_after_a_long_heredoc_keeps_its_line():
    with pytest.raises(InputError, match="Invalid character") as refusal:
        read_policy(source(job(top=TEXTS["heredoc"] + "\nb = $")))
    assert refusal.value.problems[0].line == TEXTS["heredoc"].count("\n") + 2


def is_valid(content):
    try:
        pygohcl.loadb(content)
    except pygohcl.HCLParseError:
        return False
    except pygohcl.HCLInternalError:
        pass
    return True


def test_stand_ins_for_marks_never_change_the_verdict():
    chance, pieces = random.Random(0), ["$", "%", "${", "{", "}", "\\", '"', " ", "a", "7"]
    for _ in range(1000):
        middle = "".join(chance.choices(pieces, k=chance.randint(1, 6)))
        for form in ('a = "{}"\n', "a = <<E\n{}\nE\n", "a = 7 {} b\n"):
            content = form.format(middle).encode()
            assert is_valid(lightened(content)) == is_valid(content), content
