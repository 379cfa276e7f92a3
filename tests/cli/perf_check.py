"""Exits 1, and prints why, if the kernel refuses this user a CPU clock on their own process."""
import ctypes
import os
import struct
import sys

SYS_PERF_EVENT_OPEN = 298
TYPE_SOFTWARE, CPU_CLOCK, ATTRIBUTES_SIZE = 1, 0, 64
DISABLED, EXCLUDE_KERNEL, EXCLUDE_HYPERVISOR = 1, 1 << 5, 1 << 6

attributes = struct.pack("<IIQ24xQ16x", TYPE_SOFTWARE, ATTRIBUTES_SIZE, CPU_CLOCK,
                         DISABLED | EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR)
libc = ctypes.CDLL(None, use_errno=True)
if libc.syscall(SYS_PERF_EVENT_OPEN, attributes, 0, -1, -1, ctypes.c_ulong(0)) < 0:
    print("the kernel refuses perf_event_open:", os.strerror(ctypes.get_errno()))
    sys.exit(1)
