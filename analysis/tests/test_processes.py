import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from phisweep.processes import run_all


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})


def test_results_come_in_order_and_failures_reach_the_caller():
    assert run_all([lambda n=n: n * n for n in range(5)]) == [0, 1, 4, 9, 16]
    with pytest.raises(ZeroDivisionError):
        run_all([int, lambda: 1 / 0])


def test_a_program_with_threads_is_not_forked():
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(run_all, [os.getpid] * 2).result() == [os.getpid()] * 2
