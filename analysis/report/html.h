/* Writing a page in which a process's text stays text. */
#pragma once

#include "base/data/buf.h"

/* All that comes before the content, and all after it. The page loads nothing and runs nothing. */
void html_begin(struct buf *page, const char *title);
void html_end(struct buf *page);

#define HTML_NUMBER "td class=\"n\""

/* Safe in an element, and in a quoted attribute. */
void html_text(struct buf *page, const char *text);
/* `tag` is ours, and may have attributes. All that is formatted is escaped. */
PRINTF(3, 4) void html_element(struct buf *page, const char *tag, const char *format, ...);
/* A heading, and the start of a table with these columns: names with '|' between, '>' before a
 * number's. */
void html_table(struct buf *page, const char *heading, const char *columns);
/* A cell with a bar. Each share is a percentage, in the colour of its place. */
void html_bar(struct buf *page, const uint64_t *shares, size_t count);
