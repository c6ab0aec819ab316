import pytest


@pytest.fixture
def write(tmp_path):
    """Save text or bytes under a name, and give the path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def rows():
    """A table as a list of tuples."""
    return lambda table: list(table.itertuples(index=False, name=None))
