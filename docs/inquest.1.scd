inquest(1)

# NAME

inquest - collect the evidence of a crash or an incident in one encrypted, signed bundle

# SYNOPSIS

*inquest* _COMMAND_ [_OPTION_]... [_OPERAND_]...

# DESCRIPTION

*inquest* captures a process's identity, namespaces, cgroup counters, pressure
stall information, stacks, core and binaries in one encrypted, signed file: a
_bundle_. A bundle can be read and debugged on another machine.

A bundle has a label, which is not encrypted, and three encrypted parts:

_memory_
	The core, and everything else that can contain customer data.

_binaries_
	The executable and its libraries.

_triage_
	Everything else, such as stack traces and counters.

A _reader_ is a public key that a part is encrypted to. A _full_ reader can open
all three parts, and a _triage_ reader the binaries and triage parts. The _store_
is the directory in which bundles are kept.

_BUNDLE_ is a local path, a path on an rclone remote, *-* for standard input, or
a prefix of the id of a bundle in the store. Where _BUNDLE_ is optional, the
default is the newest bundle in the store.

Every command takes *--store* _DIR_ and *-h*, *--help*. *list*, *show*, *stack*,
*diff*, *heap*, *timeline*, *verify*, *prune*, *ship* and *doctor* take *--json*.
*inquest --version* prints the version.

On a terminal, a long *snapshot*, *import*, *open*, *debug*, *verify* or *ship*
shows a bar on standard error, with the bytes and the time that are left.

# CAPTURING

*snapshot*, *watch* and *import* print each bundle's path on standard output, and
*run* prints it on standard error. All other messages go to standard error. If
neither the config nor an option names a reader, these four commands encrypt to
the key file _identity_ (see FILES). If that file is missing, they create it and
say so. They share these options:

*-o*, *--output* _FILE_
	Write the bundle to _FILE_ instead of the store; *-* is standard output.
	An existing file is replaced only if it is empty.

*-r*, *--reader* _KEY_|_FILE_
	A full reader: an age or ssh-ed25519 public key, or a file of such keys.
	Overrides *full* in the config and in its rules. Repeatable.

*--triage-reader* _KEY_|_FILE_
	A triage reader. Overrides *triage* in the same way. Repeatable.

*--core* full|stacks|none, *--staging* _SIZE_
	Override the settings of the same names in *inquest.conf*(5).

*--require-core*
	Exit 1 unless the core is complete. The bundle is still written.

*--reason* _TEXT_, *--incident* _ID_
	Record these in the triage part. The incident id also goes in the
	unencrypted label.

## snapshot PID|NAME

Capture a running process, which keeps running afterwards. If several processes
match _NAME_, *snapshot* lists them and exits 2. The process is stopped briefly.
Its blocked system calls then go on, except that *epoll_wait*(2) and a few
others return EINTR if they have a timeout. _incident.md_ has the details, and
the cases in which a transfer returns in part.

*--unit* _UNIT_, *--container* _ID_
	Instead of _PID_ or _NAME_: capture the process from which all others in
	that systemd unit or container descend. _ID_ may be a prefix of four or
	more digits.

*--tree*
	Capture every process beneath it too, each in a bundle of its own, with one
	interval and one incident id. An id is made up unless *--incident* gives
	one. With *-o* _FILE_, the bundles go to _FILE_, _FILE_.2 and so on. An
	incident may have 1,000 processes.

*--all*
	Likewise, for every process of that _NAME_, unit or container.

*--for* _DURATION_
	The length of the _interval_: the time before the stop over which
	counters are measured. The default is 1s, and 0 skips the interval.

*--max-pause* _DURATION_
	Resume the process after this long. If the copy is unfinished by then,
	the core has only the stacks. Overrides *max-pause* in the config.

*--low-pause*
	Use the shortest pause that is safe. On Linux 6.7 and later, the memory is
	copied while the process runs, and the process is stopped only for the last
	few pages. Otherwise *snapshot* prints why not, and goes on as with *--fork*.

*--fork*
	Stop the process only long enough for it to make a copy-on-write clone,
	and read the memory from the clone. If cloning is unsafe, *snapshot*
	prints why, and copies the memory during the stop as usual.

*--profile*, *--profile-rate* _HZ_
	Sample the process's stacks during the interval. The rate is 1 to 5000
	samples a second, and 99 by default. *--profile-rate* implies
	*--profile*.

