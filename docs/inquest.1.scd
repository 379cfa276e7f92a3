inquest(1)

# NAME

inquest - collect the evidence of a crash or an incident in one sealed bundle

# SYNOPSIS

*inquest* _COMMAND_ [_OPTION_]... [_OPERAND_]...

# DESCRIPTION

*inquest* freezes a process's identity, namespaces, cgroup counters, pressure,
stacks, core and binaries into one encrypted, signed file, which can be read and
debugged on another machine.

A bundle has three parts. _memory_ holds the core and all else that can hold
customer data; _binaries_ the executable and its libraries; _triage_ the rest.
A full reader opens all three, and a triage reader the last two.

_BUNDLE_ is a path, here or on an rclone remote; *-* for standard input; or the
start of an id in the store. Where it is optional, the default is the newest in
the store.

Every command takes *--store* _DIR_ and *-h*, *--help*. One that prints facts
takes *--json*. *inquest --version* prints the version.

# CAPTURING

These commands print the bundle's path on standard output, and all else on
standard error. If no reader is named anywhere, they make the key _identity_,
encrypt to it, and say so.

*-o*, *--output* _FILE_
	Write there, and not to the store; *-* is standard output. A file that
	is not empty is never replaced.

*-r*, *--reader* _KEY_|_FILE_
	Who may read everything, in place of the config's *full*. An age or
	ssh-ed25519 public key, or a file of them. Repeatable.

*--triage-reader* _KEY_|_FILE_
	Who may read all but memory, in place of the config's *triage*.

*--core* full|stacks|none, *--staging* _SIZE_
	As in *inquest.conf*(5).

*--require-core*
	Exit 1 unless the core is complete. The bundle is written all the same.

*--reason* _TEXT_, *--incident* _ID_
	Recorded in the evidence. The incident is also in the clear label.

## snapshot PID|NAME

Capture a running process, which lives on. A name that fits several processes
lists them. The stop makes the calls that *signal*(7) lists, such as
*epoll_wait*(2), return EINTR.

*--unit* _UNIT_, *--container* _ID_
	In place of the operand: the process from which the others in that
	systemd unit or container descend.

*--for* _DURATION_
	Sample counters for that long before the stop. The default is 1s, and 0
	samples nothing.

*--max-pause* _DURATION_
	Let the process go after that long, and keep only its stacks.

*--fork*
	Stop the process only to have it make a copy-on-write clone, and read
	the clone. Where that is not safe, the ordinary copy is used, and the
	reason is printed.

*--profile*, *--profile-rate* _HZ_
	Sample its stacks during the interval, by default 99 times a second.

*--trace* _LIST_
	Trace some of sched, syscalls (or only file, net, futex) and marks
	during the interval. A mark is the program's own call of
	lseek(-7777, _OPERATION_, _KIND_), where _KIND_ is 1 to 4 for begin,
	end, send and receive.

*--probe* [_LIBRARY_:]_SYMBOL_
	Count and time the calls of a function during the interval. Repeatable.

## watch

Keep a history of each target's counters, which every bundle of it then has, and
take a snapshot when a condition holds. With no target named, run the config's
watch sections; SIGHUP reloads them. It takes the options of *snapshot*.

*--cgroup* _PATH_, *--name* _NAME_, *--unit* _UNIT_, *--container* _ID_
	What to watch, now and when it appears. _PATH_ may be a pattern.

*--pid* _PID_
	Watch that process, until it ends.

*--when* _CONDITION_, *--cooldown* _DURATION_, *--max-per-hour* _N_
	As in *inquest.conf*(5).

*--count* _N_
	End after that many captures, and exit 1 if one failed.

## run -- COMMAND...

Run a command, and capture it or any of its descendants when a signal is about
to kill it with a core. This needs no root and no core_pattern. Standard output
is the command's, so a bundle's path goes to standard error. With *-o* _FILE_,
later crashes go to _FILE_.2, _FILE_.3 and so on.

The exit status is the command's, or 128 plus its signal; 125 if *run* itself
fails, 126 if the command cannot be run, and 127 if it is not found.

The command is traced. Unless *run* is root, setuid programs in it gain no
privilege. LeakSanitizer fails in it (set ASAN_OPTIONS=detect_leaks=0), and no
debugger can attach to it. While one process's bundle is being written, another
that gets a signal or forks waits for that to end. Descendants that outlive the
command are let go.

## import CORE|-

Seal a core that exists already, byte for byte. It may be compressed with zstd,
lz4, xz, gzip or bzip2. A local binary is taken only if it matches the core, and
if the core's owner may read it; for a core from a pipe, if anyone may.

*--exe* _FILE_
	The executable, if it is not where the core says.

*--sysroot* _DIR_
	The folder in which the core's paths begin.

## crash KEY=VALUE...

The kernel's entry point, as *install* sets it up. It reads a core from standard
input, and logs to the kernel's log. The keys are the letters of the specifiers
in *core*(5) (P, I, u, g, s, d, F, e), and _home_ and _store_.

# READING

Each of these checks the signatures, and the hash of all that it reads, before
it acts. Only *open*, and *-o*, write plaintext to disk.

*-i*, *--identity* _FILE_
	A private key: an age identity, with or without a passphrase, or an
	ssh-ed25519 key. One of the latter that has a passphrase needs
	*age*(1). *-* is standard input. Repeatable. The default is _identity_.

