# A guest test boots once, in setup_file. Its script acts, and leaves what happened in /out; the
# tests then look at that from outside the guest, with only the bundles and the keys.
# shellcheck disable=SC2034

# What a guest of another architecture replaces.
PROGRAMS=(--add "$BIN/inquest" --add "$BIN/subject" --add "$BIN/subject-static" --add "$BIN/plugin.so"
  --add "$BIN/plugin-2.so")

# Usage: boot NAME [OPTION]...
# Runs scripts/NAME.sh, from beside the test file, with these options for tests/guest/boot.
boot() {
  local code=0 name
  export OUT=$BATS_FILE_TMPDIR/out KEYS=$BATS_FILE_TMPDIR/keys NO_GUEST=
  install -d "$KEYS" "$BATS_FILE_TMPDIR/public"
  for name in owner alpha beta oncall escrow; do
    [ -e "$KEYS/$name" ] || inquest keygen -o "$KEYS/$name" >"$BATS_FILE_TMPDIR/public/$name" 2>/dev/null
  done
  "$TESTS/guest/boot" --kernel "$KERNEL" --clock steady --out "$OUT" --add "$BATS_FILE_TMPDIR/public:/keys" \
    "${PROGRAMS[@]}" --add "$TESTS/guest/scripts/common.sh:/common.sh" "${@:2}" \
    "$BATS_TEST_DIRNAME/scripts/$1.sh" >"$BATS_FILE_TMPDIR/log" 2>&1 || code=$?
  if [ "$code" = 77 ]; then
    NO_GUEST=$(tail -n 1 "$BATS_FILE_TMPDIR/log")
    return 0
  fi
  if [ "$code" != 0 ] || [ -n "${VERBOSE:-}" ]; then sed 's/^/# /' "$BATS_FILE_TMPDIR/log" >&3; fi
  [ "$code" = 0 ]
}

# NO_GUEST says why this machine could not boot the guest. Each test is then counted as skipped.
needs_guest() {
  [ -z "$NO_GUEST" ] || machine_lacks "$NO_GUEST"
}

# Usage: scene NAME [MATCH]
# A scene is the store that the script saved with "keep NAME". This makes it the test's store, and
# sets `bundle` to its newest bundle, or the newest that "inquest list MATCH" gives.
scene() {
  needs_guest
  mkdir -p "$INQUEST_HOME"
  rm -rf "$INQUEST_HOME/store"
  cp "$KEYS/owner" "$INQUEST_HOME/identity"
  cp -r "$OUT/$1" "$INQUEST_HOME/store"
  bundle=$(inquest list -1 --json "${@:2}" | jq -er '.[0].path')
}

# Usage: recorded NAME STATUS
# Checks the status of the command that the script ran with "record NAME", and sets `output`.
recorded() {
  needs_guest
  output=$(cat "$OUT/$1.out")
  [ "$(cat "$OUT/$1.status")" = "$2" ]
}

# Usage: scenes_have_released_keys NAME
# The guest's bundles have, among them, each key that cli/released.txt lists for NAME.
scenes_have_released_keys() {
  local file
  needs_guest
  for file in "$OUT"/*/*.inquest; do
    inquest show --json -i "$KEYS/owner" -i "$KEYS/escrow" "$file"
  done >shown.json
  has_released_keys "$1" shown.json
}
