/* The kernel's constants that the headers of Debian 11, Ubuntu 22.04 or RHEL 9 lack. */
#pragma once

#include <linux/magic.h>
#include <linux/userfaultfd.h>
#include <sys/syscall.h>

/* From 424 on, every processor has the same numbers. */
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef UFFD_USER_MODE_ONLY
#define UFFD_USER_MODE_ONLY 1
#endif
#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif
