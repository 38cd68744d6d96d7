import subprocess
import sys

from sample_data import FILES
from sample_data.company import generate
from tests.support import ROOT


def test_the_files_are_what_the_seeded_script_writes():
    stale = [name for name, text in generate().items() if (FILES / name).read_text() != text]
    assert stale == []


def test_the_sample_loads_without_the_hpas_kernel():
    script = "import sys, sample_data.company as c; c.load_workspace(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert "sample_data.services" in modules
    assert "kubernetes.kernel" not in modules
