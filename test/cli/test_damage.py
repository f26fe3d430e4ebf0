"""Whatever a resume reads is checked: it is made again, or refused by name."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import phisweep as package
import pytest
from program import arrays, phisweep, sets

FORMAT_1 = Path(__file__).parents[1] / "formats/1"
MAPS = {
    "lattice": {"size": [8, 8]},
    "action": {"mass2": 0.1, "gamma": 1},
    "couplings": [{"type": "expression", "target": "mass2", "value": "2"}],
    "observables": [{"type": "maps", "every": 1}],
    "replicas": 2,
    "update": {"step": 1},
    "schedule": {"thermalisation": 100, "measurements": 1000},
}
LONGER = sets("schedule.measurements=1200")


@pytest.fixture
def go(tmp_path):
    (tmp_path / "maps.json").write_text(json.dumps(MAPS))

    def go(*words, out="out", **options):
        words = ["run", tmp_path / "maps.json", "--out", tmp_path / out, "--threads", 1, *words]
        return phisweep(*words, **options).stderr

    return go


def zero_second_half(path):
    stored = path.read_bytes()
    path.write_bytes(stored[: len(stored) // 2].ljust(len(stored), b"\0"))


@pytest.mark.parametrize("name", ["map_fields.npy", "mass2.npy"])
def test_an_extension_does_not_use_a_zeroed_array(go, tmp_path, name):
    go()
    (path,) = tmp_path.rglob(name)
    zero_second_half(path)
    assert f"{path} is damaged" in go(*LONGER)
    go(*LONGER, out="whole")
    assert arrays(tmp_path / "out") == arrays(tmp_path / "whole")


def test_lost_tables_are_stored_again_only_as_they_were(go, tmp_path):
    go()
    before = arrays(tmp_path / "out")
    shutil.rmtree(tmp_path / "out/couplings")
    assert "mass2.npy is missing" in go()
    assert arrays(tmp_path / "out") == before
    (table,) = tmp_path.rglob("mass2.npy")
    table.unlink()
    table.with_suffix(".npy.checksum").write_text("0" * 16 + "\n")
    assert f"{table} is lost" in go(status=2)


def test_a_tuned_mass_is_taken_from_the_summary(go, tmp_path):
    gas = sets("size=[4,4]", "components=2", "particles=8", "observables=[]", "couplings=[]")
    go(*gas)
    before = arrays(tmp_path / "out")
    np.save(tmp_path / "out/points/point/tuned_mass2.npy", [7.0])
    assert "tuned_mass2.npy is damaged" in go(*gas)
    assert arrays(tmp_path / "out") == before


@pytest.mark.parametrize("name", ["run.json", "points/point/summary.json"])
def test_a_changed_digit_in_the_settings_is_refused(go, tmp_path, name):
    go()
    path = tmp_path / "out" / name
    head, _, tail = path.read_text().rpartition('"step":1')
    path.write_text(f'{head}"step":2{tail}')
    assert f"{path} is damaged" in go(*LONGER, status=2 if name == "run.json" else 1)


def test_a_folder_without_checksums_stays_as_it_is_until_a_file_is_cut_short(tmp_path):
    out = shutil.copytree(FORMAT_1 / "unfinished", tmp_path / "out")
    words = ["run", FORMAT_1 / "run.json", "--out", out]
    finished = out / "points/gamma=24_schedule.interval=5"
    before = {path: path.read_bytes() for path in finished.iterdir()}
    phisweep(*words)
    assert {path: path.read_bytes() for path in finished.iterdir()} == before

    shutil.copy(FORMAT_1 / "unfinished/run.json", out)
    os.truncate(finished / "series.npy", 1000)
    assert f"{finished / 'series.npy'} is damaged" in phisweep(*words).stderr
    assert arrays(out) == arrays(FORMAT_1 / "finished")


@pytest.mark.parametrize("slip", ["replicas=2000", "schedule.measurements=10000000"])
def test_finished_results_can_be_read_during_a_mistyped_extension(go, tmp_path, slip):
    kept = sets('observables=[{"type": "snapshots", "every": 100}]')
    go(*kept)
    before, first = arrays(tmp_path / "out"), package.load(tmp_path / "out").point()
    snapshots = first.snapshots.copy()
    go(*kept, "--set", slip, "--time-limit", 0.1, status=75)
    meanwhile = package.load(tmp_path / "out").point()
    assert meanwhile.snapshots.equals(snapshots)
    assert meanwhile["phi2"] == first["phi2"]
    go(*kept, "--time-limit", 0)
    assert arrays(tmp_path / "out") == before
    assert package.load(tmp_path / "out").point().warnings == first.warnings


# Stands in for a network file system that has no locks, and on which the first file that is read
# has just been replaced by another node.
NETWORK = r"""
#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

extern "C" int fcntl(int, int, ...) { errno = ENOLCK; return -1; }

extern "C" ssize_t pread(int file, void* bytes, size_t count, off_t offset) {
  static int calls = 0;
  if (++calls == 1) { errno = ESTALE; return -1; }
  return ((decltype(&pread))dlsym(RTLD_NEXT, "pread"))(file, bytes, count, offset);
}
"""


@pytest.mark.skipif(not shutil.which("c++"), reason="it needs a compiler")
def test_a_network_file_system_without_locks(go, tmp_path):
    assert "collide" not in go()
    library = tmp_path / "network.so"
    compiler = ["c++", "-shared", "-fPIC", "-xc++", "-", "-o", library, "-ldl"]
    subprocess.run(compiler, input=NETWORK, text=True, check=True)
    mocked = os.environ | {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    assert "the two would collide" in go("--device", "cpu", env=mocked)
    assert phisweep("status", tmp_path / "out", env=mocked).stdout.startswith("finished")
