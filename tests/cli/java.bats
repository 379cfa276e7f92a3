#!/usr/bin/env bats
# Stacks in Java.
load ../helpers
load stacks
load runtimes

@test "a JVM's crash report is kept in the memory part" {
  needs_optional java
  echo 'class Idle { public static void main(String[] a) throws Exception {
    new java.io.File("ready").createNewFile(); Thread.sleep(600000); } }' >Idle.java
  bundle=jvm.inquest
  background inquest run --core stacks -o "$bundle" -- java -Xmx32m Idle.java >/dev/null
  eventually test -e ready
  kill -SEGV "$(pgrep --oldest -P "$pid")"
  wait "$pid" || true
  plaintext_of memory | tar -xO logs/hs_err.log | grep -q 'A fatal error has been detected'
}
