import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# No test may reach a contributor's real cluster.
for name in [name for name in os.environ if name.startswith(("NOMAD_", "PROMETHEUS_"))]:
    del os.environ[name]


@pytest.fixture(autouse=True)
def private_data_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("SETPOINT_DATA_DIR", str(tmp_path / "setpoint-data"))
