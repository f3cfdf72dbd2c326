/* SPDX-License-Identifier: MIT */
#ifndef NPU_LIB_EVENT_H
#define NPU_LIB_EVENT_H

#include "progress.h"

/*
 * Check @event, and copy the point of its latest record, which the caller must put. If it was never
 * recorded, the point's stream is NULL and there is nothing to put.
 */
int npu_event_get_point(const char *call, struct npu_event *event, struct npu_device **device,
			struct npu_point *point);

/* Have the sanitizer take the event's latest record as waited for. */
void npu_event_assume_awaited(struct npu_event *event);

#endif
