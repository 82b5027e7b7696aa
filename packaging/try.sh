#!/usr/bin/env bash
# try.sh FOLDER PACKAGE...: as root, makes a bare Debian system in FOLDER, and there tries the
# tarball, the .deb, and the README's two commands on a clone of the last commit.
set -euo pipefail

source=$(realpath "$(dirname "$0")/..")
bare=$(realpath -m "$1")
shift
# shellcheck source=/dev/null
suite=$(source /etc/os-release && [[ $ID == debian ]] && echo "$VERSION_CODENAME" || echo stable)

rm -rf --one-file-system "$bare"
debootstrap --variant=minbase "$suite" "$bare" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >/dev/null
# It reaches the package archives as this machine does.
for file in /etc/{hosts,resolv.conf,pip.conf} /usr/local/share/ca-certificates; do
    [[ ! -e $file ]] || cp -rL --parents "$file" "$bare"
done
mkdir "$bare/try"
cp "$@" "$bare/try"
git clone --quiet --bare "$source" "$bare/try/gpuproc.git"
git -C "$source" archive HEAD data docs/pictures | tar -x -C "$bare/try"

cat >"$bare/try/inside.sh" <<'EOF'
set -eux
cd /try
export DEBIAN_FRONTEND=noninteractive
five_operations() {
    rm -rf /try/made
    /try/data/make_pictures.sh /try/made
    gpuproc compare /try/made /try/docs/pictures
}

mkdir elsewhere
tar -x -f ./*.tar.gz -C elsewhere --strip-components 1
(PATH=/try/elsewhere/bin:$PATH && five_operations)

apt-get update -qq
apt-get install -y -qq --no-install-recommends ./*.deb
five_operations
apt-get purge -y -qq --autoremove gpuproc
hash -r

apt-get install -y -qq --no-install-recommends git
git clone file:///try/gpuproc.git clone
cd clone
./dev run resize data/sample.jpg --size 512x512 -o small.png --report -
./dev test
./dev install
cd ..
rm -rf clone
five_operations
EOF

# The mounts end with their namespace.
# shellcheck disable=SC2016 # for the inner shell
unshare --mount bash -ec '
    mount --rbind /dev "$0/dev"
    mount --rbind /proc "$0/proc"
    chroot "$0" env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin "$@" bash /try/inside.sh' \
    "$bare" ${http_proxy:+"http_proxy=$http_proxy"} ${https_proxy:+"https_proxy=$https_proxy"}
echo "The tarball, the .deb and a clone all work in a bare Debian $suite."
