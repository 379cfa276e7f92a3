"""Prints a small address space: a dynamic segment at 0, whose loader lists two objects."""
import struct
import sys

DYNAMIC, DEBUG, FIRST, SECOND, NAMES = 0, 0x140, 0x180, 0x1C0, 0x200
memory = bytearray(0x240)
struct.pack_into("<QQ", memory, DYNAMIC, 21, DEBUG)
struct.pack_into("<QQ", memory, DEBUG, 2, FIRST)
struct.pack_into("<QQQQQ", memory, FIRST, 0, NAMES, DYNAMIC, SECOND, 0)
struct.pack_into("<QQQQQ", memory, SECOND, 0, NAMES + 1, DYNAMIC, 0, FIRST)
struct.pack_into("32s", memory, NAMES, b"\0/lib/libc.so.6")
sys.stdout.buffer.write(memory)
