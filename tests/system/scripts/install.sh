# shellcheck shell=dash source=tests/guest/scripts/common.sh
# The first boot.
. /common.sh
rmdir /etc/inquest
echo 'kernel.core_pattern = /var/crash/core.%e' >/etc/sysctl.d/50-old.conf
systemctl restart systemd-sysctl
cp /payload/subject /usr/local/bin

record dpkg dpkg -i /payload/inquest.deb
record untouched cat /proc/sys/kernel/core_pattern
record readme sh -e /payload/readme

# Debian has no apport. This unit changes the sysctls as Ubuntu's does.
cat >/lib/systemd/system/apport.service <<'UNIT'
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=sh -c 'cd /proc/sys/kernel; echo "|/apport" >core_pattern; echo 10 >core_pipe_limit; echo started >/run/apport'
ExecStop=sh -c 'cd /proc/sys/kernel; echo core >core_pattern; echo 0 >core_pipe_limit; echo stopped >/run/apport'
[Install]
WantedBy=multi-user.target
UNIT
record before-apport inquest doctor
record install inquest install -r /keys/owner
rm -r "$STORE"/*.inquest

cat >/etc/systemd/system/shop.service <<UNIT
[Unit]
After=apport.service
StartLimitBurst=2
StartLimitIntervalSec=1h
[Service]
ExecStart=/usr/local/bin/subject say=last-words null
Restart=always
DynamicUser=yes
[Install]
WantedBy=multi-user.target
UNIT
cat >>/etc/inquest/inquest.conf <<CONFIG
[store]
ship-to = /srv/evidence
[watch steady]
unit = steady
when = fds > 50
fork = yes
CONFIG
record enable systemctl enable apport shop inquest-watch inquest-ship.timer inquest-prune.timer
