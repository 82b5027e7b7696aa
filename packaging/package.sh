#!/usr/bin/env bash
# package.sh BUILD OUTPUT KIND...: packages what a Meson build installs. The kinds are deb, tarball
# and wheel. Prints the path of each package.
set -euo pipefail
umask 022

here=$(dirname "$(realpath "$0")")
build=$(realpath "$1")
mkdir -p "$2"
output=$(realpath "$2")
version=$("$build/gpuproc" --version | cut -d' ' -f2)
tree=gpuproc-$version-linux-$(uname -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Nothing that is installed knows its prefix, so any will do.
meson install -C "$build" --no-rebuild --quiet --destdir "$work/staged"
prefix=$(dirname "$(find staged -path '*/bin/gpuproc')")/..

# The tarball and the wheel hold the same files. Of the libraries that are loaded on first use, they
# hold those that are not the system's: a distribution's may link code under the GPL.
make_tree() {
    [[ ! -d $tree ]] || return 0
    local libraries
    cp -r "$prefix" "$tree"
    mapfile -t libraries < <(grep -vE '^(/usr)?/lib' "$build/src/formats/optional.txt")
    "$here/relocate.sh" "$tree/lib/gpuproc" "$tree/bin/gpuproc" "${libraries[@]}" >libraries
    mapfile -t libraries <libraries
    python3 "$here/licences.py" "$build" "$tree/share/doc/gpuproc/licenses" "${libraries[@]}"
}

make_tarball() {
    make_tree
    tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner \
        --file "$output/$tree.tar.gz" "$tree"
    echo "$output/$tree.tar.gz"
}

make_wheel() {
    make_tree
    python3 "$here/make_wheel.py" "$tree" "$version" "$output"
}

make_deb() {
    local architecture depends sources
    architecture=$(dpkg --print-architecture)
    mkdir -p deb/DEBIAN debian
    cp -r "$prefix" deb/usr
    strip --remove-section=.comment deb/usr/bin/gpuproc
    gzip -9n deb/usr/share/man/man1/gpuproc.1
    mv deb/usr/share/zsh/{site-functions,vendor-completions}
    cp deb/usr/share/doc/gpuproc/{LICENSE,copyright}
    python3 "$here/licences.py" "$build" deb/usr/share/doc/gpuproc/licenses

    touch debian/control # dpkg-shlibdeps wants a source tree
    depends=$(dpkg-shlibdeps -O deb/usr/bin/gpuproc)
    sources=$(dpkg-query -W -f '${source:Package} (= ${source:Version}), ' libstb-dev libtiff-dev)
    cat >deb/DEBIAN/control <<EOF
Package: gpuproc
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-The gpuproc authors}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du -sk --apparent-size deb/usr | cut -f1)
Depends: ${depends#shlibs:Depends=}
Recommends: $(<"$build/src/formats/recommended.txt"), libhdf5-103-1 | libhdf5-103-1t64 | libhdf5-310
Static-Built-Using: ${sources%, }
Section: graphics
Priority: optional
Description: image and tensor processing, with the same bytes on GPU and CPU
 gpuproc converts, resizes, convolves, warps and compares images, volumes and
 tensors, and clusters and searches vectors. It needs no GPU and no driver.
EOF
    (cd deb && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
    dpkg-deb --root-owner-group --build deb "$output/gpuproc_${version}_$architecture.deb" >/dev/null
    echo "$output/gpuproc_${version}_$architecture.deb"
}

for kind in "${@:3}"; do
    "make_$kind"
done
