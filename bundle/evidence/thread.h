/* Threads, their stacks, and the signal that ended them, as the evidence has them. */
#pragma once

#include "bundle/evidence/process.h"

/* This frame and those after it, `frames` in all, occur `times` times in a row. */
struct recursion {
	struct number frames, times;
	json_t *unknown;
};

enum language {
	LANGUAGE_NATIVE, /* no runtime has described it */
	LANGUAGE_PYTHON,
	LANGUAGE_GO,
	LANGUAGE_JAVA,
	LANGUAGE_JAVASCRIPT,
	LANGUAGE_CXX,
	LANGUAGE_RUST,
	LANGUAGE_COUNT
};

/* A runtime's frame has the pc and the module of the native code that runs it, if there is any. */
struct frame {
	struct address pc;
	const char *module; /* its path */
	struct address offset;
	const char *function;
	enum language language;
	bool exact;	   /* the pc is not a return address */
	bool interrupted;  /* by a signal: the frames before this one are the handler's */
	bool after_gap;	   /* frames are missing before this one */
	bool guessed;	   /* no unwind table led to it, so frames may be missing before it */
	bool approximate;  /* the runtime keeps no line for the pc, so it is that of one nearby */
	bool outside_code; /* the pc is left out, since it may spell the process's data */
	bool jit;	   /* a perf map lists the code */
	bool standard;	   /* it is in a language's runtime, or in its standard library */
	struct recursion recursion;
	/* For a native frame, these are set when the bundle is read: */
	const char *file;
	struct number line;
	bool inlined; /* into the next frame, which has the same pc */
	json_t *unknown;
	uint64_t code_hash; /* for the fingerprint; no part of evidence.json */
};

/* The innermost comes first. */
struct frames {
	LIST_MEMBERS(struct frame);
};

enum thread_state {
	THREAD_UNKNOWN,
	THREAD_RUNNING,
	THREAD_SLEEPING,
	THREAD_BLOCKED, /* state D */
	THREAD_STOPPED,
	THREAD_TRACED,
	THREAD_ZOMBIE,
	THREAD_DEAD,
	THREAD_PARKED,
	THREAD_IDLE,
};

enum wait_kind {
	WAIT_NONE,
	WAIT_MUTEX,
	WAIT_RWLOCK,
	WAIT_JOIN,
	WAIT_GIL,
	WAIT_MONITOR,	/* to enter a Java object's */
	WAIT_LOCK,	/* any other lock of a runtime's */
	WAIT_CONDITION, /* for a notification, which nobody holds */
	WAIT_CHANNEL,
	/* From here on, they are the kernel's, and may be for another process. */
	WAIT_FILE_LOCK,
	WAIT_SHARED_LOCK, /* a mutex or an rwlock in shared memory */
	WAIT_SEMAPHORE,	  /* of System V, or any other futex in shared memory */
	WAIT_CHILD,
	WAIT_PIPE_EMPTY,
	WAIT_PIPE_FULL,
	WAIT_SOCKET_EMPTY,
	WAIT_SOCKET_FULL,
	WAIT_CONNECT,
	WAIT_KIND_COUNT
};

struct wait {
	enum wait_kind kind;
	struct address lock;
	struct number holder_tid;
	const char *type; /* the class of a runtime's lock */
	bool holder_has_ended;
	json_t *unknown;
};

struct thread_counters {
	struct number user_ns, system_ns, minor_faults, major_faults;
	struct number on_cpu_ns, runnable_ns, timeslices, voluntary_switches, forced_switches;
	json_t *unknown;
};

struct thread {
	uint64_t tid;
	struct number ns_tid; /* its id in its own namespace, if that differs */
	const char *name;
	enum thread_state state;
	const char *runtime_name, *runtime_state; /* as its runtime has them */
	struct number start_ticks, processor;
	struct thread_counters counters;
	const char *syscall, *wchan;
	struct texts kernel_stack;
	struct frames frames;
	struct flag stack_complete;
	struct wait waits_for;
	json_t *unknown;
};

/* The kernel's name for a thread is cut at 15 bytes, so the runtime's is preferred. */
static inline const char *thread_name(const struct thread *thread)
{
	return text_or(thread->runtime_name, thread->name);
}

struct threads {
	LIST_MEMBERS(struct thread);
};

enum address_kind {
	ADDRESS_UNKNOWN,
	ADDRESS_NULL,
	ADDRESS_STACK_GUARD,
	ADDRESS_MAPPED,
	ADDRESS_UNMAPPED,
	ADDRESS_WILD, /* far from every mapping, so the address itself is left out */
};

struct fault_mapping {
	const char *path, *access;
	json_t *unknown;
};

/* A signal and, if an access raised it, where that went. */
struct fault {
	struct number number;
	const char *name; /* NULL if there was no signal */
	enum address_kind address_kind;
	struct address address;
	bool address_is_pc;
	struct fault_mapping mapping;
	json_t *unknown;
};

/* What kind of instruction the processor has refused. */
enum refused_instruction {
	REFUSED_UNKNOWN,
	REFUSED_TRAP, /* one that is meant to be refused */
	REFUSED_AVX,
	REFUSED_AVX_512,
	REFUSED_EXTENSION, /* any other that not all processors have */
	REFUSED_COUNT
};

/* What the pointer of a bad access looks like. This is a heuristic. */
enum bad_pointer {
	POINTER_UNKNOWN,
	POINTER_FROM_FREED, /* it was read from a block that malloc has on a free list */
	POINTER_IS_TEXT,
	POINTER_IS_FILL, /* one byte or word that is repeated, as allocators write over freed memory
			  */
	POINTER_COUNT
};

struct signal_info {
	struct fault fatal;    /* the signal that ended the process */
	struct fault original; /* the fault whose handler raised that one, if any */
	struct integer code;
	const char *code_name;
	struct number tid;
	struct number sender_pid, sender_uid; /* the pid is of the process's own namespace */
	const char *sender_name, *abort_message;
	const char *syscall; /* the one that seccomp has forbidden */
	enum refused_instruction instruction;
	enum bad_pointer pointer;
	json_t *unknown;
};
