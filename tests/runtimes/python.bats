#!/usr/bin/env bats
# The slow tests of stacks in Python.
load ../helpers
load ../cli/stacks
load ../cli/runtimes

@test "a busy program has a right stack at 95% of random moments, and a wrong one at none" {
  background python3 "$SUBJECTS/busy.py"
  is_mostly_right python
}

@test "gunicorn's worker has the frames that py-spy finds, on the lines of its traceback" {
  needs py-spy curl
  python3 -c 'import gunicorn' || skip 'this Python has no gunicorn'
  printf '%s\n' 'import faulthandler, os, signal, threading' 'def app(environ, respond):' \
    '    faulthandler.register(signal.SIGUSR2, open("traceback", "w"))' \
    '    open("worker", "w").write(str(os.getpid()))' '    threading.Event().wait()' >shop.py
  background python3 -m gunicorn --bind unix:shop.socket --timeout 0 shop:app 2>log
  eventually test -S shop.socket
  background curl -s --unix-socket shop.socket http://localhost/
  eventually test -s worker
  worker=$(cat worker)
  started+=("$worker")
  eventually grep -q futex "/proc/$worker/wchan"
  snap "$worker"
  inquest stack --json "$bundle" | jq -c '.threads[0].frames[] | select(.language)' >ours
  grep -q handle_request ours
  diff <(jq -c '[.function, .file]' ours) \
    <(py-spy dump --json --pid "$worker" | jq -c '.[0].frames[] | [.name, .filename]')
  # py-spy gives the line of the next instruction, which may be a later one.
  kill -USR2 "$worker"
  eventually grep -q _run_module_as_main traceback
  diff <(jq .line ours) <(sed -n 's/.*", line \([0-9]*\) in .*/\1/p' traceback)
}

@test "the table of offsets is what this version's headers give" {
  "$TESTS/../etc/layouts/python.py" python3 | sed -n '/^\t{ /,/^\t} },/p' >made
  sed -n "/^$(head -1 made)/,/^\t} },/p" "$TESTS/../analysis/sandboxed/python/layouts.c" >kept
  # The interpreter gives those offsets itself that have a second number.
  [ -s made ]
  diff <(sed 's/{ [0-9]*, [1-9]/{ /' made) <(sed 's/{ [0-9]*, [1-9]/{ /' kept)
}
