#include "analysis/summary/title.h"

#include "analysis/stack/frame_text.h"
#include "analysis/stack/own_frames.h"
#include "bundle/evidence/schema.h"

void title_text(struct buf *out, const struct evidence *ev)
{
	const char *event = text_or(ev->signal.fatal.name, NAME_OR(capture_kind, ev->kind, "?"));
	const struct frame *own = ev->own_frame.function
					  ? &ev->own_frame
					  : frame_at(crash_frames(ev), crash_first_own(ev));

	buf_add_text(out, ev->findings.len > 0
				  ? NAME_OR(finding_id, ev->findings.items[0].id, event)
				  : event);
	if (ev->exception.type)
		buf_printf(out, " %s", ev->exception.type);
	if (own && evidence_has_death(ev)) {
		buf_add_text(out, " in ");
		frame_text(out, own, FRAME_NAME);
	}
}

/* A digest is no tag, and "latest" tells nothing. */
static const char *tag_of(const char *image)
{
	const char *name = image && strrchr(image, '/') ? strrchr(image, '/') : text_or(image, "");
	const char *colon = strchr(name, ':');

	return colon && !strchr(name, '@') && !span_starts(span_of(name), "sha256:") &&
			       !text_equal(colon, ":latest")
		       ? colon + 1
		       : NULL;
}

const char *version_of(const struct evidence *ev)
{
	const struct module_info *program = evidence_main_module(ev);

	return text_or(program ? program->version : NULL,
		       text_or(ev->runtime.program_version, tag_of(ev->process.container.image)));
}
