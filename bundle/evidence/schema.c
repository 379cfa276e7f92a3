#include "bundle/evidence/schema.h"

#include "base/data/json.h"

/* Every key and name here is public: add to them, and never change or remove one. */

// clang-format off

/* The process. */

static STRUCT_SHAPE(container_info,
	FIELD(container_info, id), FIELD(container_info, runtime), FIELD(container_info, pod),
	FIELD(container_info, delegated), FIELD(container_info, name), FIELD(container_info, pod_name),
	FIELD(container_info, namespace), FIELD(container_info, image));

static STRUCT_SHAPE(resource_limit,
	FIELD(resource_limit, soft), FIELD(resource_limit, hard));

#define LIMIT(id, key) STRUCT_FIELD_AS(resource_limits, of[LIMIT_##id], key, resource_limit)
static STRUCT_SHAPE(resource_limits,
	LIMIT(CPU, "cpu_s"), LIMIT(FILE_SIZE, "file_bytes"), LIMIT(DATA, "data_bytes"),
	LIMIT(STACK, "stack_bytes"), LIMIT(CORE, "core_bytes"), LIMIT(RESIDENT, "resident_bytes"),
	LIMIT(PROCESSES, "processes"), LIMIT(OPEN_FILES, "open_files"),
	LIMIT(LOCKED, "locked_bytes"), LIMIT(ADDRESS_SPACE, "address_space_bytes"),
	LIMIT(FILE_LOCKS, "file_locks"), LIMIT(PENDING_SIGNALS, "pending_signals"),
	LIMIT(MESSAGE_QUEUES, "message_queue_bytes"), LIMIT(NICE, "nice"),
	LIMIT(REALTIME_PRIORITY, "realtime_priority"), LIMIT(REALTIME_TIMEOUT, "realtime_us"));

static STRUCT_SHAPE(mapping_total,
	FIELD(mapping_total, virtual_bytes), FIELD(mapping_total, resident_bytes));

static STRUCT_SHAPE(memory_use,
	FIELD(memory_use, virtual_bytes), FIELD(memory_use, resident_bytes),
	FIELD(memory_use, peak_resident_bytes), FIELD(memory_use, anonymous_bytes),
	FIELD(memory_use, file_bytes), FIELD(memory_use, shared_bytes),
	FIELD(memory_use, swap_bytes), FIELD(memory_use, page_table_bytes),
	FIELD(memory_use, mapping_count), MAP_FIELD(memory_use, by_name, mapping_total));

STRUCT_SHAPE(io_counters,
	FIELD(io_counters, read_bytes), FIELD(io_counters, written_bytes),
	FIELD(io_counters, disk_read_bytes), FIELD(io_counters, disk_written_bytes));

ENUM_SHAPE(descriptor_kind,
	[DESCRIPTOR_FILE] = "file", [DESCRIPTOR_SOCKET] = "socket", [DESCRIPTOR_PIPE] = "pipe",
	[DESCRIPTOR_MEMFD] = "memfd", [DESCRIPTOR_DEVICE] = "device", [DESCRIPTOR_OTHER] = "other");

ENUM_SHAPE(socket_state,
	[SOCKET_ESTABLISHED] = "established", [SOCKET_SYN_SENT] = "syn-sent",
	[SOCKET_SYN_RECEIVED] = "syn-received", [SOCKET_FIN_WAIT_1] = "fin-wait-1",
	[SOCKET_FIN_WAIT_2] = "fin-wait-2", [SOCKET_TIME_WAIT] = "time-wait",
	[SOCKET_CLOSED] = "closed", [SOCKET_CLOSE_WAIT] = "close-wait",
	[SOCKET_LAST_ACK] = "last-ack", [SOCKET_LISTEN] = "listen", [SOCKET_CLOSING] = "closing");

static STRUCT_SHAPE(descriptor,
	FIELD(descriptor, fd), ENUM_FIELD(descriptor, kind, descriptor_kind),
	FIELD(descriptor, target), FIELD(descriptor, protocol), FIELD(descriptor, local),
	FIELD(descriptor, remote), ENUM_FIELD(descriptor, state, socket_state),
	FIELD(descriptor, send_queue_bytes), FIELD(descriptor, receive_queue_bytes),
	FIELD(descriptor, backlog), FIELD(descriptor, backlog_max),
	FIELD_AS(descriptor, is_new, "new"), FIELD(descriptor, earlier_backlog));

STRUCT_SHAPE(process_info,
	FIELD(process_info, pid), ARRAY_FIELD(process_info, ns_pids),
	FIELD(process_info, core_pid), FIELD(process_info, parent_pid),
	FIELD(process_info, start_ticks), FIELD(process_info, comm), FIELD(process_info, exe),
	FIELD(process_info, exe_deleted), FIELD(process_info, cwd), FIELD(process_info, root),
	ARRAY_FIELD(process_info, argv), FIELD(process_info, env), FIELD(process_info, uid),
	FIELD(process_info, gid), FIELD(process_info, effective_uid),
	FIELD(process_info, effective_gid), FIELD(process_info, login_uid),
	FIELD(process_info, privileged), FIELD(process_info, verified),
	FIELD(process_info, cgroup), FIELD(process_info, unit), FIELD(process_info, user_unit),
	STRUCT_FIELD(process_info, container, container_info), FIELD(process_info, namespaces),
	STRUCT_FIELD(process_info, limits, resource_limits),
	STRUCT_FIELD(process_info, memory, memory_use),
	STRUCT_FIELD(process_info, io, io_counters), FIELD(process_info, thread_count),
	FIELD(process_info, tracer_pid), FIELD(process_info, fd_count),
	LIST_FIELD(process_info, fds, descriptor));

