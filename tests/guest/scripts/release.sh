# shellcheck shell=dash source=tests/guest/scripts/common.sh
. /common.sh
. /oom.sh
# Without the stage, the memory is kept for as long as it takes to compress it.
set_release() { configure '[capture]' "early-release = $1" 'staging = 0'; }
set_release auto
inquest install
cgroup pod cgroup.subtree_control=+memory

# Crashes the subject with these steps, in a cgroup beneath "pod" that is then removed.
crash() {
  cgroup pod/first
  (within pod/first subject-static "$@" null)
  rmdir $CGROUPS/pod/first
}

# Usage: restarted NAME STEP...
# Crashes the subject, and at once takes the same steps again.
restarted() {
  scene=$1
  shift
  crash "$@"
  record "$scene-charge" cat $CGROUPS/pod/memory.current
  cgroup pod/second
  record "$scene-restart" sh -c ". /common.sh; within pod/second subject-static $*"
  outcome "$scene"
  record "$scene-charge-after" cat $CGROUPS/pod/memory.current
}

restarted plain noise=24 port=7000 locked=/tmp/posix
restarted flocked noise=4 flocked=/tmp/flocked
restarted segment noise=4 segment=77
restarted ring ring
echo 120M >$CGROUPS/pod/memory.max
restarted tight zeros=80
set_release always
restarted forced zeros=64 noise=16
echo max >$CGROUPS/pod/memory.max
set_release never
restarted never noise=4
set_release auto

# The restart rewrites the files that the dead process had mapped.
echo the-first-text >/tmp/text
crash noise=8 undumped=/tmp/text variety=/tmp shared=/tmp/text
yes | head -c 49152 >/tmp/mapped-file
keep variety

crash noise=24
record killed-charge cat $CGROUPS/pod/memory.current
killall -9 inquest
await is_idle
record killed-charge-after cat $CGROUPS/pod/memory.current

configure '[capture]' 'staging = 0' 'max-hold = 2s'
crash noise=100 threads=2
keep late

configure
echo the-hidden-page-77d0 >/tmp/text
crash undumped=/tmp/text threads=2 zeros=300
keep large
