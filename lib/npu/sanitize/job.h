/* SPDX-License-Identifier: MIT */
/* Checking the accesses of a job that has just been submitted, and remembering them. */
#ifndef NPU_LIB_SANITIZE_JOB_H
#define NPU_LIB_SANITIZE_JOB_H

#include "timeline.h"

void npu_job_check(struct npu_timeline *timeline, struct npu_site *site,
		   const struct npu_request *request);
void npu_job_check_piece(struct npu_timeline *timeline, struct npu_site *site,
			 const struct npu_piece *piece);

#endif