static STRUCT_SHAPE(module_info,
	FIELD(module_info, path), ARRAY_FIELD(module_info, aliases), FIELD(module_info, start),
	FIELD(module_info, end), FIELD(module_info, build_id), FIELD(module_info, main),
	FIELD(module_info, deleted), FIELD(module_info, stored), FIELD(module_info, blake2b),
	FIELD(module_info, size_bytes), FIELD(module_info, part), FIELD(module_info, file),
	FIELD(module_info, debug_file), FIELD(module_info, shared_debug_file),
	ARRAY_FIELD(module_info, split_debug_files), FIELD(module_info, archive_offset),
	FIELD(module_info, unlisted), FIELD(module_info, unverified),
	FIELD(module_info, has_debug_info), FIELD(module_info, version));

/* Threads, and the signal. */

static STRUCT_SHAPE(recursion,
	FIELD(recursion, frames), FIELD(recursion, times));

ENUM_SHAPE(language,
	[LANGUAGE_PYTHON] = "python", [LANGUAGE_GO] = "go", [LANGUAGE_JAVA] = "java",
	[LANGUAGE_JAVASCRIPT] = "javascript", [LANGUAGE_CXX] = "c++", [LANGUAGE_RUST] = "rust");

static STRUCT_SHAPE(frame,
	ENUM_FIELD(frame, language, language), FIELD(frame, standard),
	FIELD(frame, pc), FIELD(frame, module), FIELD(frame, offset), FIELD(frame, function),
	FIELD(frame, file), FIELD(frame, line), FIELD(frame, inlined), FIELD(frame, jit),
	FIELD(frame, exact), FIELD(frame, interrupted), FIELD(frame, after_gap),
	FIELD(frame, guessed), FIELD(frame, approximate), FIELD(frame, outside_code),
	STRUCT_FIELD(frame, recursion, recursion));

ENUM_SHAPE(thread_state,
	[THREAD_RUNNING] = "R", [THREAD_SLEEPING] = "S", [THREAD_BLOCKED] = "D",
	[THREAD_STOPPED] = "T", [THREAD_TRACED] = "t", [THREAD_ZOMBIE] = "Z", [THREAD_DEAD] = "X",
	[THREAD_PARKED] = "P", [THREAD_IDLE] = "I");

ENUM_SHAPE(wait_kind,
	[WAIT_MUTEX] = "mutex", [WAIT_RWLOCK] = "rwlock", [WAIT_JOIN] = "join", [WAIT_GIL] = "gil",
	[WAIT_MONITOR] = "monitor", [WAIT_LOCK] = "lock", [WAIT_CONDITION] = "condition",
	[WAIT_CHANNEL] = "channel", [WAIT_FILE_LOCK] = "file-lock",
	[WAIT_SHARED_LOCK] = "shared-lock", [WAIT_SEMAPHORE] = "semaphore", [WAIT_CHILD] = "child",
	[WAIT_PIPE_EMPTY] = "pipe-empty", [WAIT_PIPE_FULL] = "pipe-full",
	[WAIT_SOCKET_EMPTY] = "socket-empty", [WAIT_SOCKET_FULL] = "socket-full",
	[WAIT_CONNECT] = "connect");

static STRUCT_SHAPE(wait,
	ENUM_FIELD(wait, kind, wait_kind), FIELD(wait, lock), FIELD(wait, holder_tid),
	FIELD(wait, type), FIELD(wait, holder_has_ended));

static STRUCT_SHAPE(party,
	FIELD(party, pid), FIELD(party, tid), FIELD(party, task));

STRUCT_SHAPE(wait_edge,
	ENUM_FIELD(wait_edge, kind, wait_kind), STRUCT_FIELD(wait_edge, waiter, party),
	STRUCT_FIELD(wait_edge, holder, party), FIELD(wait_edge, count), FIELD(wait_edge, lock),
	FIELD(wait_edge, type), FIELD(wait_edge, object), FIELD(wait_edge, has_timeout),
	FIELD(wait_edge, holder_has_ended), FIELD(wait_edge, moved), FIELD(wait_edge, unanswered),
	FIELD(wait_edge, silent_ns), FIELD(wait_edge, unread_bytes), FIELD(wait_edge, backlog),
	FIELD(wait_edge, backlog_max));

static STRUCT_SHAPE(related_process,
	FIELD(related_process, pid), FIELD(related_process, start_ticks),
	FIELD(related_process, name), FIELD(related_process, unit),
	ENUM_FIELD(related_process, state, thread_state), FIELD(related_process, syscall),
	FIELD(related_process, thread_count));

STRUCT_SHAPE(thread_counters,
	FIELD(thread_counters, user_ns), FIELD(thread_counters, system_ns),
	FIELD(thread_counters, minor_faults), FIELD(thread_counters, major_faults),
	FIELD(thread_counters, on_cpu_ns), FIELD(thread_counters, runnable_ns),
	FIELD(thread_counters, timeslices), FIELD(thread_counters, voluntary_switches),
	FIELD(thread_counters, forced_switches));

static STRUCT_SHAPE(thread,
	FIELD(thread, tid), FIELD(thread, ns_tid), FIELD(thread, name),
	ENUM_FIELD(thread, state, thread_state), FIELD(thread, runtime_name),
	FIELD(thread, runtime_state), FIELD(thread, start_ticks),
	FIELD(thread, processor), STRUCT_FIELD(thread, counters, thread_counters),
	FIELD(thread, syscall), FIELD(thread, wchan), ARRAY_FIELD(thread, kernel_stack),
	LIST_FIELD(thread, frames, frame), FIELD(thread, stack_complete),
	STRUCT_FIELD(thread, waits_for, wait));

