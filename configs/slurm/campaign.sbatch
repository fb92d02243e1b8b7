#!/bin/bash
# Runs a campaign in as many turns as it takes. Give it your cluster's sizes, then rhomill's words:
#
#   sbatch --nodes=8 --gpus-per-node=4 --exclusive campaign.sbatch rho ECC2K-130
#   sbatch --array=1-50 --gpus=1 --cpus-per-task=8 campaign.sbatch factor 2^1277-1 --db m1277.db
#
# rhomill must be on PATH. Allow it a minute before the limit for each 50 GPUs that run rho.
#SBATCH --job-name=rhomill
#SBATCH --time=4:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

# Since Slurm 22.05, srun does not inherit this.
[ -n "$SLURM_CPUS_PER_TASK" ] && export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

# A task that dies does not end the others.
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit=0 --wait=0 rhomill "$@"
status=$?

# 3 is "saved and stopped". Above 128 a task was killed, which hides how the campaign stands.
if ((status == 3 || (status > 128 && SECONDS > 600))); then
  scontrol requeue "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"
fi
exit "$status"
