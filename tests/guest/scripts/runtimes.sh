# shellcheck shell=dash source=tests/guest/scripts/common.sh
. /common.sh
export GOTRACEBACK=crash CANARY=card-4000
cd /tmp || exit
configure
inquest install
shop string 2>/dev/null
keep whole
configure '[capture]' 'core = stacks'
shop string 2>/dev/null
keep stacks
