#!/usr/bin/env python3
"""Usage: etc/layouts/python.py PYTHON... >analysis/sandboxed/python/layouts.c

Prints the offsets that the CPython reader needs, from the headers of each interpreter.
"""
import os
import subprocess
import sys
import tempfile

NEVER = 99

# The name in layouts.h; the C type and member; the first and last minor version that have it so;
# and its entry in _Py_DebugOffsets, where the interpreter gives the offset itself.
FIELDS = [
    ("RUNTIME_INTERPRETERS", "_PyRuntimeState", "interpreters.head", 8, NEVER,
     "runtime_state.interpreters_head"),
    ("RUNTIME_GIL", "_PyRuntimeState", "ceval.gil", 8, 11, None),
    ("INTERPRETER_NEXT", "PyInterpreterState", "next", 8, NEVER, "interpreter_state.next"),
    ("INTERPRETER_THREADS", "PyInterpreterState", "tstate_head", 8, 10, None),
    ("INTERPRETER_THREADS", "PyInterpreterState", "threads.head", 11, NEVER,
     "interpreter_state.threads_head"),
    ("INTERPRETER_GIL", "PyInterpreterState", "ceval.gil", 12, NEVER,
     "interpreter_state.ceval_gil"),
    ("GIL_HOLDER", "struct _gil_runtime_state", "last_holder", 8, NEVER, None),
    ("GIL_LOCKED", "struct _gil_runtime_state", "locked", 8, NEVER, None),
    ("GIL_CONDITION", "struct _gil_runtime_state", "cond", 8, NEVER, None),
    ("GIL_MUTEX", "struct _gil_runtime_state", "mutex", 8, NEVER, None),
    ("THREAD_NEXT", "PyThreadState", "next", 8, NEVER, "thread_state.next"),
    ("THREAD_INTERPRETER", "PyThreadState", "interp", 8, NEVER, "thread_state.interp"),
    ("THREAD_POINTER", "PyThreadState", "thread_id", 8, NEVER, "thread_state.thread_id"),
    ("THREAD_FRAME", "PyThreadState", "frame", 8, 10, None),
    ("THREAD_FRAME", "PyThreadState", "cframe", 11, 12, None),
    ("THREAD_FRAME", "PyThreadState", "current_frame", 13, NEVER, "thread_state.current_frame"),
    ("CFRAME_FRAME", "_PyCFrame", "current_frame", 11, 12, None),
    ("CFRAME_PREVIOUS", "_PyCFrame", "previous", 11, 12, None),
    ("FRAME_PREVIOUS", "PyFrameObject", "f_back", 8, 10, None),
    ("FRAME_PREVIOUS", "_PyInterpreterFrame", "previous", 11, NEVER, "interpreter_frame.previous"),
    ("FRAME_CODE", "PyFrameObject", "f_code", 8, 10, None),
    ("FRAME_CODE", "_PyInterpreterFrame", "f_code", 11, 12, None),
    ("FRAME_CODE", "_PyInterpreterFrame", "f_executable", 13, NEVER,
     "interpreter_frame.executable"),
    ("FRAME_INSTRUCTION", "PyFrameObject", "f_lasti", 8, 10, None),
    ("FRAME_INSTRUCTION", "_PyInterpreterFrame", "prev_instr", 11, 12, None),
    ("FRAME_INSTRUCTION", "_PyInterpreterFrame", "instr_ptr", 13, NEVER,
     "interpreter_frame.instr_ptr"),
    ("FRAME_IS_ENTRY", "_PyInterpreterFrame", "is_entry", 11, 11, None),
    ("FRAME_OWNER", "_PyInterpreterFrame", "owner", 11, NEVER, "interpreter_frame.owner"),
    ("CODE_FILE", "PyCodeObject", "co_filename", 8, NEVER, "code_object.filename"),
    ("CODE_NAME", "PyCodeObject", "co_name", 8, NEVER, "code_object.name"),
    ("CODE_LINES", "PyCodeObject", "co_lnotab", 8, 9, None),
    ("CODE_LINES", "PyCodeObject", "co_linetable", 10, NEVER, "code_object.linetable"),
    ("CODE_FIRST_LINE", "PyCodeObject", "co_firstlineno", 8, NEVER, "code_object.firstlineno"),
    ("CODE_FIRST_TRACEABLE", "PyCodeObject", "_co_firsttraceable", 11, NEVER, None),
    ("CODE_BYTECODE", "PyCodeObject", "co_code_adaptive", 11, NEVER,
     "code_object.co_code_adaptive"),
    ("OBJECT_TYPE", "PyObject", "ob_type", 8, NEVER, "pyobject.ob_type"),
    ("OBJECT_SIZE", "PyVarObject", "ob_size", 8, NEVER, "bytes_object.ob_size"),
    ("BYTES_DATA", "PyBytesObject", "ob_sval", 8, NEVER, "bytes_object.ob_sval"),
    ("STRING_LENGTH", "PyASCIIObject", "length", 8, NEVER, "unicode_object.length"),
    ("STRING_STATE", "PyASCIIObject", "state", 8, NEVER, "unicode_object.state"),
]

