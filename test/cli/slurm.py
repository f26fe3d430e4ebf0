"""Runs the batch scripts with stand-ins for Slurm's commands."""

import os
import signal
import subprocess
from pathlib import Path

from program import PROGRAM, wait_for

ROOT = Path(__file__).parents[2]

# It signals the tasks itself, as srun does and not every mpirun. By a site's default, srun may kill
# the tasks that are slower to leave than one that fails; here there always is such a task.
SRUN = """
kills=true
while [[ $1 == --* ]]; do
  [[ $1 == --kill-on-bad-exit=0 ]] && kills=false
  [[ $1 == --ntasks=* ]] && tasks=${1#*=}
  shift
done
mpirun -n "$tasks" "$@" &
trap 'pkill -USR1 -P $!' USR1
wait $! || wait $!
status=$?
if $kills && ((status != 0)); then exit 143; fi
exit $status
"""


class Slurm:
    def __init__(self, folder, environment):
        self.calls = folder / "calls"
        for name, text in {"scontrol": f'echo "$@" >> {self.calls}', "srun": SRUN}.items():
            (folder / name).write_text(f"#!/usr/bin/env bash\n{text}\n")
            (folder / name).chmod(0o755)
        path = f"{folder}:{Path(PROGRAM).parent}:{os.environ['PATH']}"
        self.environment = environment | {"PATH": path, "SLURM_JOB_ID": "7"}

    def run(self, script, *words, warn_at=None):
        """The script's status. It is warned of the time limit once the file `warn_at` is there."""
        command = ["bash", f"scripts/{script}.slurm", *words]
        job = subprocess.Popen(command, env=self.environment, cwd=ROOT, start_new_session=True)
        try:
            if warn_at:
                wait_for(warn_at)
                job.send_signal(signal.SIGUSR1)
            return job.wait(timeout=900)
        finally:
            if job.poll() is None:
                os.killpg(job.pid, signal.SIGTERM)
