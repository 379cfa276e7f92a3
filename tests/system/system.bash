# What the system tests share.
# shellcheck disable=SC2034

# Puts a program of conda-forge's in $CONDA/bin, once for all runs, or skips the test.
needs_conda() {
  needs micromamba
  CONDA=${TMPDIR:-/tmp}/inquest-conda-$UID/$1
  mkdir -p "${CONDA%/*}"
  [ -O "${CONDA%/*}" ]
  [ -e "$CONDA/whole" ] ||
    flock "${CONDA%/*}" micromamba create -qy -p "$CONDA" --override-channels -c conda-forge "$@" >/dev/null
  touch "$CONDA/whole"
}

free_port() {
  python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# Prints why this machine cannot bootstrap a Debian and run these tools on it, if it cannot.
why_no_bootstrap() {
  local tool
  [ "$(id -u)" = 0 ] || echo 'a bootstrap needs root'
  for tool in mmdebstrap "$@"; do command -v "$tool" >/dev/null || echo "$tool is not installed"; done
}

# Usage: bootstrap SUITE VARIANT FOLDER [PACKAGE]...
bootstrap() {
  local mirror
  # shellcheck disable=SC2016 # apt expands it
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | awk '!n++')
  mmdebstrap --quiet --mode=unshare --variant="$2" --skip=chroot/mount ${4:+"--include=${*:4}"} \
    --dpkgopt='path-exclude=/usr/share/'{doc,locale,man}'/*' "$1" "$3" "$mirror"
}

# Usage: make_disk SUITE [PACKAGE]...
# Makes the image "disk" of a Debian with systemd, and with the folders "payload" and "etc" in its
# root. The payload gets our package, and the system what that depends on.
make_disk() {
  cp "$BUILD"/inquest_*_amd64.deb payload/inquest.deb
  bootstrap "$1" essential root systemd-sysv "${@:2}" \
    "$(dpkg-deb --field payload/inquest.deb Depends | sed 's/ ([^)]*)//g')"
  printf '%s\n' '[Unit]' 'SuccessAction=poweroff' '[Service]' 'ExecStart=/run.sh' >root/etc/systemd/system/test.service
  ln -s ../test.service root/etc/systemd/system/multi-user.target.wants
  mv payload root
  [ ! -d etc ] || cp -r etc root
  mke2fs -q -t ext4 -d root disk 4G
  rm -rf root
}

# buildah, with its images in the test's folder. It makes no cgroup and no network.
images() {
  BUILDAH_ISOLATION=chroot buildah --root "$BATS_FILE_TMPDIR/images" --runroot "$BATS_FILE_TMPDIR/running" \
    --storage-driver vfs "$@"
}

# Usage: build_image TARGET NAME
# Builds that stage of the Containerfile, on a bootstrapped base, from the programs in $BUILD.
build_image() {
  bootstrap bookworm apt base
  mkdir -p built/build
  cp "$BUILD/inquest-static" built/build
  cp "$BUILD"/inquest_*_amd64.deb built/build/inquest.deb
  printf 'FROM scratch\nCOPY base /\n' | images build -q -t localhost/base -f - . >/dev/null
  images build -q --build-arg BASE=localhost/base --build-context "build=$PWD/built" --target "$1" -t "$2" \
    -f "$TESTS/../etc/kubernetes/Containerfile" "$TESTS/.."
}