static ENUM_SHAPE(address_kind,
	[ADDRESS_NULL] = "null", [ADDRESS_STACK_GUARD] = "stack-guard",
	[ADDRESS_MAPPED] = "mapped", [ADDRESS_UNMAPPED] = "unmapped", [ADDRESS_WILD] = "wild");

static STRUCT_SHAPE(fault_mapping,
	FIELD(fault_mapping, path), FIELD(fault_mapping, access));

static STRUCT_SHAPE(fault,
	FIELD(fault, number), FIELD(fault, name), ENUM_FIELD(fault, address_kind, address_kind),
	FIELD(fault, address), FIELD(fault, address_is_pc),
	STRUCT_FIELD(fault, mapping, fault_mapping));

static ENUM_SHAPE(refused_instruction,
	[REFUSED_TRAP] = "trap", [REFUSED_AVX] = "avx", [REFUSED_AVX_512] = "avx-512",
	[REFUSED_EXTENSION] = "extension");

static ENUM_SHAPE(bad_pointer,
	[POINTER_FROM_FREED] = "from-freed", [POINTER_IS_TEXT] = "text", [POINTER_IS_FILL] = "fill");

static STRUCT_SHAPE(signal_info,
	FIELD_AS(signal_info, fatal.number, "number"), FIELD_AS(signal_info, fatal.name, "name"),
	ENUM_FIELD_AS(signal_info, fatal.address_kind, "address_kind", address_kind),
	FIELD_AS(signal_info, fatal.address, "address"),
	FIELD_AS(signal_info, fatal.address_is_pc, "address_is_pc"),
	STRUCT_FIELD_AS(signal_info, fatal.mapping, "mapping", fault_mapping),
	FIELD(signal_info, code), FIELD(signal_info, code_name), FIELD(signal_info, tid),
	FIELD(signal_info, sender_pid), FIELD(signal_info, sender_uid),
	FIELD(signal_info, sender_name), FIELD(signal_info, abort_message),
	FIELD(signal_info, syscall), ENUM_FIELD(signal_info, instruction, refused_instruction),
	ENUM_FIELD(signal_info, pointer, bad_pointer),
	STRUCT_FIELD(signal_info, original, fault));

/* The runtime. */

static STRUCT_SHAPE(runtime_info,
	FIELD(runtime_info, name), FIELD(runtime_info, version),
	ENUM_FIELD(runtime_info, language, language), FIELD(runtime_info, gil_holder_tid),
	FIELD(runtime_info, gc_ns), FIELD(runtime_info, collections),
	FIELD(runtime_info, heap_used_bytes), FIELD(runtime_info, heap_max_bytes),
	FIELD(runtime_info, program_version));

static STRUCT_SHAPE(exit_info,
	FIELD(exit_info, status));

static STRUCT_SHAPE(task,
	FIELD(task, id), FIELD(task, count), FIELD(task, state), FIELD(task, tid),
	LIST_FIELD(task, frames, frame), FIELD(task, stack_complete),
	STRUCT_FIELD(task, created_by, frame), STRUCT_FIELD(task, waits_for, wait),
	FIELD(task, moved));

static STRUCT_SHAPE(exception,
	ENUM_FIELD(exception, language, language), FIELD(exception, type),
	FIELD(exception, function), FIELD(exception, file), FIELD(exception, line),
	FIELD(exception, column), FIELD(exception, task), FIELD(exception, heuristic),
	FIELD(exception, from_stderr), LIST_FIELD(exception, frames, frame),
	FIELD(exception, has_message), FIELD(exception, message), FIELD(exception, message_heuristic));

/* The kernel's counters. */

STRUCT_SHAPE(cpu_stat,
	FIELD(cpu_stat, usage_usec), FIELD(cpu_stat, nr_periods), FIELD(cpu_stat, nr_throttled),
	FIELD(cpu_stat, throttled_usec), FIELD(cpu_stat, throttled_time));

static STRUCT_SHAPE(memory_events,
	FIELD(memory_events, oom_kill));

static STRUCT_SHAPE(memory_stat,
	FIELD(memory_stat, pgmajfault));

static STRUCT_SHAPE(cgroup_events,
	FIELD(cgroup_events, populated));

static STRUCT_SHAPE(memory_limit,
	FIELD(memory_limit, path), FIELD(memory_limit, max_bytes), FIELD(memory_limit, used_bytes));

static STRUCT_SHAPE(pids_limit,
	FIELD(pids_limit, path), FIELD(pids_limit, max), FIELD(pids_limit, used));

static STRUCT_SHAPE(cpu_limit,
	FIELD(cpu_limit, path), FIELD(cpu_limit, quota_us), FIELD(cpu_limit, period_us),
	STRUCT_FIELD_AS(cpu_limit, stat, "cpu.stat", cpu_stat));

static STRUCT_SHAPE(cgroup_limits,
	STRUCT_FIELD(cgroup_limits, memory, memory_limit),
	STRUCT_FIELD(cgroup_limits, pids, pids_limit), STRUCT_FIELD(cgroup_limits, cpu, cpu_limit));

