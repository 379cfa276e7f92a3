#!/usr/bin/env bats
# A minimal Debian with systemd, booted twice from one disk.
load ../helpers
load ../guest/guest

make_disk() {
  local mirror packages
  # shellcheck disable=SC2016 # apt expands it
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Origin: Debian' | head -1)
  packages=$(dpkg-deb --field payload/inquest.deb Depends | sed 's/ ([^)]*)//g')
  mmdebstrap --quiet --mode=unshare --variant=essential --skip=chroot/mount \
    --include="systemd-sysv,crun,rclone,$packages" bookworm root "$mirror"
  printf '%s\n' '[Unit]' 'SuccessAction=poweroff' '[Service]' 'ExecStart=/run.sh' >root/etc/systemd/system/test.service
  ln -s ../test.service root/etc/systemd/system/multi-user.target.wants
  mke2fs -q -t ext4 -d root disk 2G
  rm -rf root
}

setup_file() {
  local tool
  export NO_GUEST=
  [ "$(id -u)" = 0 ] || NO_GUEST='making the disk needs root'
  for tool in mmdebstrap mke2fs qemu-system-x86_64; do
    command -v "$tool" >/dev/null || NO_GUEST="$tool is not installed"
  done
  [ -z "$NO_GUEST" ] || return 0
  cd "$BATS_FILE_TMPDIR" || return
  mkdir -p payload/image
  cp "$BUILD/inquest_$(inquest --version | cut -d' ' -f2)_amd64.deb" payload/inquest.deb
  cp "$BIN/subject" payload
  cp "$BUILD/inquest-static" payload/image/inquest
  cp "$TESTS"/../etc/kubernetes/inquest-* payload/image
  sed -n 's/^sudo inquest/inquest/p' "$TESTS/../README.md" >payload/readme
  python3 -B "$TESTS/system/pods.py" "$TESTS/../etc/kubernetes/inquest.yaml" payload/pods
  make_disk
  # A steady clock would jump over each wait for the disk, and set off systemd's timeouts.
  for script in install reboot; do
    KERNEL=6.1 boot "$script" --clock host --mem 1024 --disk disk --add payload
  done
}

@test "the package installs, and takes no crash until inquest install; the README's commands work" {
  recorded dpkg 0
  recorded untouched 0
  [ "$output" = /var/crash/core.%e ]
  recorded readme 0
  says 'a child crashed, and its bundle verifies' 'systemd-journal.*\.inquest'
  recorded install 0
  recorded enable 0
}

@test "after a reboot, a unit with Restart=always leaves bundles that name it" {
  scene unit shop.service
  inquest list --json shop.service | holds 'length == 2'
  finds null-dereference '.process.unit == "shop.service" and .capture.core == "complete"'
  run -0 inquest logs "$bundle"
  says '^last-words$'
}

@test "the units for watch, prune and ship work as they are confined" {
  scene unit steady.service
  shows '.kind == "trigger" and .capture.core == "complete" and .history' '.capture.method == "fork"' \
    'all(.gaps[]; .what | test("core|binary|stack") | not)'
  recorded units 0
  recorded shipped 0
  [ "$(wc -l <<<"$output")" = 3 ]
  recorded journal 0
  says 'action=capture' 'action=upload'
}

@test "purging restores core_pattern and leaves no unit running" {
  recorded purge 0
  recorded restored 0
  [ "$output" = /var/crash/core.%e ]
  recorded left 1
  never_says inquest
}

@test "the DaemonSet's containers install the handler, ship a pod's crash under its names, and undo it" {
  recorded no-keys 2
  says 'platform.keys.*holds no key'
  recorded node-pattern 0
  says '^\|/opt/inquest/inquest crash'
  scene pod
  run -3 inquest show "$bundle"
  cp "$KEYS/alpha" home/identity
  finds null-dereference '.capture.rule == "payments" and .capture.core == "complete" and .process.ns_pids[1] == 1' \
    '.process.container | [.name, .pod_name, .namespace, .image, .pod[:8], .id[:4]] ==
      ["api", "shop-7d9c", "payments", "example.com/shop:1.4", "0f3a9c1e", "abab"]'
  run -0 inquest show "$bundle"
  says 'container api, id abab.*pod shop-7d9c, namespace payments, image example.com/shop:1.4'
  recorded node-restored 0
  [ "$output" = /var/crash/core.%e ]
  recorded node-left 0
  says signing.key
  never_says '^inquest$' zz-inquest
}
