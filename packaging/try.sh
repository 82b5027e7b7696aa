#!/usr/bin/env bash
# try.sh FOLDER PACKAGE...: as root, makes a bare Debian system in FOLDER, and there tries the
# tarball, the wheel and the .deb. Then it builds, tests and installs the last commit from source.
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
git -C "$source" archive HEAD data docs/pictures packaging | tar -x -C "$bare/try"

cat >"$bare/try/inside.sh" <<'EOF'
set -eux
cd /try
export DEBIAN_FRONTEND=noninteractive
every_subcommand() {
    rm -rf /try/results
    /try/packaging/every_subcommand.sh /try/results
}

# These formats need libraries that a bare system lacks.
carried_formats() {
    for format in avif exr fits npz; do
        gpuproc convert /try/docs/pictures/convert.png -o "/try/results/grey.$format"
        gpuproc convert "/try/results/grey.$format" -o "/try/results/$format.npy"
    done
}

mkdir elsewhere
tar -x -f ./*.tar.gz -C elsewhere --strip-components 1
(PATH=/try/elsewhere/bin:$PATH; every_subcommand; carried_formats)

apt-get update -qq
apt-get install -y -qq --no-install-recommends python3-venv
python3 -m venv from-wheel
from-wheel/bin/pip install -q --no-index ./*.whl
(PATH=/try/from-wheel/bin:$PATH; every_subcommand; carried_formats)

apt-get install -y -qq --no-install-recommends ./*.deb
every_subcommand
apt-get purge -y -qq --autoremove gpuproc
hash -r
echo "The tarball, the wheel and the .deb work."

apt-get install -y -qq --no-install-recommends git
git clone file:///try/gpuproc.git clone
cd clone
./dev run resize data/sample.jpg --size 512x512 -o small.png --report -
./dev test
./dev install
cd ..
rm -rf clone
every_subcommand

python3 -m venv from-git
from-git/bin/pip install -q git+file:///try/gpuproc.git
(PATH=/try/from-git/bin:$PATH; every_subcommand)
EOF

# The mounts end with their namespace.
# shellcheck disable=SC2016 # for the inner shell
unshare --mount bash -ec '
    mount --rbind /dev "$0/dev"
    mount --rbind /proc "$0/proc"
    chroot "$0" env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin "$@" bash /try/inside.sh' \
    "$bare" ${http_proxy:+"http_proxy=$http_proxy"} ${https_proxy:+"https_proxy=$https_proxy"}
echo "The packages and the builds from source all work in a bare Debian $suite."