FREE_THREADED_FIELDS = [
    ("FRAME_BYTECODE_COPY", "_PyInterpreterFrame", "tlbc_index", 14, NEVER,
     "interpreter_frame.tlbc_index"),
    ("CODE_BYTECODE_COPIES", "PyCodeObject", "co_tlbc", 14, NEVER, "code_object.co_tlbc"),
]

PROGRAM = r"""
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#include <internal/pycore_pystate.h>
#if PY_MINOR_VERSION >= 9
#include <internal/pycore_interp.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#define BIT_OF(member) ({ PyASCIIObject s; unsigned bits; memset(&s, 0, sizeof s); \
    s.state.member = 1; memcpy(&bits, &s.state, sizeof bits); (size_t)__builtin_ctz(bits); })
#define ROW(name, value, at) printf("\t\t[PY_%%s] = { %%zu, %%zu },\n", name, value, (size_t)at)
int main(void)
{
%s
    ROW("STRING_ASCII_DATA", sizeof(PyASCIIObject), 0);
    ROW("STRING_WIDE_DATA", sizeof(PyCompactUnicodeObject), 0);
    ROW("STRING_KIND_BIT", BIT_OF(kind), 0);
    ROW("STRING_COMPACT_BIT", BIT_OF(compact), 0);
    ROW("STRING_ASCII_BIT", BIT_OF(ascii), 0);
}
"""

ASK = """
import sys, sysconfig
print(sys.version_info.minor, int(bool(sysconfig.get_config_var("Py_GIL_DISABLED"))))
print(sysconfig.get_paths()["include"])
"""


def statements(minor, is_free_threaded):
    for name, type_, member, first, last, entry in (
            FIELDS + (FREE_THREADED_FIELDS if is_free_threaded else [])):
        place = f"offsetof(_Py_DebugOffsets, {entry})" if entry and minor >= 13 else 0
        if first <= minor <= last:
            yield f'ROW("{name}", offsetof({type_}, {member}), {place});'


def layout_of(python):
    version, include = subprocess.check_output([python, "-c", ASK], text=True).splitlines()
    minor, is_free_threaded = map(int, version.split())
    with tempfile.TemporaryDirectory() as folder:
        program = os.path.join(folder, "offsets")
        subprocess.run(["cc", "-w", "-xc", "-", "-I", include, "-I", include + "/internal",
                        "-o", program], check=True, text=True,
                       input=PROGRAM % "\n".join(statements(minor, is_free_threaded)))
        return minor, is_free_threaded, subprocess.check_output([program], text=True)


def main():
    print("/* Made by etc/layouts/python.py, from each version's headers. Do not edit. */")
    print('#include "analysis/sandboxed/python/layouts.h"\n\n// clang-format off')
    print("const struct python_layout python_layouts[] = {")
    for minor, is_free_threaded, rows in sorted(map(layout_of, sys.argv[1:])):
        print(f"\t{{ {minor}, {'true' if is_free_threaded else 'false'}, {{\n{rows}\t}} }},")
    print("};\n// clang-format on\n")
    print("const size_t python_layout_count = ARRAY_LEN(python_layouts);")


if __name__ == "__main__":
    main()
