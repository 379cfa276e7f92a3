/* Capturing a running process, which lives on. */
#pragma once

#include "capture/events/recording.h"
#include "collector/pipeline/request.h"

/* Each has a shorter pause than the one before, and gives way to that where it is not safe. */
enum pause_method { PAUSE_TO_COPY, PAUSE_TO_FORK, PAUSE_AFTER_PRECOPY };

struct snapshot_options {
	pid_t pid;
	uint64_t interval_ns; /* over which counters are sampled first; 0 for none */
	enum pause_method method;
	struct recording_options recording; /* of that interval */
};

/* The options that the settings give. The caller sets the PID. */
struct snapshot_options snapshot_options_of(const struct section *flags, const struct config *c);

/* A process that is not there, or that we may not trace, is refused before anything is written. */
MUST_USE bool snapshot_take(const struct request *request, struct snapshot_options options,
			    struct err *e);
/*
 * A bundle for each process, of one incident and one interval. A process that ends meanwhile is
 * left out. After any other failure it goes on with the rest, and fails in the end.
 */
MUST_USE bool snapshot_take_incident(const struct request *request, struct snapshot_options options,
				     const struct ids *pids, struct err *e);
