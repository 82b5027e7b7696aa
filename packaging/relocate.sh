#!/usr/bin/env bash
# relocate.sh FOLDER FILE...: copies the shared libraries that some programs need into a folder, and
# has the programs look there, wherever the two are moved together. A FILE that is itself a library
# is one that the programs load on first use, and is copied too. Prints where each library came from.
set -euo pipefail

folder=$1
shift
mkdir -p "$folder"

# A private name keeps the system's libraries from being given one of these copies, or the reverse.
renames=()
copies=()
while read -r name library; do
    echo "$library"
    install -m 755 "$library" "$folder/gpuproc-$name"
    renames+=(--replace-needed "$name" "gpuproc-$name")
    copies+=("$folder/gpuproc-$name")
done < <(ldd "$@" | # The C and C++ runtimes belong to the machine that runs the program.
    awk '$3 ~ /^\// && $1 !~ /^lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+)\.so/ && !seen[$1]++ {
        print $1, $3 }')

programs=()
for file in "$@"; do
    if [[ ${file##*/} == lib*.so* ]]; then
        echo "$file"
        install -m 755 "$file" "$folder"
        copies+=("$folder/${file##*/}")
    else
        programs+=("$file")
    fi
done

strip "${programs[@]}" "${copies[@]}"
for copy in "${copies[@]}"; do
    patchelf --set-soname "${copy##*/}" "$copy"
done
for file in "${programs[@]}" "${copies[@]}"; do
    patchelf "${renames[@]}" "$file"
    patchelf --force-rpath --set-rpath \
        "\$ORIGIN/$(realpath --relative-to "$(dirname "$file")" "$folder")" "$file"
done
