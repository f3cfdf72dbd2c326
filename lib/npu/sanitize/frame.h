/* SPDX-License-Identifier: MIT */
/* Naming the frames of a backtrace. */
#ifndef NPU_LIB_SANITIZE_FRAME_H
#define NPU_LIB_SANITIZE_FRAME_H

#include "state.h"

struct npu_caller {
	/* The program or library, without its folder, and the call's address as addr2line wants it. */
	const char *file;
	uintptr_t offset;
	/* "" if the file has no symbol for it. */
	char function[160];
};

void npu_frame_find(const void *return_address, struct npu_caller *frame);

#endif
