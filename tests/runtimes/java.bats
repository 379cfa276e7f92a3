#!/usr/bin/env bats
# The slow tests of stacks in Java.
load ../helpers
load ../cli/stacks
load ../cli/runtimes
load ../cli/java

accepts() {
  java "$@" -version 2>/dev/null
}

@test "a busy program has a right stack at 95% of random moments, and a wrong one at none" {
  start_busy
  is_mostly_right java
}

@test "so has one that is interpreted, and one that only the quick compiler has compiled" {
  for option in -Xint -XX:TieredStopAtLevel=3; do
    start_busy $option
    MOMENTS=60 is_mostly_right java
    kill -9 "$pid"
  done
}

@test "locks are read in each way of locking, and with compact headers" {
  for option in -XX:LockingMode=1 -XX:LockingMode=2 -XX:+UseBiasedLocking -XX:+UseCompactObjectHeaders \
    -XX:+UseShenandoahGC -Xshare:off; do
    ! accepts -XX:+UnlockExperimentalVMOptions $option || MODE=warm reads_with -XX:+UnlockExperimentalVMOptions $option
  done
}

@test "Tomcat's threads are as jstack has them, after it has served for a while" {
  needs curl jstack
  export CLASSPATH="$OTHERS_FOLDER/tomcat/usr/share/java/*:."
  javac -d . "$SUBJECTS/Shop.java"
  background java -Xmx64m Shop 2>log
  server=$pid
  eventually test -s port
  curl -s "http://127.0.0.1:$(cat port)/[1-3000]"
  for _ in 1 2 3; do background curl -s "http://127.0.0.1:$(cat port)/stuck"; done
  pid=$server
  is_stuck() { jstack "$pid" >dump && [ "$(grep -c 'at Shop.doGet' dump)" = 3 ]; }
  eventually is_stuck
  # Some of its threads wake by the clock, so a snapshot may differ from the dump by chance.
  agrees() { snap --core none "$pid" && is_stuck && like_jstack 15; }
  agrees || agrees || agrees
  echo "# Tomcat: $(cat counts)" >&3
  shows '[.threads[] | select(.waits_for | .type == "Shop" and .holder_tid)] | length == 2' \
    'any(.threads[].frames[]; .inlined and .language)'
}
