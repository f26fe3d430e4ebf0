"""Runs a case, describes the folder that it gives, and compares that with the release's."""

import functools
import hashlib
import json
import math
import os
import shutil
import subprocess
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
PROGRAM = Path(os.environ["PHISWEEP"]).absolute()
DEVICE = os.environ.get("PHISWEEP_DEVICE", "cpu")

# For what passes through an FFT or libm, and for the summary's means.
RELATIVE, ABSOLUTE = 1e-9, 1e-12
# Of a point's summary; errors and warnings are left free.
FACTS = ("parameters", "finished", "replicas", "thermalisation", "measurements", "update")
FACTS += ("thermalised", "stopped_on_target", "sampled_mass2", "tuned_mass2", "tables", "dt")
# Stands for a mean that the release had wrong: in a field, those of the connected results.
UNPINNED = "unpinned"

MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    # Shared memory alone, without the search for a network or calls that containers forbid.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "ASAN_OPTIONS": "detect_leaks=0",  # Open MPI keeps memory to the end.
}


def read(path):
    return json.loads(path.read_text())


@cache
def has_mpi():
    return shutil.which("mpirun") is not None and b"MPI_Init_thread" in PROGRAM.read_bytes()


def call(*words, statuses=(0,), **environment):
    done = subprocess.run(
        [str(word) for word in words],
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode in statuses, done.stdout + done.stderr
    return done


@functools.cache
def knows_chain_versions():
    """Release 0.1.0, which records its own pins, has no such key."""
    return "--json" in call(PROGRAM, "check", "--help").stdout


def run_case(case, out, *words, statuses=(0,)):
    """Begins the case in `out`, or goes on with it there. Every run is made here."""
    inputs = out.parent
    inputs.mkdir(parents=True, exist_ok=True)
    (inputs / "case.json").write_text(json.dumps(case["run"]))
    for name, shape in case.get("files", {}).items():
        np.save(inputs / name, (np.arange(math.prod(shape)) * 37 % 101 - 50).reshape(shape) / 64)
    command = [PROGRAM, case.get("command", "run"), inputs / "case.json", "--out", out, *words]
    command += ["--device", DEVICE, "--threads", 1]
    if not (out / "run.json").exists() and knows_chain_versions():
        command += ["--set", f"chain_version={case.get('chain_version', 1)}"]
    if "split" in case:
        command += ["--split", case["split"]]
    if "ranks" in case:
        return call("mpirun", "-n", case["ranks"], *command, statuses=statuses, **MPI_ENVIRONMENT)
    return call(*command, statuses=statuses)


def rounded(value):
    if isinstance(value, list):
        return [rounded(each) for each in value]
    return value if value is None else float(f"{value:.12g}")


def digest(*arrays):
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:20]


def few_values(array):
    """The root mean square, a mean that depends on the order, and the last value."""
    values = array.astype(float).ravel()
    if values.size == 0:
        return []
    weights = 1 + np.arange(values.size) * 7 % 11
    return rounded([np.sqrt(np.mean(values**2)), np.mean(weights * values), values[-1]])


def describe_array(path, by_value):
    array = np.load(path)
    entry = {"shape": list(array.shape)}
    if not array.dtype.names:
        entry["type"] = array.dtype.str
    if path.stem.endswith("_error"):
        return entry
    parts = {name: array[name] for name in array.dtype.names or ()} or {path.stem: array}
    loose = [name for name in parts if any(fnmatch(name, pattern) for pattern in by_value)]
    if exact := [part for name, part in parts.items() if name not in loose]:
        entry["digest"] = digest(*exact)
    if loose:
        entry["near"] = {name: few_values(parts[name]) for name in loose}
    return entry


def describe_columns(path):
    return " ".join("".join(map(str, column)) for column in np.load(path).dtype.descr)


def describe_arrays(folder, by_value):
    return {
        path.relative_to(folder).as_posix(): describe_array(path, by_value)
        for path in sorted(folder.rglob("*.npy"))
        if path.is_file()
    }


def describe_summary(summary, settings):
    facts = {key: summary[key] for key in FACTS if key in summary}
    means = {name: rounded(result["mean"]) for name, result in summary["observables"].items()}
    targets = [coupling.get("target") for coupling in settings["couplings"]]
    if settings["action"]["field"] or "field" in targets:
        means |= {name: UNPINNED for name in means if name.startswith("connected_")}
    return {"summary": facts, "near": means}


def describe(out, case):
    """All that is pinned of a finished run."""
    record = read(out / "run.json")
    summaries = {point["id"]: point for point in read(out / "summary.json")["points"]}
    points = {}
    for point in record["points"]:
        name = point["id"]
        points[name] = {
            "settings": point["settings"],
            "columns": describe_columns(out / "points" / name / "series.npy"),
            **describe_summary(summaries[name], point["settings"]),
        }
    return {
        "chain_version": record["chain_version"],
        "ids": list(points),
        "arrays": describe_arrays(out, case.get("by_value", [])),
        "points": points,
    }


def differences(found, pinned, where="", near=False):
    """Objects may have gained keys. Numbers are exact, except under the key "near"."""
    if isinstance(pinned, dict) and isinstance(found, dict):
        for key, value in pinned.items():
            if key in found:
                yield from differences(found[key], value, f"{where}/{key}", near or key == "near")
            else:
                yield f"{where}/{key} is missing"
    elif isinstance(pinned, list) and isinstance(found, list) and len(found) == len(pinned):
        for index, pair in enumerate(zip(found, pinned, strict=True)):
            yield from differences(*pair, f"{where}/{index}", near)
    elif found not in (pinned, UNPINNED):
        close = near and isinstance(found, float) and isinstance(pinned, float)
        if not (close and math.isclose(found, pinned, rel_tol=RELATIVE, abs_tol=ABSOLUTE)):
            yield f"{where} is {found!r}, and was {pinned!r}"


def assert_pinned(found, pinned):
    changes = list(differences(found, pinned))
    assert not changes, "\n".join([f"{len(changes)} changes since the release:", *changes[:30]])
