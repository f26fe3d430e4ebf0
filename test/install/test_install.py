"""Each way of installing gives both commands, which work away from the checkout."""

import json
import math
import os
import re
import site
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
RUN = {"lattice": {"size": [4, 4]}, "action": {"mass2": 1, "gamma": 6}, "replicas": 2}
SIMULATE = f"import phisweep; phisweep.Simulation({RUN}).step(3)"
EVERYWHERE = {"libc", "libdl", "libgcc_s", "libm", "libpthread", "librt", "libstdc++"}


@pytest.fixture
def call(tmp_path):
    environment = {key: value for key, value in os.environ.items() if key != "PHISWEEP"}

    def call(*words, **more):
        command = [str(word) for word in words]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment | more, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return call


def check_main_job(call, commands, folder, **environment):
    (folder / "run.json").write_text(json.dumps(RUN))
    assert "binder" in call(commands / "phisweep", "run", "run.json")
    call(commands / "phisweep-analyse", "report", "results/run", **environment)
    assert "<img" in (folder / "results/run/report.html").read_text()


@pytest.fixture
def python(call, tmp_path):
    """A Python with this one's libraries, but without phisweep."""
    call(sys.executable, "-m", "venv", "--without-pip", "venv")
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    return tmp_path / "venv/bin/python"


def quick_build(scratch):
    """The environment of a build in `scratch` that has neither CUDA nor MPI, and takes little time.

    With the flags and relative paths of the build under test, it finds that one's objects in its
    compiler cache. Where there is none, it is left unoptimised.
    """
    build = Path(os.environ["PHISWEEP"]).parent
    options = "PHISWEEP_CUDA=OFF;PHISWEEP_MPI=OFF;PHISWEEP_TESTS=OFF;CMAKE_UNITY_BUILD=ON"
    if not (build / "ccache").is_dir():
        return {"SKBUILD_CMAKE_DEFINE": options, "SKBUILD_CMAKE_BUILD_TYPE": "None"}
    chosen = dict(re.findall(r"^(\w+):\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.M))
    # nanobind's headers, too, must lie at the same relative path.
    nanobind = os.path.relpath(chosen.get("nanobind_DIR", build), build)
    (scratch / "nanobind.cmake").write_text(
        f'file(CREATE_LINK "{build}/venv" ${{CMAKE_BINARY_DIR}}/venv SYMBOLIC)\n'
        f'set(nanobind_ROOT "${{CMAKE_BINARY_DIR}}/{nanobind}")\n'
    )
    options += f";CMAKE_PROJECT_INCLUDE={scratch}/nanobind.cmake"
    return {
        "SKBUILD_CMAKE_DEFINE": f"{options};PHISWEEP_WERROR={chosen['PHISWEEP_WERROR']}",
        "SKBUILD_BUILD_DIR": "build",
        "CXX": chosen["CMAKE_CXX_COMPILER"],
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CCACHE_DIR": str(build / "ccache"),
        "CCACHE_BASEDIR": str(scratch),
        "TMPDIR": str(scratch),
    }


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """The wheel that pip builds from a git URL."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "pip", "wheel", "--no-deps", f"git+{ROOT.as_uri()}"]
    subprocess.run(command, cwd=folder, env=os.environ | quick_build(folder), check=True)
    (built,) = folder.glob("phisweep-*.whl")
    return built


def test_a_wheel_built_from_a_git_url(call, tmp_path, python, wheel):
    call(python, "-m", "pip", "install", "--no-deps", "--ignore-installed", wheel)
    check_main_job(call, python.parent, tmp_path)
    assert str(tmp_path) in call(python, "-c", "import phisweep; print(phisweep.__file__)")
    call(python, "-c", f"import phisweep; phisweep.run({RUN}, 'from-python')")
    assert (tmp_path / "from-python/summary.json").exists()
    call(python, "-c", SIMULATE)


def test_a_repaired_wheel_brings_its_libraries_and_their_licences(call, tmp_path, python, wheel):
    with_patchelf = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    call(sys.executable, "-m", "auditwheel", "repair", "-w", "dist", wheel, PATH=with_patchelf)
    (repaired,) = tmp_path.glob("dist/phisweep-*manylinux*.whl")
    call(python, "-m", "pip", "install", "--no-deps", "--ignore-installed", repaired)
    (tmp_path / "run.json").write_text(json.dumps(RUN))
    assert "binder" in call(python.parent / "phisweep", "run", "run.json")
    call(python, "-c", SIMULATE)

    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (module,) = packages.glob("phisweep/_native*.so")
    for binary in (module, packages / "phisweep/bin/phisweep"):
        libraries = dict(re.findall(r"(\S+) => (\S+)", call("ldd", binary)))
        assert "libphisweep.so" in libraries
        for name, path in libraries.items():
            assert path.startswith(str(packages)) or name.partition(".")[0] in EVERYWHERE

    (listed,) = packages.glob("phisweep-*.dist-info/licenses/third-party/README.md")
    for library in packages.glob("phisweep.libs/*"):
        assert f"`{library.name.partition('-')[0]}`" in listed.read_text()
    texts = set(re.findall(r"\((\S+\.txt)\)", listed.read_text()))
    assert texts == {path.name for path in listed.parent.glob("*.txt")} != set()


def test_the_program_starts_without_any_of_nvidias_libraries(call):
    needed = re.findall(r"NEEDED.*\[(.*)\]", call("readelf", "--dynamic", os.environ["PHISWEEP"]))
    assert "libc.so.6" in needed
    assert not [name for name in needed if name.startswith(("libcu", "libnv"))]


def test_cmake_installs_a_library_that_takes_an_observable(call, tmp_path, python):
    prefix, example = tmp_path / "prefix", ROOT / "examples/own_observable"
    call("cmake", "--install", Path(os.environ["PHISWEEP"]).parent, "--prefix", prefix)
    check_main_job(call, prefix / "bin", tmp_path, PYTHON=str(python))
    if list(Path(os.environ["PHISWEEP"]).parent.glob("_native*.so")):
        call(python, "-c", SIMULATE, PYTHONPATH=str(prefix / "share/phisweep/python"))

    call("cmake", "-S", example, "-B", "example", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", "example")
    *_, mean, _, error = call("example/own_observable", example / "run.json", "own").split()
    waves = 4 * np.sin(np.pi * np.arange(8) / 8) ** 2
    variance = (1 / (1 + np.add.outer(waves, waves))).mean()
    above = math.erfc(0.5 / math.sqrt(2 * variance)) / 2
    assert abs(float(mean) - above / (1 - above)) < 4 * float(error) < 0.02
