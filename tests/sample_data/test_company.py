from sample_data import FILES
from sample_data.company import generate


def test_the_files_are_what_the_seeded_script_writes():
    stale = [name for name, text in generate().items() if (FILES / name).read_text() != text]
    assert stale == []
