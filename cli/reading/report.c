#include "analysis/report/report.h"

#include "analyst/analyse.h"
#include "cli/commands.h"
#include "cli/reading/common.h"
#include "collector/audit.h"
#include "collector/store/output.h"

#define MAPS_MAX (32 * MIB)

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
	if (!reading_begin(&r, in, operand(in, 0), e))
		return false;
	r.wants_data = has_option(in, OPT_DATA);
	if (!output_open_direct(&out, path, e) ||
	    !analyse_bundle(&r, &in->values[OPT_DEBUG_DIR], &ev, e) ||
	    !reading_triage_file(&r, "proc/maps", MAPS_MAX, &maps, e))
		return false;
	report_format(&page, &ev, buf_span(&maps));
	audit_record("report", reading_id(&r), r.path.text, "%s", path);
	return buf_check(&page, e) && io_write(output_fd(&out), buf_span(&page), e) &&
	       output_publish(&out, e);
}
