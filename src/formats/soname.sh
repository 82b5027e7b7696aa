#!/usr/bin/env bash
# soname.sh FOLDER NAME: prints the soname of libNAME, and the package that holds it. Where dpkg does
# not know the file, the library's own name stands for the package.
set -euo pipefail

library=$(realpath -e "$1/lib$2.so")
soname=$(objdump -p "$library" | awk '$1 == "SONAME" { print $2 }')
package=$(dpkg-query -S "$library" 2>/dev/null | cut -d: -f1) || package=lib$2
echo "$soname ${package,,}"
