/* All printing and prompting. Text is escaped, so that it cannot control a terminal. */
#pragma once

#include "base/data/json.h"
#include "base/data/shape.h"

/* A line on standard output. */
PRINTF(1, 2) void say(const char *format, ...);
/* As say, for text of any length. `ending` follows it unescaped. */
void say_long(const char *text, const char *ending);
/* As say, for a line of a log, which keeps its tabs. */
void say_with_tabs(struct span line);
/* As say, after a label in a column of its own. Long text is wrapped on a terminal. */
PRINTF(2, 3) void say_row(const char *label, const char *format, ...);
void say_json(const json_t *document);
/* As say_json, for a value of that shape. It fails only if memory runs out. */
MUST_USE bool say_shaped(const struct shape *shape, const void *value, struct err *e);
/* Prints a path. It is escaped only on a terminal, so that a script gets the exact bytes. */
void say_path(const char *path);

/* A line on standard error, after our name. */
PRINTF(1, 2) void tell(const char *format, ...);
/* An indented line on standard error. */
void tell_item(const char *text);

/* Fails if something could not be printed. */
MUST_USE bool terminal_flush(struct err *e);

/* Asks on the terminal; without one, reads a line of standard input. `out` has room reserved. */
MUST_USE bool terminal_ask_secret(const char *prompt, struct buf *out, struct err *e);
bool terminal_is_there(void);
