#!/usr/bin/env bats
# Stacks in Java. The oracle is jstack.
load ../helpers
load stacks
load runtimes
load java

@test "a JVM's crash report is kept in the memory part" {
  needs java
  echo 'class Idle { public static void main(String[] a) throws Exception {
    new java.io.File("ready").createNewFile(); Thread.sleep(600000); } }' >Idle.java
  bundle=jvm.inquest
  background inquest run --core stacks -o "$bundle" -- java -Xmx32m Idle.java >/dev/null
  eventually test -e ready
  kill -SEGV "$(pgrep --oldest -P "$pid")"
  wait "$pid" || true
  plaintext_of memory | tar -xO logs/hs_err.log | grep -q 'A fatal error has been detected'
}

@test "each thread has the name, state, frames and lock that jstack gives, and each lock its holder" {
  park -Xint
  snap "$pid"
  like_jstack 12
  names_holders
  shows '.runtime.name == "HotSpot" and (.runtime.version | test("^[0-9][0-9.]+$"))' \
    'all(.gaps[]; .what != "runtime")' 'all(.threads[]; .stack_complete)'
  does_not_find deadlock
  keeps_private "$CANARY"
  survives_damage
  import_again
  like_jstack 12
}

@test "compiled, inlined and deoptimised frames are those of jstack" {
  MODE=warm reads_with -XX:TieredStopAtLevel=1
  shows 'any(.threads[].frames[]; .function == "Parked.middle" and .inlined)'
  MODE=warm reads_with -XX:-TieredCompilation
  shows 'any(.threads[].frames[]; .function == "Parked.middle" and .inlined)'
  MODE='warm deoptimised' reads_with -XX:-TieredCompilation
}

@test "objects are read with each collector but ZGC, and with wide pointers" {
  reads_with -XX:+UseG1GC -XX:-UseCompressedOops
  reads_with -XX:+UseParallelGC -XX:-UseCompressedClassPointers -XX:-CompactStrings
  park -XX:+UnlockExperimentalVMOptions -XX:+UseZGC -Xmx256m
  snap --core none "$pid"
  has_gap runtime ZGC
  shows 'all(.threads[]; .runtime_name == null)' 'any(.threads[].frames[]; .function == "Parked.post" and .line == 54)'
}

@test "Java's own frames come first, and a triage reader has them with a core of stacks, in a PID namespace" {
  needs_root
  make_keys full triage
  wrapper=(unshare --pid --fork --kill-child --mount-proc)
  MODE=warm park
  snap --core stacks -r full.pub --triage-reader triage.pub "$pid"
  like_jstack 12 -i triage.key
  run -0 inquest show -i triage.key "$bundle"
  says '^Runtime +HotSpot ' '3 threads: .*BLOCKED.*Parked.post \(Parked.java:5[34]\)'
  run -0 inquest stack -i triage.key "$bundle"
  says 'frames of the runtime, in java.util.concurrent.CountDownLatch.await'
  never_says 'JavaCalls::' 'LockSupport.park \(LockSupport.java.*Parked'
}

@test "a crash in native code is blamed on the Java line that the JVM's report gives" {
  needs java
  printf '%s\n' 'class Poke { public static void main(String[] a) throws Exception {' \
    '  var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe"); field.setAccessible(true);' \
    '  ((sun.misc.Unsafe) field.get(null)).putLong(8, 1); } }' >Poke.java
  javac -nowarn Poke.java 2>/dev/null
  bundle=jvm.inquest
  run -134 inquest run --core stacks -o $bundle -- java -Xmx32m Poke
  grep -q '^j  Poke.main' hs_err_pid*.log
  finds null-dereference '.findings[0].summary | startswith("Poke.main (Poke.java:3)")'
}

@test "a profile names Java's own methods" {
  needs_perf
  start_busy
  profile 40 600
  run -0 inquest stack --folded "$bundle"
  says 'Busy.main;Busy.work;' 'Busy.run;Busy.work;' ';Busy.leaf '
}

@test "a busy program has no wrong stack at any moment" {
  start_busy
  moments java 8 '.wrong == 0 and .right >= 5'
}

@test "an unknown version gives native frames, and a gap that names it" {
  park
  gdb -q -batch -p "$pid" -ex 'set language c' -ex "python
word = lambda address: int(gdb.parse_and_eval(f'*(long *){address}'))
text = lambda address: gdb.parse_and_eval(f'*(char **){address}').string()
entry = word('&gHotSpotVMStructs')
while text(entry + word('&gHotSpotVMStructEntryFieldNameOffset')) != '_vm_major_version':
    entry += word('&gHotSpotVMStructEntryArrayStride')
gdb.execute('set *(int *)%d = 99' % word(entry + word('&gHotSpotVMStructEntryAddressOffset')))" >log 2>&1
  snap --core none "$pid"
  has_gap runtime 'we read HotSpot 11 to 25'
  shows 'all(.threads[].frames[]; .language == null)'
}
