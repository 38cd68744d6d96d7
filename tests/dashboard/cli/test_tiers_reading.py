from tests.support import setpoint


def test_tiers_says_what_it_left_out_of_a_file(tmp_path):
    path = tmp_path / "tiers.csv"
    path.write_text("bucket,cpu,owner\nshop,4,ann\nml,3,bo\nSum,7,\n")
    printed = setpoint("tiers", path).stdout
    assert "Skipped 1 row of totals, from line 4" in printed
    assert 'Not part of a tier: "owner"' in printed
