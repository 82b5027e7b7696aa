#!/usr/bin/env bash
# embed.sh FILE...: prints C that has each file as a string, so page.js becomes gp_page_js.
set -euo pipefail

for file in "$@"; do
    name=$(basename "$file")
    echo "const char gp_${name//./_}[] = {"
    od -A n -v -t x1 "$file" | sed "s/ \(..\)/'\\\\x\1',/g"
    echo "0};"
done
