"""Large files: real jobs load, and what is no job is refused before it is parsed."""

import random
import subprocess
import sys

import pygohcl
import pytest

from core.errors import InputError
from core.formats.policies import read_policy
from core.formats.policies.nomad.reader import read_all
from core.formats.syntax.hcl.bulk import MOST_CODE, MOST_INTERPOLATIONS, lightened
from tests.core.formats.policy_support import CHECK, JOBS, group, job, source

SIZE = MOST_CODE + 50_000
BASE64 = "QUJD+/09" * (SIZE // 8)
SCRIPT = 'echo "$HOME" is 100% @home; # really\n' * (SIZE // 30)
GARBAGE = {
    "base64": BASE64,
    "words": "lorem ipsum " * (SIZE // 10),
    "random": "".join(map(chr, random.Random(0).choices(range(33, 127), k=2 * SIZE))),
    "quotes": '"' * SIZE,
    "open interpolation": f"a = <<E\n${{\n{'lorem ipsum ' * (SIZE // 10)}\nE\n",
    "open string": f'a = "{BASE64}',
    "open heredocs": "<<E\nabcdefghijklmnopqrstuvwxyz\n" * (SIZE // 25),
}
TEXTS = {
    "string": f'locals {{\n  a = "{BASE64}"\n}}',
    "string in a string": f'locals {{\n  a = "${{base64decode("{BASE64}")}}"\n}}',
    "heredoc": f"locals {{\n  a = <<-EOT\n{SCRIPT}  EOT\n}}",
    "heredoc with CRLF": f"locals {{\n  a = <<EOT\n{SCRIPT}EOT\n}}".replace("\n", "\r\n"),
    "heredoc with interpolations": f"locals {{\n  a = <<EOT\n${{a}}\n{SCRIPT}${{b}}\nEOT\n}}",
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
            assert is_valid(lightened(content, [])) == is_valid(content), content


def test_too_many_interpolations_are_refused():
    top = f"locals {{\na = <<EOT\n{'${a} ' * (MOST_INTERPOLATIONS + 1)}\nEOT\n}}"
    with pytest.raises(InputError, match="over 20,000 interpolations"):
        read_policy(source(job(top=top)))


def test_a_fault_inside_a_long_heredoc_keeps_its_line():
    with pytest.raises(InputError) as refusal:
        read_policy(source(job(top=f"locals {{\na = <<EOT\n{SCRIPT}${{1 +}}\n{SCRIPT}EOT\n}}")))
    assert refusal.value.problems[0].line == SCRIPT.count("\n") + 3


def outcome(text):
    try:
        return [(one.policy, one.faults, one.remarks) for one in read_all(source(text))]
    except InputError as error:
        return [problem.line for problem in error.problems][:1]


def test_a_file_reads_the_same_once_it_is_large():
    chance = random.Random(0)
    pieces = [
        "up{a='b'} + 1",
        " ",
        "$",
        "%",
        "$${",
        "${1}",
        "${~ 2 ~}",
        '${"a string {"}',
        "{",
        "}",
    ]
    pieces += ["%{ if true }", "%{ endif }", "# text", '\\"', "\n", " EOT.", "é", "\\n", "{x~" * 99]
    texts = [path.read_bytes().decode() for path in JOBS.glob("*.nomad")]
    for _ in range(150):
        middle = "".join(chance.choices(pieces, k=chance.randint(1, 8)))
        for query in (f'"{middle}"', f"<<-EOT\n{middle}\n  EOT"):
            texts.append(job(group(policy=CHECK.replace('"avg(load)"', query))))
    for text in texts:
        assert outcome(text + "\n#" + "." * 30_000) == outcome(text), text


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_the_largest_heredoc_is_read_in_little_memory(tmp_path):
    script = "echo ${NOMAD_JOB_NAME}\n" + "echo hello there, world\n" * 80_000 + "x" * 2_000_000
    (path := tmp_path / "job.nomad").write_text(job(top=f"locals {{\na = <<EOT\n{script}\nEOT\n}}"))
    program = f"""
import pathlib
from tests.core.formats.policy_support import read_policy, source
assert read_policy(source(pathlib.Path({str(path)!r}).read_bytes())).max == 9
print(pathlib.Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
"""
    assert int(subprocess.check_output([sys.executable, "-c", program])) < 500 * 1024