*--trace* _LIST_
	Trace events during the interval. _LIST_ is a comma-separated list of:
	sched (scheduling); syscalls (all system calls); file, net and futex
	(those families of system calls); and marks. A program emits a mark by
	calling lseek(-7777, _OPERATION_, _KIND_), where _KIND_ is 1 for begin, 2
	for end, 3 for send or 4 for receive.

*--probe* [_LIBRARY_:]_SYMBOL_
	Count and time the calls of a function during the interval. Repeatable.

## watch

Record a history of each target's counters, and take a snapshot when a condition
holds. While the watch runs, bundles of a target include its history.

With no target on the command line, *watch* runs the config's [watch] sections,
and SIGHUP reloads the config. With a target, *watch* also takes the options of
*snapshot* and those below.

*--cgroup* _PATH_, *--name* _NAME_, *--unit* _UNIT_, *--container* _ID_
	The targets, whether they exist now or appear later. _PATH_ may be a
	glob. *--cgroup* and *--name* are repeatable.

*--pid* _PID_
	Watch only this process, and exit when it ends.

*--when* _CONDITION_, *--cooldown* _DURATION_, *--max-per-hour* _N_
	As the settings of the same names in *inquest.conf*(5). *--when* is
	repeatable; without it, *watch* only records.

*--count* _N_
	Exit after _N_ captures, with status 1 if any of them failed. *-o* needs
	*--count* 1.

## run -- COMMAND...

Run a command. When a signal that dumps core is about to kill the command or one
of its descendants, or when seccomp kills one of their threads, capture that
process. *run* needs neither root nor a
core_pattern. Standard output belongs to the command, so *-o* must name a file.
With *-o* _FILE_, later crashes go to _FILE_.2, _FILE_.3 and so on.

*--on-exit* crash|failure|never
	Which exits are captured too. With _crash_, the default, those after which
	a runtime has reported an uncaught exception or a panic on standard error,
	or a sanitizer an error. With _failure_, also the command's own with any
	status but 0. Except with _never_, a standard error that is no file passes
	through a pipe or a pseudo-terminal; _incident.md_ has the details.

*--timeout* _DURATION_
	If the command is still running after this long, take a snapshot of it and
	of all beneath it, as one incident. Then send them SIGTERM, and 2 s later
	SIGKILL, and exit 124.

The exit status is the command's, or 128 plus the number of the signal that
killed the command. It is 1 if *--require-core* is not met, 125 if *run* itself
fails (also for wrong usage or a broken config), 126 if the command cannot be
executed, and 127 if the command is not found. If SIGINT kills the command,
*run* dies of SIGINT too, which a shell reports as 130.

*run* stops and continues with the command, and passes on SIGHUP, SIGINT,
SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH and the signals of job
control.

If *run* cannot write a signing key, it signs each bundle with a key made for
that bundle. If it cannot write the default store, or the identity that it needs
when no reader is named, it uses a new folder in $TMPDIR, _/tmp_ or _/dev/shm_,
and prints the path.

*run* traces the command with *ptrace*(2), which has these effects:

- Setuid programs gain no privilege, unless *run* runs as root.
- No debugger can attach, and LeakSanitizer fails (set
  ASAN_OPTIONS=detect_leaks=0).
- While one process's bundle is being written, any other traced process that
  forks, exits or receives a signal waits until the bundle is finished.
- A signal that the command ignores affects a blocked system call as *snapshot*
  does.

After a seccomp filter kills a process, the kernel also dumps its core as it
would without *run*.

Descendants that outlive the command are detached, and keep running.

## import CORE|-

Make a bundle from an existing core file, which is stored byte for byte. The
file may be compressed with zstd, lz4, xz, gzip or bzip2.

A truncated core is kept as far as it goes, compressed or not, and the bundle
lists the addresses that it lacks. *gcore*(1) writes the registers last, so its
truncated cores usually have no stacks. A core that ends within its headers,
or within notes that come before its memory, is refused.

*import* adds each local binary that matches the core. If the core has no ELF
headers, a binary is matched by its layout, and is marked as unverified. When root runs *import*,
it reads the binaries as the core file's owner or, if root owns the file, as the
user named in the core. For a core from a pipe without *--sysroot*, it reads them
as user 65534 (nobody).

