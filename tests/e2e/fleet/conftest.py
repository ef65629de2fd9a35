import pytest

from support import standins


@pytest.fixture
def servers():
    with standins.Servers() as started:
        yield started
