/* SPDX-License-Identifier: MIT */
/* The process's staged faults. The library only counts and tags; the device does the failing. */
#ifndef NPU_LIB_FAULT_H
#define NPU_LIB_FAULT_H

#include "transport.h"

/* Check NPU_FAULT, and arm it if it has changed since it was last read. */
int npu_fault_load(const char *call);

/* Count one job of the caller's, and tag it if its turn has come. */
void npu_fault_next_job(struct npu_request *request);

/* Count one buffer creation; is it to fail? */
bool npu_fault_next_buffer(void);

#endif
