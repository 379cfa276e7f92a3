/* Writing an HTML page, on which a process's text can never become markup. */
#pragma once

#include "base/data/buf.h"

/* The markup before and after the content. The page loads nothing and runs nothing. */
void html_begin(struct buf *page, const char *title);
void html_end(struct buf *page);

#define HTML_ROW "\n<tr>"
#define HTML_TABLE_END "</table>"
/* Tags of cells, for html_element. */
#define HTML_NUMBER "td class=\"n\""
#define HTML_CODE "td class=\"code\""

/* Escapes the text, so that it is safe in an element and in a quoted attribute. */
void html_text(struct buf *page, const char *text);
/* `tag` is trusted, and may have attributes. The formatted text is escaped. */
PRINTF(3, 4) void html_element(struct buf *page, const char *tag, const char *format, ...);
/* One line of a <pre>. */
void html_line(struct buf *page, struct span line);
/*
 * A heading, and the start of a table. `columns` has their names with '|' between, and '>' before
 * the name of a numeric column. Neither string is escaped.
 */
void html_table(struct buf *page, const char *heading, const char *columns);
/* A cell with a bar. Each share is a percentage, and the Nth gets the Nth colour. */
void html_bar(struct buf *page, const uint64_t *shares, size_t count);
