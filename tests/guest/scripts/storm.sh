# shellcheck shell=dash source=tests/guest/scripts/common.sh
. /common.sh
mkdir -p $STORE
mount -t tmpfs -o size=256M,mode=700 store $STORE
configure 'keep-free = 200M'
inquest install
while sleep 0.2; do df -k $STORE; done >/tmp/free &
monitor=$!

subject-static name=quiet noise=1 assert
for _ in $(seq 200); do subject-static name=looping noise=1 abort; done 2>/dev/null
subject-static name=looping double-free
await is_idle
record after-loop inquest list --json
echo "loop: $(cut -d' ' -f1 /proc/uptime)"

rm -f /tmp/go
for n in $(seq 64); do
  ln /bin/subject-static "/bin/service-$n"
  "service-$n" noise=1 "ready=/tmp/ready-$n" wait &
  services="${services:-} $!"
done
for n in $(seq 64); do await test -e "/tmp/ready-$n"; done
# shellcheck disable=SC2086
{ kill -SEGV $services; wait $services; } 2>/dev/null
await is_idle
kill $monitor
record least-free sh -c "awk '/^store/ { print \$4 }' /tmp/free | sort -n | head -n 1"
keep storm
