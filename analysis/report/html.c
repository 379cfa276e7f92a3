#include "analysis/report/html.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/data/text.h"

static const char style[] =
	":root{color-scheme:light "
	"dark;--ink:#1c2128;--dim:#59636e;--page:#fff;--card:#f4f6f8;--line:#d6dce2;--c0:#1f6fd0;--"
	"c1:#d9730d;--c2:#b9c3cd;--alarm:#c4302b}\n"
	"@media screen and "
	"(prefers-color-scheme:dark){:root{--ink:#e3e8ee;--dim:#9aa5b1;--page:#12161b;--card:#"
	"1c222a;--line:#333c47;--c0:#5aa2f5;--c1:#f0a24f;--c2:#4b5663;--alarm:#ff7b72}}\n"
	"body{margin:0 "
	"auto;padding:1.5rem;max-width:64rem;background:var(--page);color:var(--ink);font:15px/"
	"1.45 system-ui,sans-serif;overflow-wrap:anywhere}\n"
	"h1{font-size:1.45rem;margin:0 0 1rem}h2{font-size:1.1rem;margin:1.8rem 0 "
	".5rem;break-after:avoid}h3{font-size:1rem;margin:.9rem 0 .3rem;break-after:avoid}\n"
	"p{margin:.2rem 0}.dim,thead "
	"th,footer{color:var(--dim)}footer{margin-top:2rem;font-size:.85rem}\n"
	"table{width:100%;border-collapse:collapse}tr{break-inside:avoid}th,td{padding:.25rem "
	".9rem .25rem 0;text-align:left;vertical-align:top;border-bottom:1px solid var(--line)}\n"
	"th{white-space:nowrap}thead "
	"th{font-weight:500;font-size:.85rem}.n{text-align:right;white-space:nowrap;font-variant-"
	"numeric:tabular-nums}\n"
	"pre,.code{font:13px/1.5 ui-monospace,monospace}pre{margin:0;padding:.6rem "
	".8rem;white-space:pre-wrap;background:var(--card);border-radius:4px}\n"
	".finding{margin:.5rem 0;padding:.6rem .9rem;background:var(--card);border-left:4px solid "
	"var(--alarm);break-inside:avoid}.finding h3{margin:0;color:var(--alarm)}\n"
	".chart{width:34%;vertical-align:middle}.bar{display:flex;height:.8rem;background:var(--"
	"card);outline:1px solid var(--line)}\n"
	".bar,.key{print-color-adjust:exact;-webkit-print-color-adjust:exact}.key{display:inline-"
	"block;width:.7rem;height:.7rem;margin-right:.3rem}\n"
	".plot{display:block;width:100%;height:2rem;background:var(--card)}polyline{fill:none;"
	"stroke:var(--c0);stroke-width:1.5;vector-effect:non-scaling-stroke}\n"
	".callees{display:flex}.callees>div{min-width:0}.flame "
	"b{display:block;overflow:hidden;white-space:nowrap;text-overflow:ellipsis;font:12px/1.6 "
	"ui-monospace,monospace;color:#1c2128;background:#f3b562;box-shadow:inset -1px -1px "
	"var(--page);text-indent:.3rem;print-color-adjust:exact}\n"
	"summary{cursor:pointer;margin:.8rem 0 "
	".3rem;color:var(--dim)}.member>summary{color:var(--ink);font-weight:600}.member[open]{"
	"padding-bottom:1rem}\n"
	".chain{list-style:none;margin:.8rem 0;padding:0}.chain "
	"div{display:inline-block;padding:.35rem .8rem;border:1px solid "
	"var(--dim);border-radius:6px;background:var(--page)}\n"
	".chain li>p{position:relative;margin:0 0 0 1.5rem;padding:.5rem .8rem;border-left:2px "
	"solid var(--alarm)}.chain li:last-child>p{border-color:transparent;font-weight:600}\n"
	".chain "
	"li:not(:last-child)>p::after{content:'';position:absolute;left:-7px;bottom:-6px;border:"
	"6px solid transparent;border-top:9px solid var(--alarm)}\n"
	".c0{background:var(--c0)}.c1{background:var(--c1)}.c2{background:var(--c2)}\n";

void html_text(struct buf *page, const char *text)
{
	SCOPED(buf) inert = { 0 };

	text_printable(&inert, span_of(text));
	for (const char *at = buf_text(&inert); *at; at++) {
		if (strchr("<>&\"'", *at))
			buf_printf(page, "&#%d;", *at);
		else
			buf_add_byte(page, (uint8_t)*at);
	}
	page->failed = page->failed || inert.failed;
}

void html_element(struct buf *page, const char *tag, const char *format, ...)
{
	char text[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	buf_printf(page, "<%s>", tag);
	html_text(page, text);
	buf_printf(page, "</%.*s>", (int)strcspn(tag, " "), tag);
}

void html_line(struct buf *page, struct span line)
{
	html_element(page, "span", "%.*s", SPAN_ARG(line));
	buf_add_byte(page, '\n');
}

void html_begin(struct buf *page, const char *title)
{
	buf_add_text(page, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
			   "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src "
			   "'none'; style-src 'unsafe-inline'\">\n"
			   "<meta name=\"viewport\" content=\"width=device-width\">\n");
	html_element(page, "title", "%s", title);
	buf_printf(page, "\n<style>\n%s</style></head><body>\n", style);
	html_element(page, "h1", "%s", title);
}

void html_end(struct buf *page)
{
	buf_add_text(page, "\n</body></html>\n");
}

void html_table(struct buf *page, const char *heading, const char *columns)
{
	buf_printf(page, "\n<h2>%s</h2><table><thead><tr>", heading);
	for (struct span rest = span_of(columns); rest.len > 0;) {
		const bool is_number = span_skip(&rest, ">");
		const struct span name = span_cut(&rest, '|');
		buf_printf(page, "<th%s>%.*s</th>", is_number ? " class=\"n\"" : "",
			   SPAN_ARG(name));
	}
	buf_add_text(page, "</thead>");
}

void html_bar(struct buf *page, const uint64_t *shares, size_t count)
{
	buf_add_text(page, "<td class=\"chart\"><div class=\"bar\">");
	for (size_t i = 0; i < count; i++)
		buf_printf(page, "<i class=\"c%zu\" style=\"width:%lu%%\"></i>", i, shares[i]);
	buf_add_text(page, "</div></td>");
}
