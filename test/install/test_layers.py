"""The build refuses an include that runs upward."""

import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_a_layer_cannot_include_a_later_one(tmp_path):
    for name in ("cmake", "gpu", "include", "schema", "src", "tools"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "CMakeLists.txt", tmp_path)
    options = [f"-DPHISWEEP_{part}=OFF" for part in ("TESTS", "CUDA", "MPI", "PYTHON")]
    subprocess.run(["cmake", "-B", "build", *options], cwd=tmp_path, check=True)

    def build_model():
        command = ["cmake", "--build", "build", "--target", "phisweep_model"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert build_model().returncode == 0
    source = tmp_path / "src/model/action.cpp"
    clean = source.read_text()
    for header in ("chain/updater.hpp", "phisweep/run.hpp", "phisweep/detail/chain/tile.hpp"):
        source.write_text(f'#include "{header}"\n{clean}')
        done = build_model()
        assert done.returncode != 0
        assert header in done.stdout + done.stderr
