"""A build for the devices that are present compiles for the cards that nvidia-smi names."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NVCC = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")

pytestmark = pytest.mark.skipif(NVCC is None, reason="needs the CUDA toolkit")


def cuda_commands(folder, answer, *options):
    """Configures with a stand-in for nvidia-smi, which runs `answer`."""
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\n{answer}\n")
    (folder / "nvidia-smi").chmod(0o755)
    environment = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}
    environment.pop("CUDAARCHS", None)
    without = [f"-DPHISWEEP_{part}=OFF" for part in ("TESTS", "MPI", "PYTHON")]
    command = ["cmake", "-S", ROOT, "-B", folder, "-DPHISWEEP_DEVICES=PRESENT", *without, *options]
    subprocess.run(command, env=environment, check=True)
    commands = json.loads((folder / "compile_commands.json").read_text())
    return [each for each in commands if each["file"].endswith(".cu")]


@pytest.mark.parametrize(
    ("answer", "codes"),
    [
        ("echo 9.0; echo 8.6; echo 9.0", {"sm_86", "sm_90"}),
        ("echo 9.0; echo 99.0", {"compute_75", "sm_90"}),
    ],
)
def test_known_cards_get_machine_code_and_others_ptx(tmp_path, answer, codes):
    first, *_ = cuda_commands(tmp_path, answer)
    assert set(re.findall(r"code=\[(\w+)\]", first["command"])) == codes


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this machine has a card")
def test_without_a_card_no_cuda_is_compiled(tmp_path):
    assert cuda_commands(tmp_path, "echo 'driver 580.1 has failed'; exit 9") == []


def test_the_kernels_of_a_lean_build_can_share_two_files(tmp_path):
    if "fdevice-syntax-only" not in subprocess.check_output([NVCC, "--help"], text=True):
        pytest.skip("this nvcc cannot check syntax alone")
    commands = cuda_commands(tmp_path, "echo 9.0", "-DPHISWEEP_LEAN_BUILD=ON")
    assert len(commands) == 2
    for each in commands:
        command = [*shlex.split(each["command"]), "-fdevice-syntax-only", "-Xcompiler=-O0"]
        subprocess.run(command, cwd=each["directory"], check=True)
