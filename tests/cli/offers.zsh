# Usage: zsh -f offers.zsh FOLDER WORD...
# Prints what zsh offers, with the completions in FOLDER, for the last word. It needs a terminal.
zmodload zsh/zpty
cat >rc <<'RC'
autoload compinit && compinit -uD
compadd() {
  local -a offered
  (( ${@[(I)-[OAD]]} )) || builtin compadd -O offered "$@"
  print -l -- $offered >>offers
  builtin compadd "$@"
}
finish() { _main_complete; : >finished }
zle -C finish complete-word finish
bindkey '^I' finish
: >begun
RC

await() {
  until [[ -e $1 ]]; do zpty -rt shell >/dev/null || sleep 0.01; done
}

zpty shell zsh -fi
zpty -w shell "fpath=(${(q)1} \$fpath); . ./rc"
await begun
zpty -wn shell "inquest ${@[2,-1]}"$'\t'
await finished
zpty -d shell
grep '[^-]' offers
rm rc begun finished offers