STRUCT_SHAPE(cgroup_info,
	FIELD(cgroup_info, version), FIELD(cgroup_info, hybrid),
	STRUCT_FIELD_AS(cgroup_info, cpu_stat, "cpu.stat", cpu_stat),
	FIELD_AS(cgroup_info, memory_current, "memory.current"),
	STRUCT_FIELD_AS(cgroup_info, memory_events, "memory.events", memory_events),
	STRUCT_FIELD_AS(cgroup_info, memory_oom_control, "memory.oom_control", memory_events),
	STRUCT_FIELD_AS(cgroup_info, memory_stat, "memory.stat", memory_stat),
	STRUCT_FIELD_AS(cgroup_info, events, "cgroup.events", cgroup_events),
	STRUCT_FIELD(cgroup_info, limits, cgroup_limits));

ENUM_SHAPE(pressure_scope,
	[SCOPE_SYSTEM] = "system", [SCOPE_CGROUP] = "cgroup");

ENUM_SHAPE(resource,
	[RESOURCE_CPU] = "cpu", [RESOURCE_MEMORY] = "memory", [RESOURCE_IO] = "io");

static STRUCT_SHAPE(stall,
	FIELD(stall, avg10), FIELD(stall, avg60), FIELD(stall, avg300), FIELD(stall, total_us));

STRUCT_SHAPE(resource_pressure,
	STRUCT_FIELD(resource_pressure, some, stall), STRUCT_FIELD(resource_pressure, full, stall));

static STRUCT_SHAPE(scope_pressure,
	STRUCT_FIELD_AS(scope_pressure, of[RESOURCE_CPU], "cpu", resource_pressure),
	STRUCT_FIELD_AS(scope_pressure, of[RESOURCE_MEMORY], "memory", resource_pressure),
	STRUCT_FIELD_AS(scope_pressure, of[RESOURCE_IO], "io", resource_pressure));

STRUCT_SHAPE(pressure,
	STRUCT_FIELD_AS(pressure, in[SCOPE_SYSTEM], "system", scope_pressure),
	STRUCT_FIELD_AS(pressure, in[SCOPE_CGROUP], "cgroup", scope_pressure));

STRUCT_SHAPE(cpu_time,
	FIELD_AS(cpu_time, ns[CPU_USER], "user_ns"), FIELD_AS(cpu_time, ns[CPU_NICE], "nice_ns"),
	FIELD_AS(cpu_time, ns[CPU_SYSTEM], "system_ns"),
	FIELD_AS(cpu_time, ns[CPU_IDLE], "idle_ns"),
	FIELD_AS(cpu_time, ns[CPU_IOWAIT], "iowait_ns"), FIELD_AS(cpu_time, ns[CPU_IRQ], "irq_ns"),
	FIELD_AS(cpu_time, ns[CPU_SOFTIRQ], "softirq_ns"),
	FIELD_AS(cpu_time, ns[CPU_STEAL], "steal_ns"));

static STRUCT_SHAPE(thread_time,
	FIELD(thread_time, tid), FIELD(thread_time, name),
	FIELD_AS(thread_time, grown.user_ns, "user_ns"),
	FIELD_AS(thread_time, grown.system_ns, "system_ns"),
	FIELD_AS(thread_time, grown.minor_faults, "minor_faults"),
	FIELD_AS(thread_time, grown.major_faults, "major_faults"),
	FIELD_AS(thread_time, grown.on_cpu_ns, "on_cpu_ns"),
	FIELD_AS(thread_time, grown.runnable_ns, "runnable_ns"),
	FIELD_AS(thread_time, grown.timeslices, "timeslices"),
	FIELD_AS(thread_time, grown.voluntary_switches, "voluntary_switches"),
	FIELD_AS(thread_time, grown.forced_switches, "forced_switches"),
	FIELD(thread_time, asleep_ns), FIELD(thread_time, asleep_in));

static STRUCT_SHAPE(levels,
	ARRAY_FIELD(levels, memory_bytes), ARRAY_FIELD(levels, fds), ARRAY_FIELD(levels, threads),
	FIELD(levels, blocked));

static STRUCT_SHAPE(interval,
	FIELD(interval, start_monotonic_ns), FIELD(interval, duration_ns),
	LIST_FIELD(interval, threads, thread_time), STRUCT_FIELD(interval, cgroup, cgroup_info),
	STRUCT_FIELD(interval, limiting_cpu, cpu_stat), STRUCT_FIELD(interval, pressure, pressure),
	STRUCT_FIELD(interval, host_cpu_time, cpu_time), STRUCT_FIELD(interval, io, io_counters),
	STRUCT_FIELD(interval, levels, levels), FIELD(interval, gc_ns), FIELD(interval, collections),
	FIELD(interval, earlier_tasks));

/* The profile, the trace and the history. */

static STRUCT_SHAPE(hardware_counters,
	FIELD(hardware_counters, cycles), FIELD(hardware_counters, instructions),
	FIELD(hardware_counters, cache_misses), FIELD(hardware_counters, branch_misses));

static STRUCT_SHAPE(sampled_stack,
	FIELD(sampled_stack, samples), LIST_FIELD(sampled_stack, frames, frame));

static STRUCT_SHAPE(function_total,
	FIELD(function_total, function), FIELD(function_total, module),
	FIELD(function_total, samples), FIELD(function_total, total_samples));

static STRUCT_SHAPE(profile,
	FIELD(profile, rate_hz), FIELD(profile, duration_ns), FIELD(profile, samples),
	FIELD(profile, lost), FIELD(profile, kernel_time), FIELD(profile, cpu_ms),
	STRUCT_FIELD(profile, counters, hardware_counters),
	LIST_FIELD(profile, stacks, sampled_stack), LIST_FIELD(profile, top, function_total));

