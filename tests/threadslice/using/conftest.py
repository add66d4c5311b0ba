import pytest

from tests.support.browser import running_browser
from tests.support.reading import hard_to_show
from tests.support.snapshots import mixed


@pytest.fixture(scope="session")
def snapshot(tmp_path_factory):
    """Shared, so only to be read."""
    return mixed(tmp_path_factory.mktemp("mixed") / "mixed.db")


@pytest.fixture(scope="session")
def browser():
    with running_browser() as running:
        yield running


@pytest.fixture(scope="session")
def hard_snapshot(tmp_path_factory):
    """Shared, so only to be read."""
    return hard_to_show(tmp_path_factory.mktemp("hard") / "hard.db")
