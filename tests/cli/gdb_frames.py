"""For gdb's -x: prints each thread's frames as JSON, after the line FRAMES."""
import json

import gdb


def frames_of(thread):
    thread.switch()
    frame, found, inlined = gdb.newest_frame(), [], []
    while frame and len(found) < 200:
        place = frame.find_sal()
        function = frame.function()
        inlined.append({"pc": frame.pc(), "function": function and frame.name(),
                        "line": place.line if place.symtab else None,
                        "is_in_other_file": bool(function and place.symtab) and
                        place.symtab.filename != function.symtab.filename})
        if frame.type() == gdb.NORMAL_FRAME:
            found += inlined
        if frame.type() != gdb.INLINE_FRAME:
            inlined = []
        try:
            frame = frame.older()
        except gdb.error:
            break
    return found


gdb.execute("set backtrace past-main on")
gdb.execute("set backtrace past-entry on")
threads = {thread.ptid[1]: frames_of(thread) for thread in gdb.selected_inferior().threads()}
print("FRAMES", json.dumps(threads), sep="\n")
