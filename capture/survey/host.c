#include "capture/survey/survey.h"

#include <sys/timex.h>
#include <sys/utsname.h>

#include "base/sys/clock.h"

uint64_t survey_time(struct evidence *ev)
{
	const uint64_t wall = clock_ns(CLOCK_REALTIME);
	struct timex discipline = { 0 };

	ev->time.wall = evidence_text(ev, moment_phrase(wall).text);
	ev->time.monotonic_ns = number_of(clock_now());
	ev->time.boottime_ns = number_of(clock_ns(CLOCK_BOOTTIME));
	const int state = adjtimex(&discipline);
	if (state >= 0)
		ev->time.ntp_synchronized = flag_of(state != TIME_ERROR);
	return wall;
}

/* As much of the file as `limit` allows. */
static struct span read_start(const char *path, size_t limit, struct buf *into)
{
	buf_truncate(into, 0);
	ignore_result(io_read_file(AT_FDCWD, path, limit, into, ERR_IGNORED));
	return buf_span(into);
}

static struct span read_and_keep(struct evidence *ev, const char *path, struct buf *into)
{
	if (read_start(path, MIB, into).len > 0)
		evidence_attach(ev, PART_TRIAGE, path_format("host/%s", path_name(path)).text,
				buf_span(into));
	return buf_span(into);
}

void survey_host(struct evidence *ev)
{
	struct host_info *host = &ev->host;
	SCOPED(buf) text = { 0 };
	struct utsname names = { 0 };
	uname(&names);
	host->hostname = evidence_text(ev, names.nodename);
	host->kernel = evidence_text(ev, names.release);
	host->arch = evidence_text(ev, names.machine);
	host->boot_id = arena_text(
		&ev->arena, span_trim(read_start("/proc/sys/kernel/random/boot_id", KIB, &text)));
	host->machine_id =
		arena_text(&ev->arena, span_trim(read_start("/etc/machine-id", KIB, &text)));

	struct span os = span_field(read_and_keep(ev, "/etc/os-release", &text), "PRETTY_NAME=");
	span_skip(&os, "\"");
	span_chop(&os, "\"");
	host->os = arena_text(&ev->arena, os);

	struct span cpu = span_field(read_start("/proc/cpuinfo", 400, &text), "model name");
	span_skip(&cpu, ": ");
	host->cpu = arena_text(&ev->arena, cpu);
	host->cpu_count = number_of((uint64_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1));
	host->ticks_per_s = number_of((uint64_t)sysconf(_SC_CLK_TCK));

	const struct span memory = read_and_keep(ev, "/proc/meminfo", &text);
	if (memory.len > 0) {
		host->memory_bytes = number_of(status_first(memory, "MemTotal:") * KIB);
		host->available_memory_bytes =
			number_of(status_first(memory, "MemAvailable:") * KIB);
	}
	read_and_keep(ev, "/proc/loadavg", &text);
	read_and_keep(ev, "/proc/vmstat", &text);
}
