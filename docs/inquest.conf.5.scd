inquest.conf(5)

# NAME

inquest.conf - who can read bundles, how long they are kept, and how they are captured

# SYNTAX

Each line is _[SECTION]_ or _KEY = VALUE_. A comment begins at a ; or # that
starts the line or follows white space, outside quotes. Indentation, CRLF line
ends, a byte order mark and quotes around a value are ignored. Section types, keys
and units are case-insensitive; paths and patterns are not. A repeated key
replaces the earlier value, unless it is described as repeatable.

A _SIZE_ looks like 512M, 2G or "1.5 GiB", always in powers of 1024. A _DURATION_
looks like 90s, 1h30m or "2 days"; a month is 30 days. Either may be *max*, for no
limit.

An error in the config is reported with its file and line, and a command that
needs the config exits 2 (*run* exits 125). The commands that only read a bundle
do not need the config; *share* does. The crash handler logs the error and uses
the last config that worked. If there was none, it stores only the bundle's label.

When run as root, *inquest* refuses a config or key file if another user owns, or
can write to, the file or its directory. The user who ran *sudo*(8) may own them.

# [readers]

Each reader is an age or ssh-ed25519 public key, or a file of such keys, such as an
authorized_keys file. A relative path starts at the config's directory. The three
kinds of reader are repeatable.

*full*
	These readers can open every part.

*triage*
	These readers can open every part except memory. If there is no *full* or
	*escrow* reader, bundles have no memory part.

*escrow*
	These readers can open every part of every bundle. No rule, option or
	*inquest share* removes them.

*fail-closed* = no
	What to do when a rule may match but *inquest* cannot tell, as when a pod's
	names cannot be read. With no, the rule is passed over. With yes, each part
	is encrypted only to those who would read it whether or not the rule
	matched, and is not kept if there are none; the rule's *core* and
	*ignore-core-limit* also apply, if they keep less. Either way, the bundle
	has a gap that names the rule. Imports are not affected.

# [store]

*max-use* = 10%
	The most space that bundles may take: a size, or a percentage of the file
	system. The store's reserve for a full disk, at most 32 MiB, counts too.

*keep-free* = 1G
	The space to leave free on the file system: a size or a percentage. On a
	file system under 20 GiB, the default is 5% of it. A bundle that is only a
	label (about 4 KiB) is written even if it exceeds *max-use*. If
	not even the stacks fit above *keep-free*, the bundle goes into the store's
	reserve, or waits under /run.

*keep* = 90d
	Bundles older than this are deleted. A jump of the wall clock does not
	make them older.

*keep-memory* = 14d
	Bundles older than this lose their memory part. Here and in *keep*, values
	like 0 and 3M are refused as ambiguous: other tools read them as "forever"
	and "three months".

*group*
	A Unix group whose members may list the store and copy its bundles.

*ship-to*
	The rclone remote to which *inquest ship* uploads. When the store is full,
	bundles that have been shipped are evicted first.

*dedupe* = no
	Keep each binary once for each set of readers, in the folder _objects_ of
	the store and of the remote. A bundle then needs that folder beside it,
	until *inquest share* makes a whole copy, and has format 2.

# [capture]

*core* = full
	*full*; *stacks*, for a core without the heap; or *none*. With *none*, the
	memory part still has the environment, arguments and logs.

*staging* = 25%
	The RAM that all of one user's captures may use together for staging:
	copying a process's memory, so that the process can be released before the
	copy is compressed. The value is a size, or a percentage of the memory
	available to *inquest*. A core that does not fit is compressed while the
	process waits. The default does not limit *--low-pause*.

*max-core* = 32G
	The largest core, counting only pages that the process has touched. A
	larger process gets a core with only its stacks. A core that has to be read
	from the kernel's pipe is truncated instead. Imports have no such limit.

*max-pause* = 5s
	The longest that a snapshot may keep a running process stopped.

*max-hold* = 2m
	The longest that a crashed process, or its memory, is kept; that the clone
	of *--fork* is kept alive; or that a pre-copy may take.

*early-release* = auto
	Whether a crashed process is reaped before its memory is read, so that it
	can restart at once: *auto*, *always* or *never*. Its memory stays charged
	to its cgroup meanwhile. With auto, it is held instead if a limit has no room
	for a restart, or if its address space keeps a lock, a System V segment, an
	io_uring, huge pages or a device. If room runs short after the release, the
	memory is given up, and the core has only the stacks.

*ignore-core-limit* = no
	By default, a process whose hard RLIMIT_CORE is 0 gets no memory part. With
	yes, that limit is ignored. The soft limit is always ignored.

