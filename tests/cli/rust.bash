# What the tests of Rust's panics share.
# shellcheck disable=SC2154 # helpers.bash sets `bundle`

# Usage: build FLAG...
build() {
  needs_optional rustc
  unset RUST_BACKTRACE
  rustc --edition 2021 "$@" -o shop "$SUBJECTS/panics.rs"
}

# Prints the last panic in the file as "FILE:LINE:COLUMN" and its message. Rust 1.73 changed the form.
last_panic() {
  perl -0777 -ne 's/.*^thread [^\n]*? panicked at //ms;
    s/^(note: run with|stack backtrace:|thread panicked while|thread caused non|inquest:).*//ms;
    s/\A\x27(.*)\x27, (\S+)\n\z/$2:\n$1\n/s; s/:\n/\n/; s/^Box<dyn Any>\n//m; print' "$1"
}

# The place and the message in `bundle` are those that its process has printed to the file.
like_printed() {
  inquest show --json --data "$bundle" >shown.json
  jq -r '.exception | "\(.file):\(.line):\(.column)", .message // empty' shown.json |
    diff <(last_panic "$1") -
  holds '.findings[0].id == "abort"' '.exception | .language == "rust" and .heuristic' \
    '.exception | .message == null or .message_heuristic' <shown.json
}

# Usage: like_stderr WAY...
like_stderr() {
  local way
  for way; do
    echo "$way"
    crash ./shop "$way" 2>printed
    like_printed printed
  done
}

reads_each_panic() {
  like_stderr literal formatted long none unwrap expect index slice divide assert any thread hook extern
}

finds_none_when_calm() {
  local way
  for way in calm calm-small calm-large; do
    echo "$way"
    crash ./shop $way
    shows '.signal.name == "SIGABRT"' '.exception == null'
  done
}

# Where a panic may unwind no further, Rust raises another, and the stack of the first is gone.
# Each line that is given must have been printed.
reads_stopped_panic() {
  crash ./shop "$1" 2>printed
  if ! grep -qE 'cannot unwind|during cleanup' printed; then
    like_printed printed
    return
  fi
  inquest show --json --data "$bundle" >shown.json
  holds '.exception | .file == null and (.type | test("may not unwind|second panic"))' \
    ".exception.message | test(\"$2\") or (contains(\"\\n\") | not)" <shown.json
  jq -r .exception.message shown.json >lines
  run -1 grep -vxFf printed lines
}

reads_unwinding_panics() {
  like_stderr hook second
  reads_stopped_panic double '^index out of bounds'
  # Before 1.81, a panic unwinds through an extern "C" function.
  run ./shop extern
  [ "$status" = 101 ] || reads_stopped_panic extern "^no customer is named .$CANARY"
}

# No function in the stack has a hash, or is still mangled.
has_plain_names() {
  run -0 inquest stack --native "$bundle"
  says 'panics::shop::check_out '
  never_says '::h[0-9a-f]{16}' '\.llvm\.' ' _ZN' ' _R[A-Z]' '\[[0-9a-f]{8,}\]' '[$]LT[$]'
}
