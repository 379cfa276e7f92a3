# A guest test boots once, in setup_file. Its script acts, and leaves what happened in /out; the
# tests then look at that from outside the guest, with only the bundles and the keys.
# shellcheck disable=SC2034

# Arguments are those of tests/guest/boot, but for the script, which is the name of one in the test's
# own scripts/.
boot() {
  local code=0 name
  export OUT=$BATS_FILE_TMPDIR/out KEYS=$BATS_FILE_TMPDIR/keys
  install -d "$KEYS" "$BATS_FILE_TMPDIR/public"
  for name in owner alpha beta oncall escrow; do
    [ -e "$KEYS/$name" ] || inquest keygen -o "$KEYS/$name" >"$BATS_FILE_TMPDIR/public/$name" 2>/dev/null
  done
  "$TESTS/guest/boot" --kernel "$KERNEL" --out "$OUT" --add "$BATS_FILE_TMPDIR/public:/keys" \
    --add "$BIN/inquest" --add "$BIN/subject" --add "$BIN/subject-static" --add "$BIN/plugin.so" \
    --add "$BIN/plugin-2.so" --add "$TESTS/guest/scripts/common.sh:/common.sh" "${@:2}" \
    "$BATS_TEST_DIRNAME/scripts/$1.sh" >"$BATS_FILE_TMPDIR/log" 2>&1 || code=$?
  if [ "$code" != 0 ] || [ -n "${VERBOSE:-}" ]; then sed 's/^/# /' "$BATS_FILE_TMPDIR/log" >&3; fi
  [ "$code" = 0 ] || [ "$code" = 77 ]
}

# Makes the scene's folder the store, and sets `bundle` to its newest, of those that match $2.
scene() {
  [ -d "$OUT" ] || skip "$(cat "$BATS_FILE_TMPDIR/log")"
  mkdir -p "$INQUEST_HOME"
  rm -rf "$INQUEST_HOME/store"
  cp "$KEYS/owner" "$INQUEST_HOME/identity"
  cp -r "$OUT/$1" "$INQUEST_HOME/store"
  bundle=$(inquest list -1 --json "${@:2}" | jq -r '.[0].path')
}

# Sets `output` to what the script recorded under that name; it must have ended with that status.
recorded() {
  [ -d "$OUT" ] || skip "$(cat "$BATS_FILE_TMPDIR/log")"
  output=$(cat "$OUT/$1.out")
  [ "$(cat "$OUT/$1.status")" = "$2" ]
}
