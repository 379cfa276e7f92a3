/* The examiner's main loop. */
#pragma once

/* Enters the sandbox, sends the outcome of that, and answers questions until the socket closes. */
void sandboxed_serve(int socket, void *unused);
