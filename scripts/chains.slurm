#!/usr/bin/env bash
# Shares the chains of a scan among the 8 GPUs of two nodes, and requeues until the run has finished.
#   sbatch scripts/chains.slurm RUN.json [options of phisweep run...]
#SBATCH --job-name=phisweep-chains
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@300
exec bash scripts/requeue.slurm "$@"
