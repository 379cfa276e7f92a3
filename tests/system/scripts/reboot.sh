# shellcheck shell=dash source=tests/guest/scripts/common.sh
# The second boot: the package's units, and its removal.
. /common.sh
PATTERN=/proc/sys/kernel/core_pattern

has_bundle() {
  for file in "$STORE"/*-"$1"-*.inquest; do [ -e "$file" ] || return 1; done
}

await systemctl --quiet is-failed shop
systemctl start apport
record apport-started cat $PATTERN /proc/sys/kernel/core_pipe_limit /run/apport
systemctl stop apport
record apport-stopped cat $PATTERN /proc/sys/kernel/core_pipe_limit /run/apport
systemd-run --quiet --unit steady -p DynamicUser=yes subject name=steady say=first-words fds=60 wait
await has_bundle steady
record units systemctl start inquest-prune inquest-ship
record shipped ls /srv/evidence
record announced journalctl --output json --lines 1 INQUEST_KIND=crash
record journal journalctl --quiet --output cat --identifier inquest

record purge dpkg --purge inquest
record restored cat $PATTERN
record left sh -c 'ls /etc/sysctl.d /etc/systemd/system /etc/systemd/system/*.wants; pidof inquest'
keep unit
