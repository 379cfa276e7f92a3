#include "analysis/report/history.h"

#include "analysis/report/html.h"
#include "analysis/time/series.h"

enum { WIDTH = 300, HEIGHT = 28 };

static void add_plot(struct buf *page, const struct series *s)
{
	const double start = s->items[0].seconds,
		     span = MAX(s->items[s->len - 1].seconds - start, 1e-3);

	buf_printf(page,
		   "<td class=\"chart\"><svg class=\"plot\" viewBox=\"0 -2 %d %d\" "
		   "preserveAspectRatio=\"none\"><polyline points=\"",
		   WIDTH, HEIGHT + 4);
	VEC_EACH(p, s)
		buf_printf(page, "%.1f,%.1f ", (p->seconds - start) / span * WIDTH,
			   HEIGHT - (s->max > 0 ? p->value / s->max * HEIGHT : 0));
	buf_add_text(page, "\"/></svg></td>");
}

void report_add_history(struct buf *page, const struct evidence *ev)
{
	if (!ev->history.target)
		return;
	html_table(page, "Before the capture",
		   "Metric|From zero to its maximum|>Samples|>Over|>Min|>Mean|>Max|>Std. dev.");
	for (enum metric m = 0; m < METRIC_COUNT; m++) {
		SCOPED(series) s = { 0 };
		if (!series_read(ev, m, &s))
			continue;
		const double figures[] = { s.min, s.mean, s.max, s.deviation };
		buf_add_text(page, HTML_ROW);
		html_element(page, "th", "%s", metric_of(m)->title);
		add_plot(page, &s);
		html_element(page, HTML_NUMBER, "%zu", s.len);
		html_element(page, HTML_NUMBER, "%s", seconds_phrase(-s.items[0].seconds).text);
		ARRAY_EACH(figure, figures)
			html_element(page, HTML_NUMBER, "%s", metric_phrase(m, *figure).text);
	}
	buf_add_text(page, HTML_TABLE_END);
}
