/* The kernel's coredump socket (Linux 6.16), to which a crashing process itself connects. */
#pragma once

#include "collector/host/crash_args.h"

#define COREDUMP_SOCKET "/run/inquest-coredump"
#define SOCKET_PATTERN "@" COREDUMP_SOCKET

/* ENOTSUP unless the kernel has it. An older one would take the pattern for the name of a file. */
MUST_USE bool coredump_socket_check_kernel(struct err *e);

enum listener_state {
	LISTENER_ABSENT,
	LISTENER_DEAD, /* it has ended without removing its socket */
	LISTENER_THERE,
	LISTENER_UNKNOWN, /* we may not connect */
};

enum listener_state coredump_socket_state(void);

/* Listens, in place of any other listener. There is no moment at which a crash finds neither. */
MUST_USE bool coredump_socket_bind(int *out, struct err *e);
/* The socket that systemd has passed us, or 0. */
int coredump_socket_inherited(void);

/*
 * Finds out what the kernel would have told a piped handler. `out->pidfd` is the caller's to close.
 * False for a connection that brings no core, as doctor's.
 */
MUST_USE bool coredump_socket_identify(int connection, struct crash_args *out);
