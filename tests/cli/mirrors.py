"""Usage: mirrors.py CORE ADDRESS COUNT [slow-disk]

Compares each region of the subject's step "changes" with its mirror, page for page. On a slow
disk, a stop comes at the end of a direct read and never just before it, so that region counts too.
"""
import mmap
import struct
import sys

PAGE = 4096
AT_REST, READING = 0, 2
with open(sys.argv[1], "rb") as file:
    core = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
table_at, = struct.unpack_from("Q", core, 32)
header_count, = struct.unpack_from("H", core, 56)
segments = [struct.unpack_from("IIQQQQQ", core, table_at + 56 * n) for n in range(header_count)]


def read(address, size):
    for kind, _, offset, start, _, stored, length in segments:
        if kind == 1 and start <= address < start + length:
            end = offset + min(stored, address - start + size)
            return core[offset + address - start:end].ljust(size, b"\0")
    sys.exit(f"the core has no segment at {address:#x}")


compared = 0
count = int(sys.argv[3])
for n in range(count):
    memory, mirror, size, state = struct.unpack("4Q", read(int(sys.argv[2], 16) + 32 * n, 32))
    if state != AT_REST and not (state == READING and "slow-disk" in sys.argv):
        continue
    compared += 1
    for at in range(0, size, PAGE):
        if read(memory + at, PAGE) != read(mirror + at, PAGE):
            sys.exit(f"region {n} differs from its mirror at {at:#x}")
assert compared >= count - 2, compared
