"""The token in the printed link."""

import stat

from dashboard.cli.launch import token_for
from dashboard.server.storage import data_directory


def test_it_lasts_and_only_its_owner_can_read_it():
    assert token_for("127.0.0.1", ()) == token_for("localhost", ())
    assert stat.S_IMODE((data_directory() / "token").stat().st_mode) == 0o600


def test_one_that_others_could_read_or_that_is_cut_short_is_replaced():
    first, path = token_for("127.0.0.1", ()), data_directory() / "token"
    path.chmod(0o644)
    assert token_for("127.0.0.1", ()) != first
    path.write_text("")
    assert token_for("127.0.0.1", ()) == path.read_text() != ""


def test_there_is_one_even_where_nothing_can_be_saved():
    data_directory().write_text("a file in the folder's place")
    assert len(token_for("127.0.0.1", ())) == 48


def test_only_a_host_name_turns_it_off_and_a_shared_link_opens_nothing_private():
    assert token_for("0.0.0.0", ()) not in (None, token_for("127.0.0.1", ()))
    assert token_for("127.0.0.1", ["setpoint.test"]) is None
