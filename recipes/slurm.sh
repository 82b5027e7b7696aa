#!/usr/bin/env bash
#SBATCH --job-name=gpuproc
#SBATCH --output=gpuproc-%A-%a.log
#
# One gpuproc command as a Slurm job array, with a shard for each task:
#
#   sbatch --array=0-15 --cpus-per-task=8 --gpus=1 recipes/slurm.sh \
#       resize photos/ -r --size 1024x1024 --fit inside -o small/
#
# Without --cpus-per-task, a task uses all the cores that the job has on its node.
# To run only some tasks again, say how many there were: SHARDS=16 sbatch --array=3,7 ...
# GPUPROC names the executable if it is not on the nodes' PATH.
set -euo pipefail

shard=${SLURM_ARRAY_TASK_ID:?submit this with sbatch --array=0-N}
shards=${SHARDS:-$SLURM_ARRAY_TASK_COUNT}
if [[ " $* " == *" --stack "* ]]; then
    echo "slurm.sh: every task would write the same stack" >&2
    exit 2
fi
if [[ -z ${SHARDS:-} ]] && ((SLURM_ARRAY_TASK_MAX + 1 != shards)); then
    echo "slurm.sh: number the tasks from 0 without gaps, or set SHARDS" >&2
    exit 2
fi

# Slurm may not bind a task to its cores, so gpuproc is told how many it has.
cores=${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-}}
if [[ " $* " == *" --threads"[\ =]* ]]; then
    cores=
fi

# A task that is requeued goes on where it stopped.
exec "${GPUPROC:-gpuproc}" "$1" --shard "$shard/$shards" --skip-existing \
    ${cores:+--threads "$cores"} --report "gpuproc-$SLURM_ARRAY_JOB_ID-$shard.json" "${@:2}"
