/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * All that differs between kernels. Distributions backport, so version numbers cannot tell: Kbuild
 * defines NPU_HAVE_NAME in probes/name.h if probes/name.c compiles.
 */
#ifndef NPU_COMPAT_H
#define NPU_COMPAT_H

#include <linux/io_uring/cmd.h>
#include <linux/module.h>

#include "probes/uring_done.h"
#include "probes/uring_tw_req.h"

/* MODULE_IMPORT_NS() takes a bare name in some kernels and a string in others. */
#define NPU_IMPORT_NS(name) MODULE_INFO(import_ns, name)

static inline void npu_uring_cmd_done(struct io_uring_cmd *ucmd, int result, unsigned int flags)
{
#ifdef NPU_HAVE_URING_DONE
	io_uring_cmd_done(ucmd, result, flags);
#else
	io_uring_cmd_done(ucmd, result, 0, flags);
#endif
}

/* Define the task work @name, which calls fn(ucmd, issue_flags). */
#ifdef NPU_HAVE_URING_TW_REQ
#define NPU_URING_TASK_WORK(name, fn)						\
static void name(struct io_tw_req req, io_tw_token_t token)			\
{										\
	fn(io_uring_cmd_from_tw(req), IO_URING_CMD_TASK_WORK_ISSUE_FLAGS);	\
}
#else
#define NPU_URING_TASK_WORK(name, fn)						\
static void name(struct io_uring_cmd *ucmd, unsigned int issue_flags)		\
{										\
	fn(ucmd, issue_flags);							\
}
#endif

#endif
