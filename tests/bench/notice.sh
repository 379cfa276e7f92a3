# shellcheck shell=sh
# Runs in the guest. Samples are so rare that only the kernel's notices fire the watch.
mkdir -p /etc/inquest /sys/fs/cgroup/service
printf '[recorder]\nsample-every = 1h\n' >/etc/inquest/inquest.conf

fire() {
  echo max >/sys/fs/cgroup/service/memory.high
  echo 16M >"/sys/fs/cgroup/service/$2"
  inquest watch --store "/out/$1" --cgroup service --when "$3" --count 1 --for 0 --core none &
  watcher=$!
  sleep 1
  sh -c 'echo 0 >/sys/fs/cgroup/service/cgroup.procs; exec subject leak=30 wait' &
  wait $watcher
  kill -9 $!
  wait
}

for _ in 1 2 3; do fire psi memory.high 'memory.pressure > 10%'; done
for _ in 1 2 3; do fire oom memory.max oom-kill; done
cp /etc/inquest/identity /out