*--exe* _FILE_
	The executable, if it is not at the path that the core records. This file
	is read with your own permissions.

*--sysroot* _DIR_
	Resolve the paths in the core under _DIR_.

## crash KEY=VALUE...

The crash handler, which the kernel runs after *install*. It reads a core from
standard input, and logs to the kernel log. It takes none of the capturing
options, and never creates _identity_. The keys P, I, u, g, s, d, F and e carry
the *core*(5) specifiers of the same letters; _home_ and _store_ stand for
*INQUEST_HOME* and *--store*.

Before Linux 5.3, the kernel splits a process's name into arguments. So the words
after e are taken as part of the name, up to the first that has a slash, which no
name can have. In a pattern of your own, put e last, and add no other specifier
that a process controls, such as %h or %E.

## listen

Take crashes from the socket _/run/inquest-coredump_, to which the kernel
connects after *install --socket*. Each is handled as by *crash*, in a process
of its own, and the path of its bundle is printed. *listen* needs root, uses
a socket that systemd passes to it, and ends on SIGINT, SIGTERM or SIGHUP.
A second listener takes over from the first without losing a crash.

# READING

These commands check a bundle's signatures, and the hash of every block that they
read, before using it. Only *open*, *-o* and *--scratch* write plaintext to disk.
*verify* and *share* take the first three options too.

*-i*, *--identity* _FILE_
	A private key: an age identity, with or without a passphrase; that of an age
	plugin; or an ssh-ed25519 key. An SSH key with a passphrase needs the *age*(1) program.
	*-* is standard input. Repeatable. The default is the file _identity_.

*--trust* _FILE_
	Exit 4 unless every signature on the bundle is by a key in _FILE_ or by
	your own signing key. Repeatable. The default is the file _trusted_, if it
	exists.

*--from* _REMOTE_
	Look for _BUNDLE_ in this rclone remote instead of the store. Only the
	byte ranges that the command needs are fetched.

*--salvage*
	Use what is intact of a damaged bundle. The command first checks the whole
	bundle, and lists on standard error the files, byte ranges and core
	addresses that are _lost_ or _unsigned_. A range excludes its end. The exit
	status is 4 if there is any damage.

	Lost files are left out, and lost bytes read as zeros, also in a debugger.
	Unsigned content is authenticated only by the cipher, so *--trust* says
	nothing about it. A bundle that is cut short has usually lost its label, and
	all that is left of it is unsigned. An intact signature by an untrusted key
	is still refused. An SSH key with a passphrase opens only intact parts.

*--debug-dir* _PATH_
	Take the debug files and binaries that the bundle lacks from _PATH_, matching
	them by build ID. _PATH_ is a file, a folder that is searched at any depth, a
	tarball, a zip file or a package. Repeatable. *diff*, *logs* and *open* do not take this option.

## show [BUNDLE]

Summarize what happened and where, and suggest the commands to run next.

The message of an exception or a panic, and the last lines that the process wrote,
can hold the service's data, so they are in the memory part. *show* prints them if
a key opens that part.

*--data*
	Put that message into the output of *--json* too.

*--incident* _ID_
	Instead of _BUNDLE_: give one answer for all the bundles of this incident.
	One that cannot be read is left out, as a gap. *report* and *timeline* take
	this option too.

## logs [BUNDLE]

Print what the process last wrote, and the bundle's other logs. Control characters
but tabs are escaped. It needs the memory part.

## heap [BUNDLE [LATER]]

Say what fills the memory: malloc's blocks by size, the objects of C++, CPython
and HotSpot by type, Go's size classes, and the mappings. With _LATER_, say what
grew between the two bundles. It needs the memory part, with a whole core.

## stack [BUNDLE]

Print the stacks of all threads and goroutines, grouping those whose stacks are
alike. For Python, Go, Java, JavaScript, C++ and Rust, the frames of the runtime
and its standard library are folded.

*--native*
	Fold nothing.

*--folded*
	Print the bundle's profile instead, as folded stacks: one line for each
	distinct stack.

## timeline BUNDLE...

Print the main events of the bundles in time order. With *-o* _FILE_, write all
their events as a trace that Perfetto can open. *timeline* also reports how it
corrected each host's clock, and which events it could not order.

## diff BUNDLE BUNDLE

