# shellcheck shell=bash
# Completion for inquest. The commands, options and operands are read from its help.

# Offers each line of standard input that starts with $1. The shell never expands the lines.
_inquest_offer() {
  local line
  while IFS= read -r line; do
    if [[ $line == "$1"* ]]; then COMPREPLY+=("$line"); fi
  done
}

# Completes a value. $1 is the program, $2 the value's placeholder in the help text (such as FILE),
# and $3 the word typed so far.
_inquest_value() {
  case $2 in
    *BUNDLE*)
      _inquest_offer "$3" < <("$1" list 2>/dev/null | awk '$4 ~ /^[0-9a-f]+$/ { print $4 }')
      ;;&
    *BUNDLE* | *FILE* | *CORE* | *PATH* | *DIR*) compopt -o filenames -o default 2>/dev/null || true ;;
    *PID*) _inquest_offer "$3" < <(cd /proc && printf '%s\n' [0-9]*) ;;
    *COMMAND* | PROGRAM) _inquest_offer "$3" < <(compgen -c -- "$3") ;;
    *'|'*) _inquest_offer "$3" <<<"${2//|/$'\n'}" ;;
  esac
}

_inquest() {
  local program=$1 word=$2 before=$3 help value
  COMPREPLY=()
  if [ "$COMP_CWORD" = 1 ]; then
    _inquest_offer "$word" < <("$program" --help | awk '/^  [a-z]/ { print $1 }')
    return
  fi
  help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null) || return 0
  value=$(cut -c3-32 <<<"$help" | awk -v flag="$before" '
    $1 ~ /^-/ && $NF !~ /^-/ && ($1 == flag || $1 == flag "," || $2 == flag) { print $NF }')
  if [ -n "$value" ]; then
    _inquest_value "$program" "$value" "$word"
  elif [[ $word == -* ]]; then
    _inquest_offer "$word" < <(cut -c3-32 <<<"$help" | grep '^ *-' | grep -oE -- '(^| )-[-a-z0-9A-Z]+' | tr -d ' ')
  else
    _inquest_value "$program" "$(sed -n '1s/.*OPTION]\.\.\.//p' <<<"$help")" "$word"
  fi
}

complete -F _inquest inquest