ENUM_SHAPE(trace_kind,
	[TRACE_SCHED] = "sched", [TRACE_MARKS] = "marks", [TRACE_SYSCALLS] = "syscalls",
	[TRACE_FILE] = "file", [TRACE_NET] = "net", [TRACE_FUTEX] = "futex");

static STRUCT_SHAPE(histogram_bucket,
	FIELD(histogram_bucket, under_us), FIELD(histogram_bucket, count));

static STRUCT_SHAPE(probe_info,
	FIELD(probe_info, symbol), FIELD(probe_info, count), FIELD(probe_info, threads),
	FIELD(probe_info, timed), FIELD(probe_info, total_ns), FIELD(probe_info, max_ns),
	LIST_FIELD(probe_info, histogram, histogram_bucket));

static STRUCT_SHAPE(traced_thread,
	FIELD(traced_thread, tid), FIELD_AS(traced_thread, time.on_cpu_ns, "on_cpu_ns"),
	FIELD_AS(traced_thread, time.runnable_ns, "runnable_ns"),
	FIELD_AS(traced_thread, time.asleep_ns, "asleep_ns"));

static STRUCT_SHAPE(syscall_total,
	FIELD(syscall_total, name), FIELD(syscall_total, count), FIELD(syscall_total, errors),
	FIELD(syscall_total, total_ns), FIELD(syscall_total, max_ns));

static STRUCT_SHAPE(episode,
	FIELD(episode, tid), FIELD(episode, start_monotonic_ns), FIELD(episode, duration_ns),
	FIELD(episode, name), FIELD(episode, error), FIELD(episode, woken_by), FIELD(episode, id),
	FIELD_AS(episode, time.on_cpu_ns, "on_cpu_ns"),
	FIELD_AS(episode, time.runnable_ns, "runnable_ns"),
	FIELD_AS(episode, time.asleep_ns, "asleep_ns"));

static STRUCT_SHAPE(trace,
	ENUM_LIST_FIELD(trace, kinds, trace_kind), FIELD(trace, start_monotonic_ns),
	FIELD(trace, duration_ns), FIELD(trace, events), FIELD(trace, lost), FIELD(trace, cpu_ms),
	LIST_FIELD(trace, probes, probe_info), LIST_FIELD(trace, threads, traced_thread),
	LIST_FIELD(trace, syscalls, syscall_total), LIST_FIELD(trace, slowest_calls, episode),
	LIST_FIELD(trace, longest_waits, episode), FIELD(trace, operation_count),
	LIST_FIELD(trace, operations, episode));

#define SERIES(id, key) ARRAY_FIELD_AS(history_series, of[id], key)
static STRUCT_SHAPE(history_series, METRIC_KEYS(SERIES));

static STRUCT_SHAPE(series_summary,
	FIELD(series_summary, count), FIELD(series_summary, min), FIELD(series_summary, mean),
	FIELD(series_summary, max), FIELD(series_summary, standard_deviation));

#define SUMMARY(id, key) STRUCT_FIELD_AS(history_summary, of[id], key, series_summary)
static STRUCT_SHAPE(history_summary, METRIC_KEYS(SUMMARY));

static STRUCT_SHAPE(history,
	FIELD(history, target), ARRAY_FIELD(history, monotonic_ns),
	STRUCT_FIELD(history, series, history_series),
	STRUCT_FIELD(history, summary, history_summary));

/* The capture. */

ENUM_SHAPE(capture_kind,
	[KIND_CRASH] = "crash", [KIND_SNAPSHOT] = "snapshot", [KIND_TRIGGER] = "trigger",
	[KIND_IMPORT] = "import");

static ENUM_SHAPE(capture_method,
	[METHOD_FETCH] = "fetch", [METHOD_PIPE] = "pipe", [METHOD_COPY] = "copy",
	[METHOD_FORK] = "fork", [METHOD_PRECOPY] = "precopy", [METHOD_FILE] = "file");

ENUM_SHAPE(core_state,
	[CORE_IS_ABSENT] = "none", [CORE_IS_STACKS] = "stacks", [CORE_IS_TRUNCATED] = "truncated",
	[CORE_IS_COMPLETE] = "complete");

ENUM_SHAPE(degraded,
	[DEGRADED_MAX_CORE] = "max-core", [DEGRADED_MAX_PAUSE] = "max-pause",
	[DEGRADED_MAX_HOLD] = "max-hold", [DEGRADED_STORE_FULL] = "store-full",
	[DEGRADED_INTERRUPTED] = "interrupted", [DEGRADED_REPEAT] = "repeat",
	[DEGRADED_CORE_LIMIT] = "core-limit", [DEGRADED_TRACED] = "traced",
	[DEGRADED_NO_CORE] = "no-core", [DEGRADED_NO_FULL_READER] = "no-full-reader",
	[DEGRADED_NO_READERS] = "no-readers", [DEGRADED_BAD_CONFIG] = "bad-config",
	[DEGRADED_LOW_MEMORY] = "low-memory", [DEGRADED_ERROR] = "error");

static STRUCT_SHAPE(ranked_process,
	FIELD(ranked_process, pid), FIELD(ranked_process, comm), FIELD(ranked_process, measure));

static STRUCT_SHAPE(trigger,
	FIELD(trigger, watch), FIELD(trigger, condition), FIELD(trigger, target),
	FIELD(trigger, monotonic_ns), FIELD(trigger, metric), FIELD(trigger, value),
	FIELD(trigger, threshold), FIELD(trigger, oom_kills),
	LIST_FIELD(trigger, others, ranked_process));

static STRUCT_SHAPE(missing_range,
	FIELD(missing_range, start), FIELD(missing_range, end), FIELD(missing_range, offset),
	FIELD(missing_range, size_bytes));

