/*
 * The messages between the examiner and its parent. Everything in this folder runs in the examiner
 * alone, on hostile files and memory.
 *
 * Each message begins with its kind, in one byte. Integers are little-endian, and text follows its
 * length in two bytes. The parent sends a FILE for each of a question's files, then the question.
 * The examiner sends any number of NEED_PAGE and NEED_FILES, and then one ANSWER.
 */
#pragma once

#include "base/data/buf.h"
#include "bundle/evidence/thread.h"

enum message_kind {
	/* start and size (8); the descriptor is passed along, unless the file is absent. */
	MESSAGE_FILE,
	/* The page's bytes; none if the page is not to be had. */
	MESSAGE_PAGE,
	/* address (8). A PAGE answers it. */
	MESSAGE_NEED_PAGE,
	/* A module's number (4), an `enum file_role` (1). FILEs and a FILES_END answer it. */
	MESSAGE_NEED_FILES,
	MESSAGE_FILES_END,
	MESSAGE_ANSWER,

	/* One file. Answer: build ID, link's name and CRC (4), dwz path and ID, content (1). */
	ASK_DEBUG_LINKS,
	/*
	 * One file. Answer, for each unit of split DWARF that it has or lacks: its id (8), and if
	 * it is in another file, the folder of compilation and that file's name.
	 */
	ASK_SPLIT_UNITS,
	/* One file; a name. Answer: the symbol's offset (8), or nothing. */
	ASK_SYMBOL,
	/*
	 * One file; an offset (8). Answer: the members of a `struct function_code`, each list as a
	 * count (1) and offsets (8); or nothing, if no function begins there.
	 */
	ASK_FUNCTION,
	/* One file; an offset (8). Answer: an `enum breakpoint_safety` (1). */
	ASK_RETURN_SITE,
	/*
	 * The machine (2), the word size (1), the most that a file's debug sections may expand to
	 * (8), a count (4) of modules, each one's start, end (8), whether its image is in memory
	 * and whether it is the program (1), and path; then the start and end (8) of each range of
	 * code. The examiner keeps all this for the questions that follow. Answer: nothing.
	 */
	ASK_LOAD_PROCESS,
	/*
	 * A module's number (4), whether to hash code (1), offsets (8). Answer, for each offset:
	 * the hash (8), and a count (1) of places, each with function, file and line (4).
	 */
	ASK_LINES,

	/*
	 * The answers to the rest begin with a text that has a line for each gap.
	 * A frame is its pc (8), flags and language (1), function, file and line (4).
	 * A stack is, for each frame, a cycle's length and count (4), and the frame.
	 * A wait is its kind (1), lock (8), holder (4) and type.
	 */

	/*
	 * Each thread's id (4) and registers (8). Without this question, stacks are native only.
	 * Answer, if there is a runtime: its language (1), name, version, and the GIL's holder (4);
	 * and the members of a `struct heap_counters`.
	 */
	ASK_RUNTIME,
	/*
	 * An `enum stack_source` (1), the thread's id (4), the address of its fault (8), its
	 * registers (8), and the top of its stack. Answer: whether it is cut short (1); a handled
	 * fault's signal (1), whether it has an address (1), address, pc and sp (8); the kinds of
	 * instruction and pointer (1); the runtime's name and state for the thread, and its wait;
	 * the stack.
	 */
	ASK_STACK,
	/*
	 * As ASK_STACK. Answer, if there is one: its language (1), type, the frame that raised it,
	 * column (4), task (8), whether the place and the message are heuristic (1), the message.
	 */
	ASK_EXCEPTION,
	/*
	 * The time that it may take (8). Answer, for each task: id and count (8), tid (4), switches
	 * (1), state, wait, the creator's frame, whether its stack is whole (1), and that stack's
	 * number (4). A new number is followed by whether all frames fit (1), their length (4) and
	 * the stack.
	 */
	ASK_TASKS,
	/*
	 * The members of each `struct filled_range` (8). Answer, for each table: its kind (1), the
	 * free bytes (8), each row's name, count and bytes (8), and an empty name.
	 */
	ASK_HEAP,
};

/* In the order in which they are shown. */
enum heap_kind {
	HEAP_PYTHON,
	HEAP_JAVA,
	HEAP_GO,
	HEAP_CXX,
	HEAP_MALLOC,
	HEAP_MAPPINGS,
	HEAP_KIND_COUNT
};

enum file_role {
	FILES_BINARY,
	FILES_DEBUG, /* the separate debug file, and then the dwz file */
	FILES_SPLIT, /* any number of .dwo and .dwp files */
};

/* What an ELF file has in it. */
enum file_content {
	HAS_CODE = 1 << 0,
	HAS_DWARF = 1 << 1,
	HAS_SYMBOLS_OR_FRAMES = 1 << 2, /* .symtab or .debug_frame */
	HAS_ADDRESS_TABLE = 1 << 3,	/* without one, it has no split DWARF */
	HAS_SEGMENTS = 1 << 4,		/* dwz and split DWARF files have none */
};

/* On a host, the debug sections of a file are decompressed only if they come to no more. */
#define EXPANDED_MAX_ON_HOST (64 * MIB)

enum stack_source {
	STACK_OF_FIRST_THREAD, /* it is followed deepest, since it may have overflowed */
	STACK_OF_THREAD,
	/* There is no more of it than the top that is sent, and other memory is of a later time. */
	STACK_OF_SAMPLE,
	/* Only the frames that an interpreter keeps in its heap, from memory that is changing. */
	STACK_OF_RUNNING_THREAD,
	/* The walk serves only to show which pages it needs, so the answer has no frames. */
	STACK_FOR_PAGES,
};

enum frame_flag {
	FRAME_EXACT = 1 << 0,	    /* the pc is not a return address */
	FRAME_INTERRUPTED = 1 << 1, /* by a signal: the frames before it are the handler's */
	FRAME_AFTER_GAP = 1 << 2,   /* frames are missing before it */
	FRAME_GUESSED = 1 << 3,	    /* no unwind table led to it */
	FRAME_INLINED = 1 << 4,	    /* into the next frame */
	FRAME_STANDARD = 1 << 5,    /* it is in the runtime or its standard library */
	FRAME_APPROXIMATE = 1 << 6, /* its line and inlined calls are those of a pc nearby */
};

/* A function's name is cut to this many bytes. */
enum { NAME_LEN_MAX = 512 };

enum { STACK_FRAMES_MAX = 1024, TASKS_MAX = 8192 };
#define TASKS_ANSWER_MAX (16 * MIB)

/* A fault whose handler was still running. */
struct handled_fault {
	int signal; /* 0 if there is none */
	bool has_address;
	uint64_t address, pc, sp;
	/* Of that fault; or if there is none, of the instruction at which the thread is. */
	enum refused_instruction instruction;
	enum bad_pointer pointer;
};

/* As the holder of a lock. */
#define HOLDER_HAS_ENDED UINT32_MAX

/* What a runtime has counted since it started. */
struct heap_counters {
	bool is_known;
	uint64_t gc_ns, collections, used_bytes, max_bytes;
};

static inline void message_add_text(struct buf *message, struct span text)
{
	text = span_slice(text, 0, UINT16_MAX);
	buf_add_le(message, text.len, 2);
	buf_add(message, text);
}

static inline struct span message_take_text(struct cursor *message)
{
	return cursor_take(message, cursor_le(message, 2));
}
