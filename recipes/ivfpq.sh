#!/bin/sh
# Makes the parts of an IVF-PQ index, and the 100 true neighbours of each query:
#
#     ivfpq.sh base.fvecs queries.fvecs index/
#
# LISTS is the number of inverted lists, and SUBSPACES the bytes in a code, which must divide the
# width. SAMPLE bounds the vectors that are trained on. load_ivfpq.py reads the folder.
set -eu

base=$1 queries=$2 index=$3
gpuproc=${GPUPROC:-gpuproc}
sample=${SAMPLE:-1000000}
mkdir -p "$index"

"$gpuproc" kmeans "$base" --clusters "${LISTS:-1024}" --sample "$sample" -o "$index/centroids.npy"
"$gpuproc" residual "$base" --centroids "$index/centroids.npy" --ids-out "$index/lists.npy" \
    -o "$index/residuals.npy"
"$gpuproc" kmeans "$index/residuals.npy" --subspaces "${SUBSPACES:-16}" --sample "$sample" \
    --ids-out "$index/codes.npy" -o "$index/quantiser.npy"
rm "$index/residuals.npy"
"$gpuproc" nearest "$queries" --among "$base" --top 100 -o "$index/truth.npy"
