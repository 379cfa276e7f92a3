/* What a trace's spans come to. */
#pragma once

#include "base/data/json.h"
#include "base/sys/io.h"
#include "bundle/spans.h"

/*
 * Adds to `trace`: `threads`, `syscalls`, `slowest_calls`, `longest_waits`, `operations`, and each
 * probe's latencies. It sorts the spans.
 */
void trace_summarise(json_t *evidence, struct time_spans *spans);

/* Such as "fsync", "runnable", a probe's symbol or "operation 7". */
struct path trace_span_name(const json_t *evidence, const struct time_span *s);
