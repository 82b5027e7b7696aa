#!/usr/bin/env bash
# make_pictures.sh FOLDER: draws the pictures of the operations in the docs, with the gpuproc
# that is on the path.
set -euo pipefail

sample=$(realpath "$(dirname "$0")/sample.jpg")
mkdir -p "$1"
cd "$1"

gpuproc resize "$sample" --size 160x120 -o resize.png
gpuproc convolve resize.png --kernel gaussian:3 -o convolve.png
gpuproc convolve resize.png --kernel gaussian:2 --border reflect -o blurred.png
gpuproc deconvolve blurred.png --kernel gaussian:2 --rounds 50 -o deconvolve.png
gpuproc convert resize.png --flip x --channels grey -o convert.png
gpuproc warp resize.png --rotate 20 --zoom 0.8 --filter cubic --border mirror -o warp.png

# The three sines are the first three planes, and become red, green and blue.
gpuproc encode --grid 160x120 --fourier "1,0;0,1.5;2,2" --out-layout chw --format raw -o waves
gpuproc resize waves@f32:6x120x160 --layout dhw --crop 160x120x3+0+0+0 --format raw -o sines
gpuproc resize sines@f32:3x120x160 --layout chw --scale 1 --gain 127 --bias 128 --dtype u8 \
    -o encode.png

# Each pixel is a vector, and the centroids are three colours: sky, sun and hill.
printf '\x96\x96\xb4\xff\xc8\x7d\x3c\x50\x6e' >colours
gpuproc residual resize.png --centroids colours@u8:3x3 --gain 2 --bias 128 --dtype u8 \
    -o residual.png

# Each pixel becomes the nearest of six colours.
gpuproc kmeans resize.png --clusters 6 -o palette.npy
gpuproc nearest resize.png --among palette.npy -o ids.npy
gpuproc residual --centroids palette.npy --ids ids.npy --inverse -o flat.npy
gpuproc convert flat.npy --dtype u8 -o kmeans.png
rm waves sines colours palette.npy ids.npy flat.npy