Compare two bundles: whether they are of the same process, what grew and how
fast, which threads made no progress, and which binaries changed.

## report [BUNDLE] -o FILE

Write one self-contained HTML page, which contains nothing from the memory part.
It leads with the cause and the chain of waits, and folds the idle threads.

*--data*
	Include the message of an exception or a panic, and the last lines that the
	process wrote, which are from that part.

## debug [BUNDLE] [-- ARGS...]

Start a debugger on the bundle's core and binaries, with _ARGS_ added to its
command line. The debugger runs no script from the bundle, and reads none of your
init files. The decrypted files are kept on a tmpfs, and deleted when *debug*
exits. If the debugger fails, the exit status is 1.

*--debugger* _PROGRAM_
	gdb, the default, or lldb.

*--scratch* _DIR_
	Keep the decrypted files under _DIR_ instead. Use this when they do not
	fit in memory.

## open BUNDLE DIR

Extract the parts that your keys can open into a new or empty directory. With
*--salvage*, the list of any damage is saved there as _DAMAGE.json_.

*--core-only*
	Instead of _DIR_: write only the core, to *-o* _FILE_.

# KEYS AND CUSTODY

## keygen

Write a new private key to the file _identity_, or to *-o* _FILE_, and print its
public key.

*--passphrase*
	Encrypt the private key with a passphrase, and write the public key to a
	file of the same name plus _.pub_. Without a terminal, the passphrase is
	read from standard input.

## verify BUNDLE

Check the whole bundle against its signatures, and print the signer, the parts
and the custody chain. *verify* needs no private key. But of a part that has been
deduplicated or rekeyed, only a reader's key can show that its content is what
the host signed; *verify* says whether it has checked that.

*--salvage*
	List all the damage, as the reading commands do. Your keys are used to
	tell which files it is in.

## share BUNDLE -r KEY -o FILE

Write a copy of the bundle for the readers given with *-r* and
*--triage-reader*. They replace the old readers, except for escrow keys. The copy
gets a signed custody record, which includes the text of *--reason* unencrypted.

*--parts* _LIST_
	The parts to copy, separated by commas: memory, binaries, triage. The
	default is every part that your keys can open. The memory part is copied
	only if *-r* names a full reader.

*--redact*
	Write a new bundle, signed only by you, without the memory part, the
	kernel's files, host and pod names, arguments, environment and socket
	addresses.

*share* first says what the new reader will see. The copy of a deduplicated
bundle is whole.

## rekey [BUNDLE]...

Replace a reader in stored bundles, by default in all that it can read, and print
their paths. Each part that it could read is encrypted again with a fresh file
key, for its other readers and those given with *-r*. You need a key that opens
those parts. *rekey* takes *-i*, *--trust*, *--from*, *--incident* and *--reason*.
It is safe to kill and to rerun. Copies that were taken before stay open.

*--remove* _KEY_|_FILE_
	The public key to retire. Repeatable. If it is an escrow key, the keys of
	*-r* take that role.

# THE STORE

## list [MATCH]

List the bundles in the store. A _MATCH_ that is a number selects a PID, and one
with a slash selects an executable's path. Any other _MATCH_ selects a program
name, unit, host name, fingerprint, or id (at least its first eight digits).
*list* needs no key, and does not check the signatures of bundles in the store.

*-S*, *--since* _TIME_, *-U*, *--until* _TIME_
	Only bundles from this period. Examples of _TIME_: "2026-12-25 04:00",
	yesterday, or 2h for two hours ago.

*-n* _COUNT_, *-1*
	Only the newest _COUNT_ bundles, or only the newest one.

*--reverse*
	Print the newest first.

*--incident* _ID_
	Only the bundles of this incident.

*-r*, *--reader* _KEY_|_FILE_
	Only the bundles of which this key can read some part, as they say
	themselves.

*--group*
	Print one line for each crash fingerprint, with its count, when it was
	first and last seen, its most complete bundle and its trend. With a triage
	key (*-i*, *--trust*), also its title, and the builds in which it was first
	and last seen. Crashes whose bundles have been deleted count too, unless you
	give *--since*, *--until*, *--incident* or *-r*.

*--from* _REMOTE_
	List this rclone remote and its subdirectories instead of the store, and
	add a column: each bundle's host, or each group's number of hosts.

