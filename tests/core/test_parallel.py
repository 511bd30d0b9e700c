import os
import sys

import pytest

from overread.core import parallel
from overread.core.errors import BadInputError, OverreadError


@pytest.fixture(autouse=True)
def two_workers(monkeypatch):
    monkeypatch.setattr(parallel, "worker_count", lambda: 2)


@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
def test_results_keep_their_order_and_errors_their_words(monkeypatch, platform):
    def refuse(name):
        raise BadInputError(name, "is odd")

    monkeypatch.setattr(sys, "platform", platform)
    assert list(parallel.parallel_map(lambda n: -n, range(500))) == list(range(0, -500, -1))
    with pytest.raises(BadInputError, match="a: is odd"):
        list(parallel.parallel_map(refuse, "ab"))


@pytest.mark.skipif(sys.platform != "linux", reason="workers are threads here")
def test_a_worker_that_dies_is_an_error_and_not_a_hang():
    with pytest.raises(OverreadError, match="worker died"):
        list(parallel.parallel_map(os._exit, [1, 1]))