*hide-arguments* = no
	By default, triage readers see the process's arguments, with obvious secrets
	masked. With yes, the arguments are only in the memory part. A rule's yes
	applies even if that rule only may match.

*attach*
	A command whose standard output and standard error go into the memory part.
	Repeatable. The line is split at white space outside quotes, and run without
	a shell, as the user that *inquest* runs as. The command is killed after 5 s
	or 1 MiB of output. It is not run for an import or an OOM kill.

	The command's environment has only a fixed PATH and the label's values:
	INQUEST_PID, INQUEST_UNIT, INQUEST_PROGRAM and so on. The captured process
	controls some of these values, so quote them in a script.

*on-capture*
	A command to run after a bundle has been written to the store. It is run
	like *attach*, but has 30 s, and also gets the variables below. None of them
	comes from the memory part. If the command fails, the failure is logged and
	the bundle is kept.

	INQUEST_BUNDLE is the bundle's path. INQUEST_TITLE names the cause and the
	program's own frame. INQUEST_FINDING and INQUEST_SUMMARY are the first
	finding's id and text. INQUEST_FRAMES has the top five frames of a crash.
	INQUEST_NEW is yes if the store had not counted its INQUEST_FINGERPRINT, and
	else no. INQUEST_VERSION is the program's. What is not known is not set.
	INQUEST_LABEL is the label as JSON, and INQUEST_EVENT all of this as JSON.

*journal* = yes
	Log the same variables, but for the two in JSON, as fields of an entry in
	systemd's journal. Whoever reads the journal then sees those frames.

*metrics-file*
	The absolute path of a file that *inquest* keeps up to date in Prometheus's
	text format, for node_exporter. It has inquest_captures_total,
	inquest_drops_total, inquest_new_crashes_total, inquest_degraded_total,
	inquest_hold_seconds_total,
	inquest_store_bundles, inquest_store_bytes and inquest_store_max_bytes.

# [recorder]

*sample-every* = 1s
	How often *inquest watch* samples each target.

*history* = 10m
	How far back each target's history goes, up to 4,096 samples. Reloading the
	config does not resize the history of a target that is already watched.

# [watch NAME]

*cgroup*, *unit*, *container*, *name*, *pid*
	The targets: cgroups that match a glob (in which \* does not match a slash),
	the cgroup of a systemd unit or of a container id, every process of a name,
	or one process. Repeatable: each line adds targets.

*when*
	A condition that triggers a capture. It has one of these forms:

	- _METRIC_ > _VALUE_ [for _DURATION_]
	- _METRIC_ < _VALUE_ [for _DURATION_]
	- *oom-kill*
	- *every* _DURATION_

	To trigger on any of several conditions, repeat the line, or separate them
	with "or" or a comma. The metrics are cpu, cpu.throttled, cpu.pressure,
	memory.pressure and io.pressure (percentages); memory (a size, or a
	percentage of the limit); fds and threads (counts); and blocked (a
	duration).

*cooldown* = 5m
	The least time between two captures for the same condition and target. It
	does not apply to *every*.

*max-per-hour* = 12
	The most captures that this watch makes in any hour, over all its targets.

*for* = 1s, *low-pause* = no, *fork* = no, *profile* = no, *profile-rate* = 99, *trace*, *probe*
	As the *snapshot* options of the same names in *inquest*(1).

A watch may also set *core*, *staging*, *max-core*, *max-pause* and *on-capture*.
These override both [capture] and the process's rule.

# [rule NAME]

A rule gives some processes their own readers or capture settings. A process gets
the first rule in which every match key below matches. A rule may set *full*,
*triage*, *fail-closed* and any key of [capture] except *metrics-file*. Keys that it
does not set keep their values from [readers] and [capture]. A privileged or
unverified process never gets a rule's readers; it gets those of [readers].

Each match key is repeatable, and matches if any of its values does. Values other
than *uid* are shell patterns, in which \* also matches a slash.

*unit*
	The process's systemd unit on the host; ".service" may be left out.

*cgroup*
	The path of the process's cgroup, or of an ancestor of that cgroup. A user
	can make any name beneath a cgroup of theirs, so do not begin with \*.

*exe*
	The executable's whole path, as the process sees it. A user who can create
	a mount namespace can fake this path, so combine *exe* with *uid* or *unit*.

*uid*
	The process's real user, by name or number.

*container*
	The container's id or a prefix of 12 or more digits, the pod's uid, or
	_NAMESPACE_/_POD_. An id in a cgroup that is delegated, as a rootless
	container's is, matches only if the rule also has *uid*.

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
