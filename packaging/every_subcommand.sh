#!/usr/bin/env bash
# every_subcommand.sh FOLDER: runs each subcommand of the gpuproc that is on the path, in a new
# folder, and fails unless the results are the pictures in the docs.
set -euo pipefail

source=$(realpath "$(dirname "$0")/..")
mkdir "$1"
cd "$1"

"$source/data/make_pictures.sh" made
gpuproc compare made "$source/docs/pictures"
echo "convert made/resize.png -o copy.tif" | gpuproc batch -
gpuproc compare copy.tif made/resize.png
gpuproc info copy.tif | grep 160
gpuproc devices | grep cpu
