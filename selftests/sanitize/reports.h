/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Turning the sanitizer on and reading its reports. Include this before the harness. */
#ifndef SELFTESTS_SANITIZE_REPORTS_H
#define SELFTESTS_SANITIZE_REPORTS_H

/* The standard error is captured. */
#define TH_LOG_STREAM stdout

#include <npu.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static char report[65536];
static uint64_t reports_counted;
static off_t report_offset;

/* Call this before the device is opened. */
static inline void set_checks(const char *checks)
{
	setenv("NPU_SANITIZE", checks, 1);
	unsetenv("NPU_SANITIZE_SUPPRESS");
	/* On several threads, the jobs that race would be a data race of the test itself. */
	setenv("NPU_THREADS", "1", 1);
}

static inline void capture_reports(void)
{
	int fd = memfd_create("reports", 0);

	if (fd < 0 || dup2(fd, STDERR_FILENO) < 0)
		abort();
	close(fd);
}

static inline void sanitize(const char *checks)
{
	set_checks(checks);
	capture_reports();
}

/* Put what was printed since the last call into report, and return how many reports were counted. */
static inline uint64_t new_reports(void)
{
	uint64_t before = reports_counted;
	ssize_t size = pread(STDERR_FILENO, report, sizeof(report) - 1, report_offset);

	report[size > 0 ? size : 0] = '\0';
	report_offset = lseek(STDERR_FILENO, 0, SEEK_END);
	reports_counted = npu_sanitizer_count();
	return reports_counted - before;
}

#define EXPECT_IN_REPORT(text) \
	EXPECT_NE(NULL, strstr(report, text)) TH_LOG("\"%s\" is not in:\n%s", text, report)

/* There is exactly one new report, and it is of @check. */
#define EXPECT_REPORT(check) \
	do { \
		EXPECT_EQ(1, new_reports()) TH_LOG("%s", report); \
		EXPECT_IN_REPORT("npu: sanitizer: " check ": "); \
		EXPECT_IN_REPORT("To cure it, "); \
	} while (0)

#define EXPECT_NO_REPORT() EXPECT_EQ(0, new_reports() + strlen(report)) TH_LOG("%s", report)

#endif
