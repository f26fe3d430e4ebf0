#!/usr/bin/env bash
# Runs a run file under Slurm, and goes back into the queue until it has finished.
#   sbatch scripts/requeue.slurm RUN.json [options of phisweep run...]
# With more than one task, each is a rank.
#SBATCH --job-name=phisweep
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
# The seconds before the time limit must be enough to write a checkpoint and the summaries.
#SBATCH --signal=B:USR1@300
set -u

export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-$(nproc)}
launcher=()
# Not every version of Slurm sets SLURM_NTASKS for a job that gives only --ntasks-per-node.
tasks=${SLURM_NTASKS:-$((${SLURM_JOB_NUM_NODES:-1} * ${SLURM_NTASKS_PER_NODE:-1}))}
if [[ $tasks -gt 1 ]]; then
  # Killed at rank 0's exit 75, a rank that is still leaving would hide it behind a status of its own.
  launcher=(srun --ntasks="$tasks" --kill-on-bad-exit=0 --wait=120 --cpus-per-task="$OMP_NUM_THREADS")
fi
"${launcher[@]}" phisweep run "$@" &
program=$!
trap 'kill -USR1 "$program"; interrupted=true' USR1

# A signal ends `wait` before the program has ended.
interrupted=true
while $interrupted; do
  interrupted=false
  wait "$program"
  status=$?
done

if [[ $status -eq 75 ]]; then exec scontrol requeue "$SLURM_JOB_ID"; fi
exit "$status"
