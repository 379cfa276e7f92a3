#!/usr/bin/env bats
# kernels: 6.12
# A store whose disk is full, broken or hung, and a clock that jumps.
load ../helpers
load guest

setup_file() {
  boot disk --mem 768 --add /usr/sbin/mke2fs:/sbin/mke2fs --add /usr/sbin/fsfreeze:/sbin/fsfreeze
}

# Usage: listed NAME EXPRESSION...
listed() {
  recorded "$1" 0
  holds "${@:2}" <<<"$output"
}

@test "on a disk that others have filled, nothing is deleted, and new crashes keep their cores" {
  listed full 'map(.program) == ["old1", "old2", "old3", "old4", "small", "large"]' \
    'all(.core == "complete" and (.parts | index("memory")))'
}

@test "a bundle that fits goes into the reserve, and a larger one waits in memory" {
  listed full '.[4].path | startswith("/var/lib/inquest/")' '.[5].path | startswith("/run/")'
  recorded full-doctor 1
  says 'store: .*only small bundles' 'spool: 1 bundle waits'
}

@test "once there is room, prune brings in what waited, and refills the reserve" {
  listed freed 'length == 6 and all(.path | startswith("/var/lib/inquest/"))'
  recorded reserve 0
  [ "${output//$'\n'/ }" = '1 2 3 4' ]
  for program in small large; do
    scene freed "$program"
    inquest verify "$bundle"
    shows '.threads[0].frames[1].function == "follow_null"'
  done
}

@test "crashes outlast a store with no inodes, or one that is read-only, and are counted once" {
  listed broken 'map([.program, .core]) == [["no-inodes", "complete"], ["read-only", "complete"]]'
  scene mended
  inquest list --json | holds 'map(.program) == ["no-inodes", "read-only", "mended"]'
  inquest list --group --json | holds 'map(.count) == [1, 1, 1]'
}

@test "a hung store holds no process, and gets the bundles when it answers" {
  scene hung hung
  shows '.capture | .core == "complete" and .held_ms < 5000'
  inquest list --json meanwhile | holds 'length == 3 and all(.core == "complete")'
}

@test "a clock that jumps either way expires nothing, and time that really passes does" {
  listed clock 'map(.program) | sort == ["after", "ahead1", "ahead2", "before", "early"]' \
    'all(.parts | index("memory"))'
  listed clock-expired 'length == 0'
}
