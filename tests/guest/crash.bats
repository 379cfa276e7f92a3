#!/usr/bin/env bats
# kernels: 6.1 6.12
load ../helpers
load guest

setup_file() {
  cc -m32 -static -w -D_GNU_SOURCE -DWITHOUT_DLOPEN "-I$TESTS/.." -O1 -g -pthread \
    -o "$BATS_FILE_TMPDIR/subject-32" "$TESTS"/subjects/*.c
  # The newest kernel would else refuse us a PROT_NONE page, and so stream those cores. swap.bats tests that.
  boot crash --mem 1024 --append proc_mem.force_override=always --add "$BATS_FILE_TMPDIR/subject-32"
}

@test "install registers the handler, keeps it across a reboot, and can be repeated" {
  recorded doctor-before 1
  says '^fail .*/other/handler'
  recorded install 0
  says 'identity, which we made'
  recorded doctor-own-key 0
  says '^warn +readers: .*lies on this host'
  recorded install-again 0
  says "in place of '\|/other/handler %p'"
  recorded installed 0
  says '^\|/bin/inquest crash P=%P' '^256$'
  cmp "$OUT/installed.out" "$OUT/rebooted.out"
}

@test "doctor --test crashes a child for real" {
  recorded doctor-test 0
  says '^ok +test: ' '^ok +readers' '^ok +reboot'
  scene self-test
  shows '.process.comm == "inquest-drill" and .capture.core == "complete"'
}

@test "where /etc is read-only, install changes nothing, and --until-reboot works" {
  recorded read-only 1
  says 'Read-only file system.*--until-reboot'
  cmp "$OUT/uninstalled.out" "$OUT/read-only-refused.out"
  recorded until-reboot 0
  recorded until-reboot-doctor 0
  says '^ok +test: ' '^warn +reboot: .*until the next reboot'
  recorded until-reboot-undone 0
  says "core_pattern is '\|/other/handler %p' again"
  never_says zz-inquest
}

@test "install and doctor warn while SELinux says that it is enforcing" {
  recorded enforcing 0
  says '^inquest: SELinux is enforcing' '^warn +selinux: '
  recorded permissive 0
  never_says SELinux
}

@test "uninstall restores what was there, and can be repeated" {
  recorded uninstall 0
  recorded uninstall-again 0
  recorded uninstalled 0
  [ "$output" = $'|/other/handler %p\n4' ]
  recorded sysctl-files 0
  [ -z "$output" ]
}

@test "a container's PID 1, its files deleted, debugs on another machine" {
  scene container subject
  in_gdb 'thread apply all bt'
  says 'add_to_total .* at .*faults.c:[0-9]+' 'plugin_inner .* at .*plugin.c:[0-9]+' \
    'idle_worker .* at .*threads.c:[0-9]+' 'main .* at .*subject.c:[0-9]+'
  never_says '\?\?'
  shows '.process | .verified and .ns_pids == [.pid, 1] and .exe_deleted and .unit == "shop.service"' \
    '.process.namespaces | has("pid") and has("mnt") and has("uts") and has("net") and has("cgroup")' \
    '.process.namespaces.pid != 4026531836 and .host.hostname != "pod"' \
    '.cgroup | .version == 2 and .["cpu.stat"].usage_usec > 0 and .["memory.max"] == "max"' \
    '.cgroup.limits | .memory.path == "/system.slice" and .cpu.quota_us == 90000' \
    '[.pressure[][].some.total_us] | length == 6' 'all(.modules[]; .build_id)' \
    '.capture.method == "fetch"' '.threads[0] | .name == "worker" and .ns_tid < 10' \
    '.signal.tid == .threads[0].tid'
  inquest open "$bundle" opened
  cmp opened/sysroot/app/plugin.so "$BIN/plugin.so"
  cmp opened/sysroot/app/subject "$BIN/subject"
}

