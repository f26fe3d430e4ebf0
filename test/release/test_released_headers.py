"""C++ that was written against the release builds and runs with the installed library."""

import os
import shutil

import pytest
from released_runs import HERE, PROGRAM, call

pytestmark = pytest.mark.skipif(
    shutil.which("cmake") is None or not (PROGRAM.parent / "cmake_install.cmake").exists(),
    reason="needs CMake, and the program in its build folder",
)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    prefix, build = tmp_path_factory.mktemp("prefix"), tmp_path_factory.mktemp("consumer")
    call("cmake", "--install", PROGRAM.parent, "--prefix", prefix)
    call("cmake", "-S", HERE / "consumer", "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    return build


def test_a_program_uses_the_whole_interface(build, tmp_path):
    call("cmake", "--build", build, "--target", "consumer")
    call(build / "consumer", tmp_path)


def test_each_header_stands_alone_and_brings_its_names(build):
    jobs = min(len(os.sched_getaffinity(0)), 8)
    call("cmake", "--build", build, "--target", "headers_alone", "--parallel", jobs)
