import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
os.environ["FLWR_DISABLE_UPDATE_CHECK"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets named by LICCHAVI_DATA; tests that need it skip without it."""
    folder = os.environ.get("LICCHAVI_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("LICCHAVI_DATA does not name a folder")
    return Path(folder)
