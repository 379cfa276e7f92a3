#include "collector/watch/kills.h"

#include "base/sys/clock.h"

/* The kernel counts a kill just after it has logged the victim, and then any of the same group. */
#define COUNTED_WITHIN SECOND

/* The inode numbers of the host's namespaces are fixed: see the kernel's linux/proc_ns.h. */
#define HOSTS_PID_NAMESPACE UINT64_C(0xEFFFFFFC)
#define HOSTS_CGROUP_NAMESPACE UINT64_C(0xEFFFFFFB)

void kills_release(struct kills *k)
{
	oom_log_release(&k->log);
}

static bool is_in_namespace(const char *link, uint64_t inode)
{
	struct file_id id;

	return !io_identify(AT_FDCWD, link, &id, ERR_IGNORED) || id.inode == inode;
}

void kills_open(struct kills *k)
{
	/* In another namespace, the log's PIDs and paths would be taken for others. */
	if (is_in_namespace("/proc/self/ns/pid", HOSTS_PID_NAMESPACE) &&
	    is_in_namespace("/proc/self/ns/cgroup", HOSTS_CGROUP_NAMESPACE))
		ignore_result(kmsg_open(&k->log.kmsg, SEEK_END, ERR_IGNORED));
}

void kills_count(struct target *t)
{
	struct kill_count *count = &t->kills;
	const uint64_t total = sampler_oom_kills(&t->sampler);

	if (total == UNLIMITED)
		return;
	count->unreported += subtract_capped(total, count->total);
	count->total = total;
	count->read_at = clock_now();
}

static bool awaits_kills(const struct target *t)
{
	VEC_EACH(a, &t->alarms)
		if (a->condition.kind == WHEN_OOM_KILL)
			return true;
	return false;
}

static uint64_t read_host_total(void)
{
	SCOPED(buf) text = { 0 };

	return io_read_file(AT_FDCWD, "/proc/vmstat", MIB, &text, ERR_IGNORED)
		       ? status_first(buf_span(&text), "oom_kill ")
		       : UNLIMITED;
}

void kills_count_all(struct kills *k, struct targets *all)
{
	const uint64_t before = k->host_total;
	bool has_read_host = false;

	VEC_EACH(t, all) {
		if (!awaits_kills(t)) {
			t->kills = (struct kill_count){ .total = UNLIMITED };
			continue;
		}
		k->host_total = has_read_host ? k->host_total : read_host_total();
		has_read_host = true;
		/* Under v1, a total above 0 falls when a group beneath the target is removed. */
		if (k->host_total != before || k->host_total == UNLIMITED || t->kills.total > 0 ||
		    t->kills.read_at == 0 || t->kills.logged_at > 0)
			kills_count(t);
	}
}

static void make_due(struct target *t, uint64_t count, const struct oom_victim *victim)
{
	VEC_EACH(a, &t->alarms) {
		if (a->condition.kind != WHEN_OOM_KILL)
			continue;
		if (a->due_at == 0) {
			oom_victim_release(&a->victim);
			a->due_at = clock_now();
			a->value = 0;
		}
		a->value += (double)count;
		a->was_dropped = false;
		if (victim && !a->victim.cgroup) {
			a->victim = *victim;
			a->victim.cgroup = strdup(victim->cgroup);
		}
	}
}

static bool is_within(const char *path, const char *group)
{
	struct span rest = span_of(path);

	return span_skip(&rest, group) && (rest.len == 0 || span_starts(rest, "/"));
}

static bool concerns(const struct target *t, const struct oom_victim *victim)
{
	const char *own = cgroup_path(&t->sampler.cgroup, CGROUP_MEMORY);

	if (t->process.pid == 0)
		return strcmp(t->name, "/") == 0 || is_within(victim->cgroup, t->name);
	return t->process.pid == victim->pid ||
	       (t->is_there && own && *own && is_within(victim->cgroup, own));
}

static bool report_victim(struct targets *all, struct watches watches,
			  const struct oom_victim *victim, struct err *e)
{
	const bool has_searched = search_victim(all, watches, victim, e);

	VEC_EACH(t, all)
		if (concerns(t, victim)) {
			make_due(t, 1, victim);
			t->kills.logged_at = clock_now();
		}
	return has_searched;
}

static void report_count(struct target *t)
{
	struct kill_count *count = &t->kills;

	if (count->unreported > 0 && count->logged_at == 0)
		make_due(t, count->unreported, NULL);
	count->unreported = 0;
	if (count->read_at > count->logged_at + COUNTED_WITHIN)
		count->logged_at = 0;
}

bool kills_report(struct kills *k, struct targets *all, struct watches watches, struct err *e)
{
	struct oom_victim victim;
	bool fine = true;

	/* The counters were read first, so the log already has whatever it will say of them. */
	while (oom_log_next(&k->log, &victim)) {
		fine = report_victim(all, watches, &victim, e) && fine;
		oom_victim_release(&victim);
	}
	VEC_EACH(t, all)
		report_count(t);
	return fine;
}
