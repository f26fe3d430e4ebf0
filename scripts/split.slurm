#!/usr/bin/env bash
# Splits one lattice over the 8 GPUs of two nodes, and requeues until the run has finished.
#   sbatch scripts/split.slurm RUN.json [options of phisweep run...]
#SBATCH --job-name=phisweep-split
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
# All of a checkpoint passes through rank 0, so allow for its size.
#SBATCH --signal=B:USR1@1200
exec bash scripts/requeue.slurm "$@" --split 1x4x2
