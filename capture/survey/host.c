#include "capture/survey/survey.h"

#include <sys/timex.h>
#include <sys/utsname.h>

#include "base/sys/clock.h"

uint64_t survey_time(struct untyped_evidence *ev)
{
	json_t *time = json_child(ev->json, "time");
	const uint64_t wall = clock_ns(CLOCK_REALTIME);
	json_put_text(time, "wall", moment_phrase(wall).text);
	json_put_count(time, "monotonic_ns", clock_now());
	json_put_count(time, "boottime_ns", clock_ns(CLOCK_BOOTTIME));
	struct timex discipline = { 0 };
	const int state = adjtimex(&discipline);
	if (state >= 0)
		json_put_bool(time, "ntp_synchronized", state != TIME_ERROR);
	return wall;
}

/* As much of the file as `limit` allows. */
static struct span read_start(const char *path, size_t limit, struct buf *into)
{
	buf_truncate(into, 0);
	ignore_result(io_read_file(AT_FDCWD, path, limit, into, ERR_IGNORED));
	return buf_span(into);
}

static struct span read_and_keep(struct untyped_evidence *ev, const char *path, struct buf *into)
{
	if (read_start(path, MIB, into).len > 0)
		untyped_evidence_attach(ev, PART_TRIAGE, path_format("host/%s", path_name(path)).text,
				buf_span(into));
	return buf_span(into);
}

void survey_host(struct untyped_evidence *ev)
{
	json_t *host = json_child(ev->json, "host");
	SCOPED(buf) text = { 0 };
	struct utsname names = { 0 };
	uname(&names);
	json_put_text(host, "hostname", names.nodename);
	json_put_text(host, "kernel", names.release);
	json_put_text(host, "arch", names.machine);
	json_put_span(host, "boot_id",
		      span_trim(read_start("/proc/sys/kernel/random/boot_id", KIB, &text)));
	json_put_span(host, "machine_id", span_trim(read_start("/etc/machine-id", KIB, &text)));

	struct span os = span_field(read_and_keep(ev, "/etc/os-release", &text), "PRETTY_NAME=");
	span_skip(&os, "\"");
	span_chop(&os, "\"");
	json_put_span(host, "os", os);

	struct span cpu = span_field(read_start("/proc/cpuinfo", 400, &text), "model name");
	span_skip(&cpu, ": ");
	json_put_span(host, "cpu", cpu);
	json_put_count(host, "cpu_count", (uint64_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1));
	json_put_count(host, "ticks_per_s", (uint64_t)sysconf(_SC_CLK_TCK));

	const struct span memory = read_and_keep(ev, "/proc/meminfo", &text);
	if (memory.len > 0) {
		json_put_count(host, "memory_bytes", status_first(memory, "MemTotal:") * KIB);
		json_put_count(host, "available_memory_bytes",
			       status_first(memory, "MemAvailable:") * KIB);
	}
	read_and_keep(ev, "/proc/loadavg", &text);
	read_and_keep(ev, "/proc/vmstat", &text);
}
