# What the tests of stacks in Java share.
# shellcheck disable=SC2154 # helpers.bash sets `bundle` and `pid`

# Usage: park [OPTION]...
# Starts Parked.java with these options of the JVM's and $MODE as its arguments, under `wrapper`.
park() {
  needs java javac jstack
  [ -e Parked.class ] || javac -d . "$SUBJECTS/Parked.java"
  rm -f ready
  # shellcheck disable=SC2086 # a list of words
  background "${wrapper[@]}" java -Xmx32m -Xbatch "$@" Parked ${MODE:-}
  eventually test -e ready
  [ ${#wrapper[@]} = 0 ] || pid=$(pgrep -P "$pid")
  eventually has_parked
}

has_parked() {
  LC_ALL=C.UTF-8 jstack "$pid" >dump && grep -A1 '^"main"' dump | grep -q WAITING
}

# At least so many threads in `bundle` are as the file `dump` has them, and none differs.
like_jstack() {
  inquest stack --json "$bundle" "${@:2}" | python3 -B "$TESTS/cli/like_jstack.py" dump >counts
  holds ".same >= $1 and .different == 0" <counts
}

names_holders() {
  shows '(.threads[] | select(.runtime_name == "holder").tid) as $holder
    | [.threads[] | select(.waits_for.holder_tid == $holder) | [.runtime_name, .waits_for.kind]] | sort
      == [["locker", "lock"], ["poster-0", "monitor"], ["poster-1", "monitor"], ["poster-2", "monitor"],
          ["reader", "lock"]]' \
    'first(.threads[] | select(.runtime_name == "main")).waits_for | .kind == "condition" and .holder_tid == null'
}

# Usage: reads_with OPTION...
reads_with() {
  echo "$@"
  park "$@"
  snap --core none "$pid"
  like_jstack 12
  names_holders
  kill -9 "$pid"
}

start_busy() {
  needs java javac
  [ -e Busy.class ] || javac -d . "$SUBJECTS/Busy.java"
  rm -f ready
  background java -Xmx32m -XX:-UseDynamicNumberOfCompilerThreads -XX:-UsePerfData "$@" Busy
  eventually test -e ready
}
