#!/usr/bin/env bats
# kernels: 6.12
load ../helpers
load guest

setup_file() {
  GUEST_TIMEOUT=3600 boot storm --mem 1024
}

@test "of 200 crashes of one program, all are counted and the first few are kept whole" {
  scene storm
  inquest list --group --json looping | holds 'map(.count) | sort == [1, 200]'
  recorded after-loop 0
  holds 'map(select(.parts | index("memory")) | .program) == ["quiet"] + [range(4) | "looping"]' \
    'map(select(.degraded == "repeat")) | length == 197 and all(.size_bytes < 40000)' <<<"$output"
}

@test "64 programs that crash at once give 64 bundles, and free space stays above keep-free" {
  scene storm
  inquest list --json | holds 'map(select(.program | startswith("service-")) | select(.parts | index("triage"))) | length == 64' \
    'any(.degraded == "store-full")'
  inquest list --group --json | holds 'map(.count) | add == 266'
  recorded least-free 0
  [ "$output" -ge $((200 * 1024)) ]
}
