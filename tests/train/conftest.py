import pytest

from hiddenranks.train.torch_setup import torch_threads


@pytest.fixture
def one_thread():
    """As in a run. With more, a bare `Trainer` crawls whenever the tests share their cores."""
    with torch_threads(1):
        yield
