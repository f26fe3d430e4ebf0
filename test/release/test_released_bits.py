"""Each run file of cases.json gives what the release gave."""

import pytest
from released_runs import HERE, assert_pinned, describe, has_mpi, read, run_case

CASES = read(HERE / "cases.json")
PINS = read(HERE / "pins/cases.json")


def test_every_case_is_pinned():
    assert list(CASES) == list(PINS)


@pytest.mark.parametrize("name", CASES)
def test_a_run_gives_the_released_results(name, tmp_path):
    case = CASES[name]
    if "ranks" in case and not has_mpi():
        pytest.skip("needs MPI")
    run_case(case, tmp_path / "out")
    assert_pinned(describe(tmp_path / "out", case), PINS[name])
