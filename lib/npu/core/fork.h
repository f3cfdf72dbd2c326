/* SPDX-License-Identifier: MIT */
/*
 * A child of fork() must not keep its parent's device alive. It cannot use the handles that it
 * inherits, it does not get the mappings of a node's buffers, and the descriptors of nodes, rings
 * and buffers are closed in it.
 */
#ifndef NPU_LIB_FORK_H
#define NPU_LIB_FORK_H

#include "engine/engine.h"

/* How many forks lie between the process that loaded the library and this one. */
u32 npu_fork_count(void);

/* Close @fd in every child from now on. Only if memory has run out does a child keep it. */
void npu_fork_close_in_child(int fd);

/* Undo that, which must be done before @fd is closed. */
void npu_fork_forget(int fd);

#endif
