"""Prints a small address space: a program at 0, whose loader lists two objects."""
import struct
import sys

DYNAMIC, DEBUG, FIRST, SECOND, NAMES = 0x100, 0x140, 0x180, 0x1C0, 0x200
memory = bytearray(0x240)
struct.pack_into("<4sBBB9xHHIQQQIHHH", memory, 0, b"\x7fELF", 2, 1, 1, 3, 62, 1, 0, 64, 0, 0, 64,
                 56, 2)
struct.pack_into("<IIQQQQQQ", memory, 64, 1, 5, 0, 0, 0, len(memory), len(memory), 4096)
struct.pack_into("<IIQQQQQQ", memory, 120, 2, 6, DYNAMIC, DYNAMIC, DYNAMIC, 32, 32, 8)
struct.pack_into("<QQ", memory, DYNAMIC, 21, DEBUG)
struct.pack_into("<QQ", memory, DEBUG, 2, FIRST)
struct.pack_into("<QQQQQ", memory, FIRST, 0, NAMES, DYNAMIC, SECOND, 0)
struct.pack_into("<QQQQQ", memory, SECOND, 0, NAMES + 1, DYNAMIC, 0, FIRST)
struct.pack_into("32s", memory, NAMES, b"\0/lib/libc.so.6")
sys.stdout.buffer.write(memory)