static STRUCT_SHAPE(capture_info,
	FIELD(capture_info, reason), FIELD(capture_info, incident),
	STRUCT_FIELD(capture_info, trigger, trigger), FIELD(capture_info, uid),
	FIELD(capture_info, login_uid), FIELD(capture_info, rule),
	FIELD(capture_info, rule_withheld), ENUM_FIELD(capture_info, method, capture_method),
	FIELD(capture_info, staged), FIELD(capture_info, released_early),
	FIELD(capture_info, release_withheld), FIELD(capture_info, page_bytes),
	ENUM_FIELD(capture_info, core, core_state),
	LIST_FIELD(capture_info, core_missing, missing_range),
	FIELD(capture_info, core_expected_bytes), FIELD(capture_info, core_received_bytes),
	FIELD(capture_info, core_modified), ENUM_FIELD(capture_info, degraded, degraded),
	FIELD(capture_info, examiner),
	FIELD(capture_info, examined_pages), FIELD(capture_info, examined_ms),
	FIELD(capture_info, held_ms), FIELD(capture_info, total_ms), FIELD(capture_info, cpu_ms));

ENUM_SHAPE(gap_subject,
	[GAP_ARGUMENTS] = "arguments", [GAP_ATTACH] = "attach", [GAP_BINARY] = "binary",
	[GAP_CGROUP] = "cgroup", [GAP_CGROUP_PRESSURE] = "cgroup pressure",
	[GAP_CONFIG] = "config", [GAP_CONTAINER] = "container", [GAP_CORE] = "core",
	[GAP_DEBUG_FILE] = "debug file",
	[GAP_FDS] = "fds", [GAP_FORK] = "fork", [GAP_GAPS] = "gaps",
	[GAP_KERNEL_STACKS] = "kernel stacks", [GAP_MODULES] = "modules",
	[GAP_NAMESPACES] = "namespaces", [GAP_PERF_MAP] = "perf map", [GAP_PRECOPY] = "precopy",
	[GAP_PRESSURE] = "pressure",
	[GAP_PROBE] = "probe", [GAP_PROCESS] = "process", [GAP_PROFILE] = "profile",
	[GAP_RAW_FILES] = "raw files", [GAP_RULE] = "rule", [GAP_RUNTIME] = "runtime",
	[GAP_SHARED_MEMORY] = "shared memory",
	[GAP_SIGNATURE] = "signature", [GAP_SOCKET_ADDRESSES] = "socket addresses",
	[GAP_STACKS] = "stacks", [GAP_THREADS] = "threads", [GAP_TRACE] = "trace",
	[GAP_VICTIM] = "victim");

static STRUCT_SHAPE(gap,
	ENUM_FIELD_AS(gap, subject, "what", gap_subject), FIELD_AS(gap, name, "what"),
	FIELD(gap, why));

/* Findings. */

ENUM_SHAPE(finding_id,
	[FINDING_NULL_DEREFERENCE] = "null-dereference", [FINDING_BAD_JUMP] = "bad-jump",
	[FINDING_BAD_ACCESS] = "bad-access", [FINDING_STACK_OVERFLOW] = "stack-overflow",
	[FINDING_ABORT] = "abort", [FINDING_UNCAUGHT_EXCEPTION] = "uncaught-exception",
	[FINDING_KILLED_BY_SIGNAL] = "killed-by-signal", [FINDING_DEADLOCK] = "deadlock",
	[FINDING_STOPPED] = "stopped", [FINDING_CPU_THROTTLED] = "cpu-throttled",
	[FINDING_CPU_STARVED] = "cpu-starved", [FINDING_CPU_BOUND] = "cpu-bound",
	[FINDING_CPU_WAIT] = "cpu-wait", [FINDING_SLOW_CALL] = "slow-call",
	[FINDING_OOM_KILL] = "oom-kill", [FINDING_NEAR_MEMORY_LIMIT] = "near-memory-limit",
	[FINDING_MEMORY_PRESSURE] = "memory-pressure", [FINDING_IO_PRESSURE] = "io-pressure",
	[FINDING_FD_EXHAUSTION] = "fd-exhaustion", [FINDING_PID_LIMIT] = "pid-limit",
	[FINDING_STEADY_GROWTH] = "steady-growth", [FINDING_BINARY_REPLACED] = "binary-replaced",
	[FINDING_DIVISION_BY_ZERO] = "division-by-zero",
	[FINDING_ILLEGAL_INSTRUCTION] = "illegal-instruction",
	[FINDING_TRAP] = "trap", [FINDING_SECCOMP_KILL] = "seccomp-kill",
	[FINDING_LIMIT_EXCEEDED] = "limit-exceeded", [FINDING_OUT_OF_MEMORY] = "out-of-memory",
	[FINDING_PANIC] = "panic", [FINDING_SANITIZER_REPORT] = "sanitizer-report",
	[FINDING_FAILED_EXIT] = "failed-exit", [FINDING_ABANDONED_LOCK] = "abandoned-lock",
	[FINDING_STOPPED_HOLDER] = "stopped-holder", [FINDING_LOCK_WAIT] = "lock-wait",
	[FINDING_FULL_PIPE] = "full-pipe", [FINDING_SILENT_PEER] = "silent-peer",
	[FINDING_NOT_ACCEPTING] = "not-accepting",
	[FINDING_BLOCKED_IN_KERNEL] = "blocked-in-kernel",
	[FINDING_GC_BOUND] = "gc-bound", [FINDING_MEMORY_GROWTH] = "memory-growth",
	[FINDING_FD_GROWTH] = "fd-growth", [FINDING_THREAD_GROWTH] = "thread-growth",
	[FINDING_TASK_GROWTH] = "task-growth");

