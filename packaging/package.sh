#!/usr/bin/env bash
# package.sh BUILD OUTPUT: makes a .deb and a relocatable tarball of what a Meson build installs.
set -euo pipefail
umask 022

here=$(dirname "$(realpath "$0")")
build=$(realpath "$1")
mkdir -p "$2"
output=$(realpath "$2")
version=$("$build/gpuproc" --version | cut -d' ' -f2)
built_in=(libstb-dev libtiff-dev)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Nothing that is installed knows its prefix, so any will do.
meson install -C "$build" --no-rebuild --quiet --destdir "$work/staged"
prefix=$(dirname "$(find staged -path '*/bin/gpuproc')")/..

# add_licences PREFIX PACKAGE...
add_licences() {
    local package
    for package in "${@:2}"; do
        install -D -m 644 "/usr/share/doc/$package/copyright" "$1/share/doc/gpuproc/licenses/$package"
    done
}

make_tarball() {
    local name owners
    name=gpuproc-$version-linux-$(uname -m)
    cp -r "$prefix" "$name"
    "$here/relocate.sh" "$name/lib/gpuproc" "$name/bin/gpuproc" >libraries
    # dpkg may know a library under /lib or under /usr/lib.
    sed -E 's|^(/usr)?|*|' libraries | xargs -d '\n' dpkg-query --search >owners
    mapfile -t owners < <(cut -d: -f1 owners)
    add_licences "$name" "${built_in[@]}" "${owners[@]}"
    tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner \
        --file "$output/$name.tar.gz" "$name"
    echo "$output/$name.tar.gz"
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
    add_licences deb/usr "${built_in[@]}"

    touch debian/control # dpkg-shlibdeps wants a source tree
    depends=$(dpkg-shlibdeps -O deb/usr/bin/gpuproc)
    sources=$(dpkg-query -W -f '${source:Package} (= ${source:Version}), ' "${built_in[@]}")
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
 gpuproc resizes, convolves and warps images, volumes and tensors, encodes
 positions and takes centroid residuals. It needs no GPU and no driver.
EOF
    (cd deb && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
    dpkg-deb --root-owner-group --build deb "$output/gpuproc_${version}_$architecture.deb" >/dev/null
    echo "$output/gpuproc_${version}_$architecture.deb"
}

make_tarball
make_deb
