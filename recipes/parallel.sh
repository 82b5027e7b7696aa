#!/usr/bin/env bash
# One gpuproc command in N shards under GNU parallel:
#
#   recipes/parallel.sh 4 resize photos/ -r --size 1024x1024 --fit inside -o small/
#
# One gpuproc uses a whole machine, so each machine runs one shard at a time. For several that share
# this folder, set PARALLEL='--sshlogin node1,node2 --workdir .'
# GPUPROC names the executable if it is not on their PATH. The exit status counts the shards that
# failed, and running it again does only what is missing.
set -euo pipefail

if (($# < 2)) || [[ ! $1 =~ ^[1-9][0-9]*$ || " $* " == *" --stack "* ]]; then
    echo "usage: parallel.sh SHARDS OP ARGS..., without --stack" >&2
    exit 2
fi

seq 0 $(($1 - 1)) |
    parallel --jobs "${JOBS:-1}" --quote -I @SHARD@ "${GPUPROC:-gpuproc}" "$2" --shard "@SHARD@/$1" \
        --skip-existing --report gpuproc-@SHARD@.json "${@:3}"