@test "a crashed container's secrets are in no file on the host, nor in triage" {
  recorded secrets 1
  scene container subject
  plaintext_of triage >triage.tar
  plaintext_of memory >memory.tar
  for secret in the-heap-secret-5c1f the-environment-secret-9e2a; do
    lacks "$secret" triage.tar "$bundle"
    grep -qaF "$secret" memory.tar
  done
}

# [vvar] has the kernel's clocks, which keep running. Older kernels dump it as zeros.
blank_clocks() {
  local address offset size
  address=$(sed -n 's/-.*\[vvar\]$//p' "$1/proc/maps")
  read -r offset size < <(readelf -lW "$2" | awk "\$3 ~ /^0x0*$address\$/ { print \$2, \$5 }")
  dd if=/dev/zero of="$2" bs=4096 seek=$((offset / 4096)) count=$((size / 4096)) conv=notrunc status=none
}

@test "a fetched core equals what the kernel would have streamed" {
  for name in variety everything i386 segments; do
    scene "$name"
    shows '.capture | .method == "fetch" and .core == "complete"' '.threads[0].frames | length > 3'
    inquest open "$bundle" "$name"
    gzip -d <"$OUT/$name.core.gz" >streamed
    blank_clocks "$name" "$name/core"
    blank_clocks "$name" streamed
    cmp "$name/core" streamed
  done
}

@test "the kernel's own core is imported, also with over 65,535 segments and no list of files" {
  for name in variety segments; do
    scene "$name"
    program=$BIN/subject
    [ "$name" = variety ] || program=$BIN/subject-static
    bundle=$(inquest import --exe "$program" "$OUT/$name.core.gz")
    inquest open "$bundle" --core-only -o - | cmp - <(gzip -d <"$OUT/$name.core.gz")
    shows '.threads[0].frames[1].function == "follow_null"'
  done
}

@test "1 TiB reserved, and untouched shared memory under a tight limit, cost only their pages" {
  recorded tight-events 0
  says '^oom 0' '^max 0'
  scene reserved
  shows '.capture | .core == "complete" and .page_bytes < 4000000'
}

@test "pages that lie far apart in a reservation are all kept" {
  scene islands
  reads=()
  for power in $(seq 12 35); do reads+=("p/d islands[(1L << $power) - 1]@2"); done
  in_gdb "${reads[@]}"
  for power in $(seq 12 35); do says "= \{$power, $power\}"; done
}

@test "core limits and MADV_DONTDUMP are honoured" {
  scene soft-limit
  shows '.capture.core == "complete"'
  scene hard-limit
  label | holds '.parts | has("memory") | not'
  has_gap core ignore-core-limit
  scene undumped
  plaintext_of memory >memory.tar
  lacks the-hidden-page-77d0 memory.tar
}

@test "a process that is gone before the handler looks keeps its core, unverified" {
  scene tiny
  shows '.process | .verified == false and .comm == "subject-static"' '.capture.core == "complete"'
}

@test "past max-core or max-hold, every thread still unwinds in gdb" {
  for name in max-core max-hold; do
    scene "$name"
    label | holds ".core == \"stacks\" and .degraded == \"$name\""
    in_gdb 'thread apply all bt'
    says follow_null
    [ "$(grep -c 'in idle_worker' <<<"$output")" = 2 ]
  done
}

@test "a process that is killed or frozen in mid-dump gives a truncated core, with both sizes" {
  for name in killed frozen; do
    scene "$name"
    shows '.capture | .core == "truncated" and .core_received_bytes < .core_expected_bytes'
  done
}

@test "a broken config costs no crash, and is logged; the kernel's line on the fault is kept" {
  scene broken-config
  shows '.signal.name == "SIGABRT" and .capture.core == "complete"'
  recorded kernel-log 0
  says "inquest.*inquest.conf:5: .*max-use.*using the last good config"
  scene soft-limit
  plaintext_of memory | tar -xO logs/kernel | grep -q 'subject-static.*segfault at 8'
  shows 'has("kernel_log") | not'
}

@test "the JSON keys that were released are still in these bundles" {
  scenes_have_released_keys guest/crash
}
