inquest.conf(5)

# NAME

inquest.conf - who reads bundles, how long they stay, and how they are captured

# SYNTAX

Lines are _[SECTION]_ or _KEY = VALUE_. A comment begins at a ; or # that starts
the line or follows white space, outside quotes. Letter case, indentation, line
ends, a byte order mark and quotes around a value do not matter.

A _SIZE_ is such as 512M, 2G or "1.5 GiB", always in powers of 1024. A
_DURATION_ is such as 90s, 1h30m or "2 days". Either may be *max*, for no limit.

A fault names the file and the line, and a command that needs the config exits 2;
reading a bundle does not. The crash handler logs the fault, and uses the last
config that worked; if there is none, it keeps a label alone. Root refuses a config or key file that others can write.

# [readers]

Each value is an age or ssh-ed25519 public key, or a file of them, such as an
authorized_keys. A relative name is beside the config. Repeat a line for more.

*full*
	May read everything.

*triage*
	May read all but memory. If only these are named, no memory is kept.

*escrow*
	May read everything, in every bundle. No rule, flag or share removes it.

# [store]

*max-use* = 10%
	The most that bundles take: a size, or a share of the file system.

*keep-free* = 1G
	What is left free on the file system. Unless it is set, it is at most a
	twentieth of it. A label alone, of 4 KiB, is written even past these.

*keep* = 90d
	After this, a bundle is deleted. A month is 30 days. 0 and 3M are refused,
	since other tools read them as for ever and as months.

*keep-memory* = 14d
	After this, its memory part is.

*group*
	A group that may list and copy the bundles.

*ship-to*
	The rclone remote that *inquest ship* uploads to. When room is short,
	bundles that have been shipped go first.

# [capture]

*core* = full
	Or *stacks*, for a core without the heap, or *none*.

*staging* = 25%
	The memory that all captures together may use, so as to copy a process
	and let it go before compressing: a size, or a share of what is
	available to us. A larger core is compressed while the process waits.

*max-core* = 32G
	Of real pages. Above it, the core has stacks only.

*max-pause* = 5s
	The longest that a live process is stopped.

*max-hold* = 2m
	The longest that a crashed process, or a clone, is kept.

*ignore-core-limit* = no
	A hard RLIMIT_CORE of 0 asks that none of a process's memory be kept.
	With yes, it is kept all the same. The soft limit never matters.

*attach*
	A command whose output goes into the memory part; repeat the line for
	more. It is split at white space, outside quotes, and run with no shell
	for at most 5 s and 1 MiB. Its environment is PATH and the label's
	values: INQUEST_PID, INQUEST_UNIT, INQUEST_PROGRAM and so on. Some of
	those are the process's own text, so quote them in a script.

*on-capture*
	A command to run, likewise, after a bundle is stored. It also gets
	INQUEST_BUNDLE, the path, and INQUEST_LABEL, as JSON. It has 30 s. Its
	failure is logged, and loses nothing.

*metrics-file*
	A file to keep in Prometheus's text format, for node_exporter:
	inquest_captures_total, inquest_drops_total, inquest_degraded_total,
	inquest_hold_seconds_total, and inquest_store_bundles, inquest_store_bytes
	and inquest_store_max_bytes.

# [recorder]

*sample-every* = 1s, *history* = 10m
	How often *inquest watch* samples each target, and for how long it keeps
	that. A ring keeps the size that it was made with.

# [watch NAME]

*cgroup*, *unit*, *container*, *name*, *pid*
	What to watch. Each adds targets. *cgroup* may be a pattern.

*when*
	_METRIC_ > _VALUE_ [for _DURATION_], or with <; *oom-kill*; or *every*
	_DURATION_. Any of several fires the watch: repeat the line, or put "or"
	between them. The metrics are cpu, cpu.throttled, cpu.pressure,
	memory.pressure and io.pressure, in percent; memory, as a size or a
	percentage of the limit; fds and threads; and blocked, as a duration.

*cooldown* = 5m
	Before the same condition may fire again on the same target.

*max-per-hour* = 12
	The most captures that this watch makes.

*for* = 1s, *fork* = no, *profile* = no, *profile-rate* = 99, *trace*, *probe*
	As the options of *snapshot*. A watch may also set *core*, *staging*,
	*max-core*, *max-pause* and *on-capture*.

# [rule NAME]

A process gets the first rule whose match keys all hold. The rule replaces only
the keys that it sets, of *full*, *triage* and those of [capture]. A privileged
or unverified process gets the default readers, whatever its rule.

A match key may be repeated, and holds if any of its values does. Patterns are
those of the shell, in which \* also matches a slash.

*unit*
	The host's systemd unit; ".service" may be left out.

*cgroup*
	The cgroup's path, or that of an ancestor.

*exe*
	The executable's path, as the process sees it. A user who can make a
	mount namespace can choose it, so add *uid* or *unit*.

*uid*
	The real user, by name or number.

*container*
	The container's id, its first 12 digits or more, the pod's uid, or
	_NAMESPACE_/_POD_.

# EXAMPLE

```
[readers]
full   = /etc/inquest/platform.keys
triage = /etc/inquest/oncall.keys

[capture]
attach = sh -c 'journalctl -n 200 _PID="$INQUEST_PID"'

[rule payments]
unit = payments*.service
full = /etc/inquest/payments.keys
```

# SEE ALSO

*inquest*(1)
