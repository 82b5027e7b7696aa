#!/usr/bin/env bash
# relocate.sh LIBRARIES PROGRAM...: copies the programs' shared libraries into a folder, and has
# them look there, wherever the two are moved together. Prints where each library came from.
set -euo pipefail

libraries=$1
shift
mkdir -p "$libraries"
for program in "$@"; do
    # The C and C++ runtimes belong to the machine that runs it.
    ldd "$program" |
        awk '$3 ~ /^\// && $1 !~ /^lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+)\.so/ {print $3}' |
        while read -r library; do
            cp -u "$library" "$libraries"
            echo "$library"
        done
    strip "$program"
    patchelf --force-rpath --set-rpath \
        "\$ORIGIN/$(realpath --relative-to "$(dirname "$program")" "$libraries")" "$program"
done
