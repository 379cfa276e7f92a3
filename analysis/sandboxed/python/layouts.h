/* Where each version of CPython keeps what its reader needs, on x86-64 and arm64. */
#pragma once

#include "base/macros.h"

/* etc/layouts/python.py names the member that each of these stands for. */
enum python_field {
	PY_RUNTIME_INTERPRETERS,
	PY_RUNTIME_GIL,
	PY_INTERPRETER_NEXT,
	PY_INTERPRETER_THREADS,
	PY_INTERPRETER_GIL,
	PY_GIL_HOLDER,
	PY_GIL_LOCKED,
	PY_GIL_CONDITION,
	PY_GIL_MUTEX,
	PY_THREAD_NEXT,
	PY_THREAD_INTERPRETER,
	PY_THREAD_POINTER,
	PY_THREAD_FRAME,
	PY_CFRAME_FRAME,
	PY_CFRAME_PREVIOUS,
	PY_FRAME_PREVIOUS,
	PY_FRAME_CODE,
	PY_FRAME_INSTRUCTION,
	PY_FRAME_IS_ENTRY,
	PY_FRAME_OWNER,
	PY_FRAME_BYTECODE_COPY,
	PY_CODE_FILE,
	PY_CODE_NAME,
	PY_CODE_LINES,
	PY_CODE_FIRST_LINE,
	PY_CODE_FIRST_TRACEABLE,
	PY_CODE_BYTECODE,
	PY_CODE_BYTECODE_COPIES,
	PY_OBJECT_TYPE,
	PY_OBJECT_SIZE,
	PY_BYTES_DATA,
	PY_STRING_LENGTH,
	PY_STRING_STATE,
	PY_STRING_ASCII_DATA,
	PY_STRING_WIDE_DATA,
	PY_STRING_KIND_BIT,
	PY_STRING_COMPACT_BIT,
	PY_STRING_ASCII_BIT,
	PY_FIELD_COUNT
};

struct python_offset {
	uint16_t value;
	/* Where in _Py_DebugOffsets the interpreter gives the value itself; 0 if it does not. */
	uint16_t published_at;
};

struct python_layout {
	uint8_t minor;
	bool is_free_threaded;
	struct python_offset of[PY_FIELD_COUNT];
};

extern const struct python_layout python_layouts[];
extern const size_t python_layout_count;
