# What the system tests share.
# shellcheck disable=SC2034

# Puts a program of conda-forge's in $CONDA/bin, once for all runs, or skips the test.
needs_conda() {
  needs micromamba
  CONDA=${TMPDIR:-/tmp}/inquest-conda-$UID/$1
  mkdir -p "${CONDA%/*}"
  [ -O "${CONDA%/*}" ]
  [ -e "$CONDA/whole" ] ||
    flock "${CONDA%/*}" micromamba create -qy -p "$CONDA" --override-channels -c conda-forge "$@" >/dev/null
  touch "$CONDA/whole"
}

free_port() {
  python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}
