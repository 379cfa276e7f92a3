# shellcheck shell=sh
# Runs in the guest. It prints "result WORK HANDLER MILLISECONDS" for each crash.
mkdir -p /run/systemd /var/lib/systemd/coredump /etc/inquest
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
echo 1 >/proc/sys/vm/overcommit_memory
printf '[store]\nmax-use = 100%%\n' >/etc/inquest/inquest.conf
systemd-socket-activate --seqpacket -a -l /run/systemd/coredump systemd-coredump >/dev/null 2>&1 &

use() {
  if [ "$1" = ours ]; then
    inquest install 2>/dev/null
  else
    echo '|/bin/systemd-coredump %P %u %g %s %t 9223372036854775808 %h %d' >/proc/sys/kernel/core_pattern
    echo 16 >/proc/sys/kernel/core_pipe_limit
  fi
}

# A run counts only if its handler kept the whole core.
measure() {
  work=$1 handler=$2
  shift 2
  use "$handler"
  ms=$(subject time-crash=/tmp/ready "$@")
  while pidof inquest >/dev/null || [ "$(pidof systemd-coredump)" ]; do sleep 0.2; done
  if [ "$handler" = ours ]; then inquest list | grep -q ' complete '; else ls /var/lib/systemd/coredump/core.*; fi || exit 1
  echo "result $work $handler $ms"
  rm -rf /var/lib/systemd/coredump/* /var/lib/inquest/*
}

redis='(until redis-cli -s /tmp/redis debug populate 1300000; do sleep 1; done; touch /tmp/ready) >/dev/null 2>&1 &
  exec redis-server --port 0 --unixsocket /tmp/redis --save "" --enable-debug-command yes --crash-log-enabled no >/dev/null'
for _ in 1 2 3; do
  for handler in peer ours; do
    measure heap "$handler" heap=128 ready=/tmp/ready wait
    measure reserved "$handler" reserve=1024 ready=/tmp/ready wait
    measure redis "$handler" "sh=$redis"
  done
  measure vast ours reserve=1048576 ready=/tmp/ready wait
done
