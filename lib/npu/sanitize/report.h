/* SPDX-License-Identifier: MIT */
/* Writing a report: npu_report_begin(), then its lines, then npu_report_end(). */
#ifndef NPU_LIB_SANITIZE_REPORT_H
#define NPU_LIB_SANITIZE_REPORT_H

#include "region.h"
#include "site.h"

/* One access of a job. Its addresses are the sanitizer's own; see allocation.h. */
struct npu_touch {
	struct npu_region region;
	/* The address of the allocation's first byte. */
	u64 base;
	struct npu_site *site;
	/* NPU_NONE for a transfer or a workspace. */
	u32 command;
	const char *operand;
	bool written;
	/* Data decides which bytes of the region are touched. */
	bool indexed;
};

/*
 * A key is equal each time that one place in the program runs. The first stands for all the
 * commands that share a label, which make up one of the program's operators.
 */
u64 npu_operator_key(const struct npu_touch *touch);
u64 npu_touch_key(const struct npu_touch *touch);

/* Returns false, and starts nothing, if the check is off or has already found the mistake @key. */
bool npu_report_begin(enum npu_sanitizer_check check, u64 key);

void npu_report_text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Add "Job 3 of stream 1, command 0 (copy)", without ending the line. */
void npu_report_command(const struct npu_site *site, u32 command);

/* Add @heading and the site's backtrace. */
void npu_report_site(const char *heading, const struct npu_site *site);

/* Add what the access is, and where it was submitted. */
void npu_report_touch(const struct npu_touch *touch);

/* Add the cure. Unless the report is suppressed, print and count it. */
void npu_report_end(const char *cure);

#endif