static STRUCT_SHAPE(cycle_step,
	FIELD(cycle_step, tid), FIELD(cycle_step, name),
	ENUM_FIELD_AS(cycle_step, wait.kind, "kind", wait_kind),
	FIELD_AS(cycle_step, wait.lock, "lock"),
	FIELD_AS(cycle_step, wait.holder_tid, "holder_tid"));

static STRUCT_SHAPE(chain_step,
	FIELD(chain_step, who), FIELD(chain_step, place), FIELD(chain_step, doing));

static STRUCT_SHAPE(figures,
	FIELD(figures, signal), FIELD(figures, address), FIELD(figures, tid), FIELD(figures, pid),
	FIELD(figures, interval_ns), FIELD(figures, abort_message),
	STRUCT_FIELD(figures, recursion, recursion), FIELD(figures, stack_limit_bytes),
	FIELD(figures, sender_pid), FIELD(figures, sender_uid), FIELD(figures, sender_name),
	LIST_FIELD(figures, cycle, cycle_step), FIELD(figures, threads),
	FIELD(figures, tracer_pid), FIELD(figures, on_cpu_ns), FIELD(figures, runnable_ns),
	FIELD(figures, throttled_ns), FIELD(figures, throttled_percent), FIELD(figures, periods),
	FIELD(figures, throttled_periods), FIELD(figures, cgroup), FIELD(figures, quota_us),
	FIELD(figures, period_us), FIELD(figures, host_idle_percent), FIELD(figures, name),
	FIELD(figures, error), FIELD(figures, start_monotonic_ns), FIELD(figures, duration_ns),
	FIELD(figures, woken_by), FIELD(figures, path), FIELD(figures, scope),
	FIELD(figures, stalled_percent), FIELD(figures, kills), FIELD(figures, max_bytes),
	FIELD(figures, used_bytes), FIELD(figures, open), FIELD(figures, used),
	FIELD(figures, max), FIELD(figures, commonest), FIELD(figures, commonest_count),
	FIELD(figures, metric), FIELD(figures, samples), FIELD(figures, per_s),
	FIELD(figures, fit), FIELD(figures, limit), FIELD(figures, limit_in_s),
	ARRAY_FIELD(figures, paths), LIST_FIELD(figures, chain, chain_step), FIELD(figures, status),
	FIELD(figures, before), FIELD(figures, after), FIELD(figures, gc_ns));

STRUCT_SHAPE(finding,
	ENUM_FIELD(finding, id, finding_id), FIELD(finding, summary),
	STRUCT_FIELD_AS(finding, figures, "evidence", figures), FIELD(finding, next));

/* The label, and a copy of the bundle. */

static STRUCT_SHAPE(object_entry,
	FIELD(object_entry, blake2b), FIELD(object_entry, size));

static STRUCT_SHAPE(signed_part,
	FIELD(signed_part, size), FIELD(signed_part, blake2b), FIELD(signed_part, header_blake2b),
	ARRAY_FIELD(signed_part, readers), LIST_FIELD(signed_part, objects, object_entry));

static STRUCT_SHAPE(signed_parts,
	STRUCT_FIELD_AS(signed_parts, of[PART_MEMORY], "memory", signed_part),
	STRUCT_FIELD_AS(signed_parts, of[PART_BINARIES], "binaries", signed_part),
	STRUCT_FIELD_AS(signed_parts, of[PART_TRIAGE], "triage", signed_part));

ENUM_SHAPE(custody_type,
	[CUSTODY_CAPTURE] = "capture", [CUSTODY_SHARE] = "share", [CUSTODY_EXPIRE] = "expire",
	[CUSTODY_ERASE] = "erase", [CUSTODY_DEDUPE] = "dedupe", [CUSTODY_REKEY] = "rekey");

STRUCT_SHAPE(label,
	FIELD(label, format), ENUM_FIELD(label, type, custody_type), FIELD(label, id),
	FIELD(label, n), FIELD(label, previous), ENUM_FIELD(label, kind, capture_kind),
	FIELD(label, time), FIELD(label, hostname), FIELD(label, program), FIELD(label, exe),
	FIELD(label, pid), FIELD(label, uid), FIELD(label, unit), FIELD(label, container),
	FIELD(label, signal), FIELD(label, fingerprint), FIELD(label, incident),
	ENUM_FIELD(label, core, core_state), ENUM_FIELD(label, degraded, degraded),
	FIELD(label, occurrence), FIELD(label, first_seen), FIELD(label, redacts),
	FIELD(label, trigger), ARRAY_FIELD(label, escrow), FIELD(label, who), FIELD(label, reason),
	STRUCT_FIELD(label, parts, signed_parts), FIELD(label, signer));

ENUM_SHAPE(part_state,
	[PART_INTACT] = "intact", [PART_DAMAGED] = "damaged", [PART_REMOVED] = "removed",
	[PART_NOT_CAPTURED] = "not captured");

static STRUCT_SHAPE(copy_part,
	FIELD(copy_part, size_bytes), ARRAY_FIELD(copy_part, readers),
	ENUM_FIELD(copy_part, state, part_state), FIELD(copy_part, reencrypted),
	FIELD(copy_part, content_checked));

static STRUCT_SHAPE(copy_parts,
	STRUCT_FIELD_AS(copy_parts, of[PART_MEMORY], "memory", copy_part),
	STRUCT_FIELD_AS(copy_parts, of[PART_BINARIES], "binaries", copy_part),
	STRUCT_FIELD_AS(copy_parts, of[PART_TRIAGE], "triage", copy_part));

