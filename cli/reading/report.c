#include "analysis/report/report.h"

#include "analyst/analyse.h"
#include "cli/commands.h"
#include "cli/reading/incident.h"
#include "collector/audit.h"
#include "collector/store/output.h"

#define MAPS_MAX (32 * MIB)

static bool publish(struct output *out, const struct buf *page, struct err *e)
{
	return buf_check(page, e) && io_write(output_fd(out), buf_span(page), e) &&
	       output_publish(out, e);
}

static bool report_incident(struct invocation *in, const char *path, struct err *e)
{
	SCOPED(incident) incident = { 0 };
	SCOPED(output) out = { 0 };
	SCOPED(buf) page = { 0 };

	if (!output_open_direct(&out, path, e) || !incident_read(in, &incident, e))
		return false;
	report_format_incident(&page, &incident);
	VEC_EACH(member, &incident.members)
		audit_record("report", text_or(member->id, "unknown"),
			     text_or(member->bundle.path, "?"), "%s", path);
	return publish(&out, &page, e);
}

bool cmd_report(struct invocation *in, struct err *e)
{
	const char *path = option_text(in, OPT_OUTPUT);
	SCOPED(reading) r = { 0 };
	SCOPED(output) out = { 0 };
	SCOPED(buf) maps = { 0 };
	SCOPED(buf) page = { 0 };
	SCOPED(evidence) ev = { 0 };

	if (!path)
		return err_set(e, ERR_USAGE, "say where the page goes, with -o FILE.html or -o -");
	if (has_option(in, OPT_INCIDENT))
		return report_incident(in, path, e);
	if (!reading_begin(&r, in, operand(in, 0), e))
		return false;
	r.wants_data = has_option(in, OPT_DATA);
	if (!output_open_direct(&out, path, e) ||
	    !analyse_bundle(&r, &in->values[OPT_DEBUG_DIR], &ev, e) ||
	    !reading_triage_file(&r, "proc/maps", MAPS_MAX, &maps, e))
		return false;
	report_format(&page, &ev, buf_span(&maps));
	audit_record("report", reading_id(&r), r.path.text, "%s", path);
	return publish(&out, &page, e);
}
