/* What the evidence says of the capture itself: why and how it was made, and what it lacks. */
#pragma once

#include "base/data/arena.h"
#include "base/data/optional.h"

enum capture_kind {
	KIND_UNKNOWN,
	KIND_CRASH,
	KIND_SNAPSHOT,
	KIND_TRIGGER,
	KIND_IMPORT,
	KIND_COUNT
};
enum capture_method {
	METHOD_NONE,
	METHOD_FETCH,
	METHOD_PIPE,
	METHOD_COPY,
	METHOD_FORK,
	METHOD_PRECOPY,
	METHOD_FILE
};
enum core_state {
	CORE_IS_UNKNOWN,
	CORE_IS_ABSENT,
	CORE_IS_STACKS,
	CORE_IS_TRUNCATED,
	CORE_IS_COMPLETE
};

/* Why a bundle has less in it than was asked for. */
enum degraded {
	DEGRADED_NOT,
	DEGRADED_MAX_CORE,
	DEGRADED_MAX_PAUSE,
	DEGRADED_MAX_HOLD,
	DEGRADED_STORE_FULL,
	DEGRADED_INTERRUPTED,
	DEGRADED_REPEAT,
	DEGRADED_CORE_LIMIT,
	DEGRADED_TRACED,
	DEGRADED_NO_CORE,
	DEGRADED_NO_FULL_READER,
	DEGRADED_NO_READERS,
	DEGRADED_BAD_CONFIG,
	DEGRADED_LOW_MEMORY,
	DEGRADED_ERROR,
};

/* A process of a watched cgroup, and how much of the metric is due to it. */
struct ranked_process {
	uint64_t pid;
	const char *comm;
	uint64_t measure;
	json_t *unknown;
};

struct ranked_processes {
	LIST_MEMBERS(struct ranked_process);
};

/* What a watch saw. `condition` is NULL if no watch started the capture. */
struct trigger {
	const char *watch, *condition, *target;
	struct number monotonic_ns;
	const char *metric; /* its key in the history */
	struct real value, threshold;
	struct number oom_kills;
	struct ranked_processes others; /* those that were not chosen */
	json_t *unknown;
};

/* Memory that a truncated core should have had. */
struct missing_range {
	struct address start, end;
	uint64_t offset, size_bytes;
	json_t *unknown;
};

struct capture_info {
	const char *reason, *incident;
	struct trigger trigger;
	struct number uid, login_uid; /* of whoever asked */
	const char *rule;
	const char *rule_withheld; /* why that rule's readers were not used */
	enum capture_method method;
	struct flag staged;
	struct flag released_early;   /* a crashed process was let go before its memory was read */
	const char *release_withheld; /* why it was not */
	struct number page_bytes;
	enum core_state core;
	LIST(struct missing_range) core_missing;
	struct number core_expected_bytes, core_received_bytes;
	const char *core_modified;
	enum degraded degraded;
	struct number examiner;	      /* the version of the examiner that made the stacks */
	struct number examined_pages; /* how many it asked for, for threads and tasks */
	struct real examined_ms;
	struct real held_ms, total_ms, cpu_ms;
	json_t *unknown;
};

/* What a gap is about. */
enum gap_subject {
	GAP_FILE, /* a file of /proc, or a log, which the gap's `name` gives */
	GAP_ARGUMENTS,
	GAP_ATTACH,
	GAP_BINARY,
	GAP_CGROUP,
	GAP_CGROUP_PRESSURE,
	GAP_CONFIG,
	GAP_CONTAINER,
	GAP_CORE,
	GAP_DEBUG_FILE,
	GAP_FDS,
	GAP_FORK,
	GAP_GAPS,
	GAP_KERNEL_STACKS,
	GAP_MODULES,
	GAP_NAMESPACES,
	GAP_PERF_MAP,
	GAP_PRECOPY,
	GAP_PRESSURE,
	GAP_PROBE,
	GAP_PROCESS,
	GAP_PROFILE,
	GAP_RAW_FILES,
	GAP_RULE,
	GAP_RUNTIME,
	GAP_SHARED_MEMORY,
	GAP_SIGNATURE,
	GAP_SOCKET_ADDRESSES,
	GAP_STACKS,
	GAP_THREADS,
	GAP_TRACE,
	GAP_VICTIM,
};

/* Something that is missing from the evidence. */
struct gap {
	enum gap_subject subject;
	const char *name; /* if set, it is printed in place of the subject's own name */
	const char *why;
	json_t *unknown;
};
