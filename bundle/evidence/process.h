/* The process, its descriptors and its modules, as the evidence has them. */
#pragma once

#include "base/data/arena.h"
#include "base/data/optional.h"

struct texts {
	LIST_MEMBERS(const char *);
};

static inline bool texts_have(const struct texts *all, const char *text)
{
	VEC_EACH(each, all)
		if (text_equal(*each, text))
			return true;
	return false;
}

struct container_info {
	const char *id, *runtime;
	const char *pod;       /* its uid */
	struct flag delegated; /* others than root can have chosen `id` and `pod` */
	const char *name, *pod_name, *namespace, *image;
	const char *why_unnamed; /* why those could not be read; no part of evidence.json */
	json_t *unknown;
};

/* In the order of /proc/PID/limits. */
enum limit_id {
	LIMIT_CPU,
	LIMIT_FILE_SIZE,
	LIMIT_DATA,
	LIMIT_STACK,
	LIMIT_CORE,
	LIMIT_RESIDENT,
	LIMIT_PROCESSES,
	LIMIT_OPEN_FILES,
	LIMIT_LOCKED,
	LIMIT_ADDRESS_SPACE,
	LIMIT_FILE_LOCKS,
	LIMIT_PENDING_SIGNALS,
	LIMIT_MESSAGE_QUEUES,
	LIMIT_NICE,
	LIMIT_REALTIME_PRIORITY,
	LIMIT_REALTIME_TIMEOUT,
	LIMIT_COUNT,
};

struct resource_limit {
	struct number soft, hard;
	json_t *unknown;
};

struct resource_limits {
	struct resource_limit of[LIMIT_COUNT];
	json_t *unknown;
};

/* The sums over all mappings of one name. */
struct mapping_total {
	const char *name;
	uint64_t virtual_bytes, resident_bytes;
	json_t *unknown;
};

struct memory_use {
	struct number virtual_bytes, resident_bytes, peak_resident_bytes;
	struct number anonymous_bytes, file_bytes, shared_bytes, swap_bytes, page_table_bytes;
	struct number mapping_count;
	LIST(struct mapping_total) by_name;
	json_t *unknown;
};

struct io_counters {
	struct number read_bytes, written_bytes, disk_read_bytes, disk_written_bytes;
	json_t *unknown;
};

enum descriptor_kind {
	DESCRIPTOR_UNKNOWN,
	DESCRIPTOR_FILE,
	DESCRIPTOR_SOCKET,
	DESCRIPTOR_PIPE,
	DESCRIPTOR_MEMFD,
	DESCRIPTOR_DEVICE,
	DESCRIPTOR_OTHER,
};

/* Numbered as the kernel numbers TCP's states. */
enum socket_state {
	SOCKET_UNKNOWN,
	SOCKET_ESTABLISHED,
	SOCKET_SYN_SENT,
	SOCKET_SYN_RECEIVED,
	SOCKET_FIN_WAIT_1,
	SOCKET_FIN_WAIT_2,
	SOCKET_TIME_WAIT,
	SOCKET_CLOSED,
	SOCKET_CLOSE_WAIT,
	SOCKET_LAST_ACK,
	SOCKET_LISTEN,
	SOCKET_CLOSING,
};

struct descriptor {
	uint64_t fd;
	enum descriptor_kind kind;
	const char *target;
	/* For a socket: */
	const char *protocol, *local, *remote;
	enum socket_state state;
	struct number send_queue_bytes, receive_queue_bytes, backlog, backlog_max;
	/* At the start of the interval: */
	bool is_new; /* it was not open yet */
	struct number earlier_backlog;
	json_t *unknown;
};

struct process_info {
	struct number pid, parent_pid, start_ticks;
	LIST(uint64_t) ns_pids; /* its id in each PID namespace, the outermost first */
	struct number core_pid; /* its id in its own namespace, if only a core tells */
	const char *comm, *exe, *cwd, *root;
	struct flag exe_deleted;
	struct texts argv; /* masked */
	json_t *env;	   /* each variable's name, with null unless its value is harmless */
	struct number uid, gid, effective_uid, effective_gid, login_uid;
	struct flag privileged; /* setuid, ids that differ, or not dumpable */
	struct flag verified;	/* what /proc said is proved to be of this process */
	const char *cgroup, *unit, *user_unit;
	struct container_info container;
	json_t *namespaces; /* each kind's inode number */
	struct resource_limits limits;
	struct memory_use memory;
	struct io_counters io;
	struct number thread_count, fd_count, tracer_pid;
	LIST(struct descriptor) fds;
	json_t *unknown;
};

/* The id that the process has in its own namespace, and so knows itself by; 0 if not known. */
static inline uint64_t process_inner_pid(const struct process_info *p)
{
	return p->ns_pids.len > 0 ? p->ns_pids.items[p->ns_pids.len - 1] : p->core_pid.value;
}

/* The executable, or a library. */
struct module_info {
	const char *path;
	struct texts aliases; /* the loader's names for it */
	struct address start, end;
	const char *build_id;
	const char *version; /* of its package */
	bool main;
	bool unlisted;	 /* the loader's list lacks it, so a debugger must be told of it */
	bool unverified; /* only its layout shows that the stored file is what was mapped */
	struct flag deleted, stored;
	/* If it is stored: its hash, and the names of its files in the bundle. */
	const char *blake2b;
	struct number size_bytes;
	struct number archive_offset; /* where it begins, if it lies inside the file at `path` */
	const char *part, *file, *debug_file, *shared_debug_file;
	struct texts split_debug_files;
	struct flag has_debug_info; /* set when the bundle is read */
	json_t *unknown;
};
