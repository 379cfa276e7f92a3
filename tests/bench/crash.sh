# shellcheck shell=sh
# Runs in the guest. It prints "result WORK HANDLER MILLISECONDS" for each crash.
# /plan has a line for each: the work, and the handler.
mkdir -p /run/systemd /var/lib/systemd/coredump /etc/inquest
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
echo 1 >/proc/sys/vm/overcommit_memory
printf '[store]\nmax-use = 100%%\n' >/etc/inquest/inquest.conf

# Each version of systemd runs with the libraries of its own Debian release.
use_systemd() {
  libraries=/$1/usr/lib/x86_64-linux-gnu
  run="$libraries/ld-linux-x86-64.so.2 --library-path $libraries:$libraries/systemd"
  printf '#!/bin/sh\nexec %s /%s/systemd-coredump "$@"\n' "$run" "$1" >/bin/peer
  chmod +x /bin/peer
  $run "/$1/systemd-socket-activate" --seqpacket -a -l /run/systemd/coredump /bin/peer >/dev/null 2>&1 &
  listener=$!
  until [ -e /run/systemd/coredump ]; do sleep 0.1; done
  echo '|/bin/peer %P %u %g %s %t 9223372036854775808 %h %d' >/proc/sys/kernel/core_pattern
  echo 16 >/proc/sys/kernel/core_pipe_limit
}

crash() {
  case $1 in
    heap-*) subject time-crash=/tmp/ready "heap=${1#*-}" ready=/tmp/ready wait ;;
    reserved-*) subject time-crash=/tmp/ready "reserve=${1#*-}" ready=/tmp/ready wait ;;
    redis) subject time-crash=/tmp/ready 'sh=(until redis-cli -s /tmp/redis debug populate 1300000; do sleep 1; done
      touch /tmp/ready) >/dev/null 2>&1 &
      exec redis-server --port 0 --unixsocket /tmp/redis --save "" --enable-debug-command yes --crash-log-enabled no >/dev/null' ;;
  esac
}

has_kept_core() {
  case $1 in
    ours) inquest list | grep -q ' complete ' ;;
    2*) ls /var/lib/systemd/coredump/core.* >/dev/null ;;
  esac
}

while read -r work handler <&3; do
  case $handler in
    none) echo >/proc/sys/kernel/core_pattern ;;
    ours) inquest install 2>/dev/null ;;
    *) use_systemd "$handler" ;;
  esac
  ms=$(crash "$work")
  while pidof inquest >/dev/null || grep -qs 'systemd-coredum[p]' /proc/[0-9]*/cmdline; do sleep 0.2; done
  has_kept_core "$handler" || exit 1
  echo "result $work $handler $ms"
  [ -z "${listener:-}" ] || kill "$listener"
  listener=
  rm -rf /var/lib/systemd/coredump/* /var/lib/inquest/* /run/systemd/coredump
done 3</plan