*--trust* _FILE_
	Exit 4 unless every signer is in the file, or is our own key.
	Repeatable. The default is _trusted_, if there is one.

*--from* _REMOTE_
	Look for _BUNDLE_ in that rclone remote, in place of the store. Only the
	ranges that are read are fetched.

*--debug-dir* _DIR_
	Look there for debug files that the bundle lacks. They are matched by
	build ID. Repeatable.

## show [BUNDLE]

Say what happened, where, and what to run next.

## stack [BUNDLE]

Print the stacks of all threads, grouping those that are the same.

*--folded*
	Print the profile instead, a line for each distinct stack.

## timeline BUNDLE...

Print the main events of the bundles in order, or with *-o* _FILE_ write all of
them as a trace that Perfetto opens. It says how it corrected each host's clock,
and what it could not order.

## diff BUNDLE BUNDLE

Say whether it is the same process, what grew and how fast, which threads did
not move, and which binaries changed.

## report [BUNDLE] -o FILE

Write one self-contained HTML page. It holds nothing of the memory part.

## debug [BUNDLE] [-- ARGS...]

Start a debugger on the bundle's core and its own binaries, with _ARGS_ added.
Nothing from the bundle is run, and no init file of yours is read. The plaintext
is kept in memory, and goes when the command does.

*--debugger* _PROGRAM_
	gdb, the default, or lldb.

*--scratch* _DIR_
	Keep the plaintext there, if it does not fit in memory.

## open BUNDLE DIR

Extract the parts that your keys open into a new or empty folder.

*--core-only*
	In place of _DIR_: write the core alone, to *-o* _FILE_.

# KEYS AND CUSTODY

## keygen

Write a new key to _identity_, or to *-o* _FILE_, and print its public half.

*--passphrase*
	Protect it with one, and write the public half beside it as _.pub_.
	Without a terminal, a passphrase is read from standard input.

## verify BUNDLE

Check every byte, and print the signer, the parts and the custody chain. It
needs no key.

## share BUNDLE -r KEY -o FILE

Write a copy for new readers, in place of the old ones but for escrow, and add a
signed custody record with *--reason*.

*--parts* _LIST_
	Some of memory, binaries and triage, with commas. The default is all
	that your keys open.

# THE STORE

## list [MATCH]

A number matches a PID, text with a slash the executable's path, and anything
else a name, unit, host, id or fingerprint. It needs no key, and in the store it
checks no signature.

*-S*, *--since* _TIME_, *-U*, *--until* _TIME_
	Such as "2026-12-25 04:00", yesterday, or 2h for two hours ago.

*-n* _COUNT_, *-1*, *--reverse*
	Only the newest few, or the newest one; the newest first.

*--incident* _ID_
	Only the bundles of that incident.

*--group*
	One line for each fingerprint, with its count, and when it was first and
	last seen. Crashes whose bundles have been deleted still count.

*--from* _REMOTE_
	List that rclone remote and the folders beneath it, with each bundle's
	host, or each group's number of hosts.

## pin, unpin, rm BUNDLE...

Exempt bundles from retention, end that, or delete them. One that is pinned, or
open in another command, is never deleted.

## prune

Enforce the store's limits now. Each capture into the store does so too.

*--dry-run*
	Only say what would go.

## ship

Upload the bundles that the config's *ship-to* lacks, through *rclone*(1), and
print their paths there. Each is read back before it counts as shipped. It is
safe to kill and to repeat, never replaces a remote bundle, and exits 1 if any is
left.

*--to* _REMOTE_
	That remote, in place of *ship-to*.

# THE HOST

## install

Become the kernel's crash handler, now and at each boot. *-r* writes the default
readers to the config.

## uninstall

Restore the handler that was there. Bundles and keys stay.

## doctor [PID]

Check the set-up, and exit 1 if a crash would be lost. With a PID, say which
rule and readers that process would get, and why.

*--test*
	Crash a child for real, and check its bundle.

# EXIT STATUS

[[ 0
:[ Done, perhaps with gaps in the evidence
|  1
:  Failed
|  2
:  Wrong usage or config
|  3
:  None of the keys opens it
|  4
:  Damaged, not authentic, or not a bundle

# FILES

_inquest.conf_, _identity_, _signing.key_, _signing.pub_, _trusted_ and
_rclone.conf_ are in /etc/inquest for root, and in $XDG_CONFIG_HOME/inquest for others. The store is
/var/lib/inquest, or $XDG_DATA_HOME/inquest. Reading commands also search the
system's store, if they may.

# ENVIRONMENT

*INQUEST_HOME*
	One folder for all of those files, with the store in its _store_.

*DEBUGINFOD_URLS*
	Servers that reading commands ask for debug files. Capturing never uses
	the network.

*RCLONE_CONFIG*
	In place of _rclone.conf_. With neither, rclone uses its own.

*TMPDIR*
	Where a bundle waits, encrypted and unnamed, on its way through a pipe.
	The default is /var/tmp.

*NO_COLOR*
	Print no bold text.

# SEE ALSO

*inquest.conf*(5), *core*(5), *age*(1), *minisign*(1), *gdb*(1), *rclone*(1)