static STRUCT_SHAPE(step_readers,
	ARRAY_FIELD_AS(step_readers, of[PART_MEMORY], "memory"),
	ARRAY_FIELD_AS(step_readers, of[PART_BINARIES], "binaries"),
	ARRAY_FIELD_AS(step_readers, of[PART_TRIAGE], "triage"));

static STRUCT_SHAPE(custody_step,
	ENUM_FIELD(custody_step, type, custody_type), FIELD(custody_step, time),
	FIELD(custody_step, who), FIELD(custody_step, reason), FIELD(custody_step, signer),
	STRUCT_FIELD(custody_step, parts, step_readers));

STRUCT_SHAPE(crash_count,
	FIELD(crash_count, count), FIELD(crash_count, first), FIELD(crash_count, last),
	FIELD(crash_count, program), FIELD(crash_count, signal));

ENUM_SHAPE(damage_kind,
	[DAMAGE_FAULT] = "fault", [DAMAGE_LOST] = "lost", [DAMAGE_UNSIGNED] = "unsigned");

static STRUCT_SHAPE(damage,
	ENUM_FIELD(damage, kind, damage_kind), FIELD(damage, part), FIELD(damage, file),
	FIELD(damage, offset), FIELD(damage, size_bytes),
	LIST_FIELD(damage, addresses, missing_range), FIELD(damage, why));

STRUCT_SHAPE(bundle_copy,
	FIELD(bundle_copy, path), FIELD(bundle_copy, id), FIELD(bundle_copy, signer),
	FIELD(bundle_copy, trusted), STRUCT_FIELD(bundle_copy, parts, copy_parts),
	LIST_FIELD(bundle_copy, custody, custody_step),
	STRUCT_FIELD(bundle_copy, seen, crash_count), ARRAY_FIELD(bundle_copy, unsigned_members),
	FIELD(bundle_copy, intact), LIST_FIELD(bundle_copy, damage, damage));

/* The whole. */

static STRUCT_SHAPE(capture_time,
	FIELD(capture_time, wall), FIELD(capture_time, monotonic_ns),
	FIELD(capture_time, boottime_ns), FIELD(capture_time, ntp_synchronized));

static STRUCT_SHAPE(host_info,
	FIELD(host_info, hostname), FIELD(host_info, kernel), FIELD(host_info, arch),
	FIELD(host_info, boot_id), FIELD(host_info, machine_id), FIELD(host_info, os),
	FIELD(host_info, cpu), FIELD(host_info, cpu_count), FIELD(host_info, ticks_per_s),
	FIELD(host_info, memory_bytes), FIELD(host_info, available_memory_bytes),
	STRUCT_FIELD(host_info, cpu_time, cpu_time));

static STRUCT_SHAPE(log_file,
	FIELD(log_file, file), FIELD(log_file, source), FIELD(log_file, size_bytes));

static STRUCT_SHAPE(kernel_line,
	FIELD(kernel_line, log_time_us), FIELD(kernel_line, text));

STRUCT_SHAPE(evidence,
	FIELD(evidence, format), FIELD(evidence, id), ENUM_FIELD(evidence, kind, capture_kind),
	STRUCT_FIELD(evidence, own_frame, frame),
	FIELD(evidence, fingerprint), STRUCT_FIELD(evidence, time, capture_time),
	STRUCT_FIELD(evidence, host, host_info), STRUCT_FIELD(evidence, process, process_info),
	STRUCT_FIELD(evidence, signal, signal_info), LIST_FIELD(evidence, threads, thread),
	STRUCT_FIELD(evidence, runtime, runtime_info), LIST_FIELD(evidence, tasks, task),
	STRUCT_FIELD(evidence, exception, exception), STRUCT_FIELD(evidence, exit, exit_info),
	LIST_FIELD(evidence, waits, wait_edge), ARRAY_FIELD(evidence, waits_not_checked),
	LIST_FIELD(evidence, related, related_process),
	LIST_FIELD(evidence, modules, module_info), STRUCT_FIELD(evidence, cgroup, cgroup_info),
	STRUCT_FIELD(evidence, pressure, pressure), STRUCT_FIELD(evidence, interval, interval),
	STRUCT_FIELD(evidence, profile, profile), STRUCT_FIELD(evidence, trace, trace),
	STRUCT_FIELD(evidence, history, history), LIST_FIELD(evidence, attachments, log_file),
	LIST_FIELD(evidence, kernel_log, kernel_line),
	STRUCT_FIELD(evidence, capture, capture_info), LIST_FIELD(evidence, gaps, gap),
	LIST_FIELD(evidence, findings, finding), STRUCT_FIELD(evidence, bundle, bundle_copy));

// clang-format on

bool evidence_parse(struct span text, struct evidence *out, struct err *e)
{
	json_auto_t *document = NULL;

	if (!json_parse(text, &document, e))
		return false;
	shape_read(&evidence_shape, document, &out->arena, out);
	return arena_check(&out->arena, e);
}

void evidence_format(struct buf *out, const struct evidence *ev)
{
	/* People read a small document as it is; in a large one, indentation only costs time. */
	enum { INDENTED_THREADS_MAX = 100 };
	json_auto_t *document = NULL;

	out->failed = !shape_write(&evidence_shape, ev, &document) || out->failed;
	json_format(out, document,
		    ev->threads.len > INDENTED_THREADS_MAX ? JSON_COMPACT : JSON_INDENT(1));
}
