#!/usr/bin/env bats
# A minimal Debian with systemd, booted twice from one disk.
load ../helpers
load ../guest/guest
load system

setup_file() {
  NO_GUEST=$(why_no_bootstrap mke2fs qemu-system-x86_64)
  export NO_GUEST
  [ -z "$NO_GUEST" ] || return 0
  cd "$BATS_FILE_TMPDIR" || return
  mkdir payload
  cp "$BIN/subject" payload
  sed -n 's/^sudo inquest/inquest/p' "$TESTS/../README.md" >payload/readme
  make_disk bookworm rclone
  # A steady clock would jump over each wait for the disk, and set off systemd's timeouts.
  for script in install reboot; do KERNEL=6.1 boot "$script" --clock host --mem 1024 --disk disk; done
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
  # While the guest boots, journalctl may need more time than it gets.
  says '^last-words$' || has_gap journal 'did not end in time'
}

@test "inquest stays the handler when apport starts at boot, and when it stops" {
  recorded before-apport 0
  says '^warn +reboot: apport sets core_pattern'
  for name in apport-started apport-stopped; do
    recorded $name 0
    says '^\|/usr/bin/inquest crash' '^256$' "^${name#*-}\$"
  done
}

@test "the units for watch, prune and ship work as they are confined" {
  scene unit steady.service
  shows '.kind == "trigger" and .capture.core == "complete" and .history' '.capture.method == "fork"' \
    'all(.gaps[]; .what | test("core|binary|stack") | not)'
  run -0 inquest logs "$bundle"
  says '^first-words$'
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
  never_says inquest apport.service.d
}

@test "the journal has a crash's finding in fields" {
  recorded announced 0
  holds '.INQUEST_FINDING == "null-dereference" and .INQUEST_UNIT == "shop.service"' \
    '.MESSAGE | test("subject .pid [0-9]+.: null-dereference in add_to_total")' <<<"$output"
}
