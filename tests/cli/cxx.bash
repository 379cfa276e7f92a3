# What the tests of C++ exceptions share.
# shellcheck disable=SC2154 # helpers.bash sets `bundle`

# Usage: build COMPILER FLAG...
# With RUNTIME_BIN, the program runs with the C++ library that is beside that folder.
build() {
  needs "$1"
  "$@" -pthread -o shop "$SUBJECTS/exceptions.cpp" "$ALL_OF_PTHREAD" \
    ${RUNTIME_BIN:+"-Wl,--disable-new-dtags,-rpath,$RUNTIME_BIN/../lib"}
}

# Usage: like_handler WAY WHAT...
# The type and the message are those that the terminate handler of ./shop, or of `host`, prints.
like_handler() {
  local what
  for what in "${@:2}"; do
    echo "$1 $what"
    crash "${host[@]:-./shop}" "$1" "$what" >theirs
    inquest show --json --data "$bundle" >shown.json
    jq -r '.exception | .type, .message // empty' shown.json | sed 's/> >/>>/' | diff <(sed 's/> >/>>/' theirs) -
    holds '.findings[0].id == "uncaught-exception"' '.exception.message_heuristic | not' <shown.json
  done
}

reads_each_type() {
  like_handler main runtime template multiple diamond constant member short system alloc at stream \
    chars string plain int
}

reads_each_way() {
  local way
  for way in thread noexcept rethrow nested pointer; do like_handler $way diamond; done
}

finds_none_when_calm() {
  local way
  for way in calm-abort calm-assert calm-signal calm-other-thread calm-after-catch; do
    echo "$way"
    crash ./shop $way runtime
    shows '.signal.name == "SIGABRT"' '.exception == null' '.findings[0].id == "abort"'
  done
}
