#!/usr/bin/env bats
# Checks the README, the man pages, the completions and "make install" against the program.
load ../helpers

commands() {
  inquest --help | awk '/^  [a-z]/ { print $1 }'
}

options_of() {
  inquest "$1" --help | grep -oE '^ +(-., )? *-[-a-zA-Z0-9]+' | grep -oE -- '-[-a-zA-Z0-9]+'
}

# tests/system/host.bats runs the commands that begin with sudo.
@test "the README's commands work as they stand" {
  grep '^inquest ' "$TESTS/../README.md" >commands
  run -134 bash -c "$(head -1 commands)"
  run -0 bash -e <(tail -n +2 commands)
  says '^CRASH +sh ' '^#0 .*kill' '^TIME '
  [ -s incident.html ]
}

@test "the links between the pages lead somewhere" {
  for page in "$TESTS"/../*.md "$TESTS"/../docs/*.md; do
    while IFS='#' read -r file anchor; do
      target=$(dirname "$page")/${file:-$(basename "$page")}
      [ -e "$target" ] || { echo "$page: $file"; false; }
      [ -z "$anchor" ] || sed -n 's/^#\+ //p' "$target" | tr -cd '[:alnum:] _\n-' | tr '[:upper:] ' '[:lower:]-' |
        grep -xF -- "$anchor" || { echo "$page: $anchor"; false; }
    done < <(grep -oE '\]\([^):]+\)' "$page" | tr -d ']()')
  done
}

@test "the man pages have every command, option and setting, and no others" {
  page=$(tr -d '\\*_' <"$TESTS/../docs/inquest.1.scd")
  diff <(commands | sort) <(sed -nE 's/^## ([a-z]+(, [a-z]+)*).*/\1/p' <<<"$page" | tr -s ', ' '\n' | sort)
  diff <({ echo --version; for command in $(commands); do options_of "$command"; done; } | sort -u) \
    <(grep -oE -- '\*(inquest )?-[-a-zA-Z0-9]+\*' "$TESTS/../docs/inquest.1.scd" | sed 's/inquest //' | tr -d '*' | sort -u)
  sed -nE 's/^\t\[SET_[A-Z_]+\] = \{ "([a-z-]+)".*/\1/p' "$TESTS/../collector/config/settings.c" >settings
  [ "$(wc -l <settings)" -gt 30 ]
  while read -r setting; do
    grep -qF "*$setting*" "$TESTS/../docs/inquest.conf.5.scd" || { echo "$setting"; false; }
  done <settings
}

# Prints what bash offers for the last of these words.
in_bash() {
  # shellcheck disable=SC2016
  bash -c '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
    _inquest inquest "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf "%s\n" "${COMPREPLY[@]}"' \
    "$TESTS/../etc/completions/inquest.bash" inquest "$@"
}

in_zsh() {
  zsh -f "$TESTS/cli/offers.zsh" "$TESTS/../etc/completions" "$@"
}

offers() {
  diff <("$shell" "${@:2}" | sort -u) <(tr ' ' '\n' <<<"$1" | sort)
}

completes() {
  shell=$1
  offers "$(commands)" ''
  for command in "${@:2}"; do offers "$(options_of "$command")" "$command" -; done
  offers 'full stacks none' snapshot --core ''
  run -139 inquest run -- subject null
  id=$(inquest list --json | jq -r '.[0].id[:8]')
  "$shell" pin "${id:0:3}" | grep -qx "$id"
}

@test "bash completes every command and option, and values and ids" {
  # shellcheck disable=SC2046 # a list of words
  completes in_bash $(commands)
}

@test "zsh completes every command and option, and values and ids" {
  needs zsh
  needs_plain_build 'the shell adds nothing to what the sanitizers see'
  # shellcheck disable=SC2046 # a list of words
  completes in_zsh $(commands)
}

@test "make install from a clone works with the clone deleted" {
  needs_plain_build 'it installs the plain build'
  needs git
  git -C "$TESTS/.." rev-parse HEAD >/dev/null || skip 'this is not a git checkout'
  git clone -q "file://$(cd "$TESTS/.." && pwd)" clone
  make -sC clone install BUILD=build CFLAGS=-O0 PREFIX="$PWD/root"
  rm -rf clone
  run -139 root/bin/inquest run -- subject null
  root/bin/inquest debug -- -batch -ex bt | grep -q follow_null
  ls root/share/{man/man1/inquest.1,man/man5/inquest.conf.5,bash-completion/completions/inquest,zsh/site-functions/_inquest}
  run -0 readelf -ldW root/bin/inquest
  says BIND_NOW PIE 'GNU_STACK.* RW '
  never_says 'libarchive|libdebuginfod|libcurl'
  [ "$(cat root/lib/systemd/system/* | grep -c "^ExecStart=$PWD/root/bin/inquest")" = 4 ]
}