## pin, unpin, rm BUNDLE...

*pin* exempts bundles from retention, *unpin* ends the exemption, and *rm* deletes
them. A bundle that is pinned, or open in another command, is never deleted.

*--incident* _ID_
	Instead of _BUNDLE_: all the bundles of this incident.

*--memory*
	For *rm*: delete only the memory part, and add a custody record with the
	text of *--reason*.

*--from* _REMOTE_
	For *rm*: delete on this remote, and not in the store.

## prune

Delete whatever exceeds the store's age and size limits. A capture into the store
enforces the same limits.

*--dry-run*
	Only print what would be deleted.

*--from* _REMOTE_
	Instead, apply *keep-memory* to this remote, and delete the objects there
	that no bundle needs.

## ship

Upload, through *rclone*(1), each bundle that has not yet been shipped to the
config's *ship-to* remote, and print its remote path. A bundle counts as shipped
only after its copy has been read back and compared. *ship* is safe to kill and
to rerun, and never replaces a remote bundle. It exits 1 if any bundle is left
unshipped.

*--to* _REMOTE_
	Upload to this remote instead of *ship-to*.

# THE HOST

## install

Register *inquest* as the kernel's crash handler, now and at each boot. *-r*
replaces the *full* readers in the config's [readers] section.

*--socket*
	Have the kernel connect to *listen*, and start no program. This needs
	Linux 6.16. Under systemd, with the default home and store, it also
	enables _inquest-listen.socket_.

*--until-reboot*
	Keep the settings in _/run/sysctl.d_, and not in _/etc/sysctl.d_. With
	*INQUEST_HOME* elsewhere, this works where _/etc_ is read-only.

## uninstall

Restore the previous crash handler. Bundles and keys are kept.

## doctor [PID]

Check the crash handler's registration, and the config, keys and store that the
handler uses. Exit 1 if a check fails, which means that a crash could be lost.
With a PID or a process name, print instead which rule and readers that process
would get, and why.

*--test*
	Also run a self-test: crash a child process, and verify its bundle.

# EXIT STATUS

[[ 0
:[ Success, possibly with gaps in the evidence
|  1
:  Failure
|  2
:  Wrong usage or a broken config
|  3
:  None of your keys opens the bundle
|  4
:  The file is damaged (even with *--salvage*), is not a bundle, or has an untrusted signer

*run* has its own exit statuses; see above.

# FILES

These files are in /etc/inquest for root, and in $XDG_CONFIG_HOME/inquest (by
default ~/.config/inquest) for other users:

_inquest.conf_
	The config; see *inquest.conf*(5).

_identity_
	The default private key for reading bundles.

_signing.key_, _signing.pub_
	The key pair that signs bundles and custody records, created on first use.

_trusted_
	The public signing keys to accept.

_rclone.conf_
	The rclone remotes.

What has been read of remotes is cached in /var/cache/inquest for root, in
$XDG_CACHE_HOME/inquest (by default ~/.cache/inquest) for other users, or in
_cache_ under *INQUEST_HOME*. It can be deleted at any time.

The store is /var/lib/inquest for root, and $XDG_DATA_HOME/inquest (by default
~/.local/share/inquest) for other users. For those users, *list* and the reading
commands also use /var/lib/inquest and /etc/inquest/identity, if these are
readable and no option or *INQUEST_HOME* names another store or key.

Bundles that the store's disk cannot take wait under /run/inquest-spool for
root, and under $XDG_RUNTIME_DIR/inquest-spool for other users, until a capture
or *prune* moves them into the store.

# ENVIRONMENT

*INQUEST_HOME*
	One directory for all the files above. The store is its subdirectory
	_store_.

*DEBUGINFOD_URLS*
	The servers from which reading commands fetch debug files and binaries. Capturing never
	uses the network.

*RCLONE_CONFIG*
	The rclone config to use instead of _rclone.conf_. If there is neither,
	rclone uses its default config.

*TMPDIR*
	Where a bundle that is read from or written to a pipe is buffered, in an
	unnamed file and still encrypted. The default is /var/tmp, or /tmp if
	/var/tmp is not writable.

*NO_COLOR*
	Print no bold text.

# SEE ALSO

*inquest.conf*(5), *core*(5), *age*(1), *minisign*(1), *gdb*(1), *rclone*(1)
