#!/bin/sh
# Runs /script, and hands /out back as a tar on the first disk.
exec 3<>"/dev/${port:-ttyS1}"
stty raw -echo <&3
sh /script </dev/null >&3 2>&3 3>&-
echo $? >/out/.status
stty raw <&3 # waits for the output to drain
tar -cf /dev/vda -C /out . && sync
