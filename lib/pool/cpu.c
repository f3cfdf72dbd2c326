// SPDX-License-Identifier: MIT

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "cpu.h"

/* From the least wanted to the most. */
static const char *const isa_names[] = {
	[NPU_ISA_GENERIC] = "generic",
	[NPU_ISA_AVX2] = "avx2",
	[NPU_ISA_AVX512] = "avx512",
	[NPU_ISA_NEON] = "neon",
};

const char *npu_pool_isa_name(u32 isa)
{
	return isa < ARRAY_SIZE(isa_names) ? isa_names[isa] : "unknown";
}

static bool isa_usable(u32 isa)
{
#ifdef __x86_64__
	unsigned int eax, ebx, ecx, edx;

	if (isa == NPU_ISA_AVX2)
		return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
		       __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
	if (isa == NPU_ISA_AVX512)
		return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
		       __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#endif
	return npu_isa_built(isa);
}

int npu_cpu_choose_isa(u32 *isa, char *why, size_t why_size)
{
	const char *wanted = getenv("NPU_ISA");

	for (u32 i = ARRAY_SIZE(isa_names); i--;) {
		if ((!wanted || !*wanted || !strcmp(wanted, isa_names[i])) && isa_usable(i)) {
			*isa = i;
			return 0;
		}
	}
	snprintf(why, why_size,
		 "NPU_ISA is \"%s\"; it must be generic, avx2, avx512 or neon, and one that this CPU has",
		 wanted);
	return -EINVAL;
}

/* Read up to two positive numbers from a file; what is missing, or is a word, stays 0. */
static void read_numbers(const char *dir, const char *name, long long numbers[2])
{
	char path[PATH_MAX + 32], line[64], *end;
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", dir, name);
	file = fopen(path, "re");
	if (!file)
		return;
	if (fgets(line, sizeof(line), file)) {
		numbers[0] = strtoll(line, &end, 10);
		numbers[1] = strtoll(end, NULL, 10);
	}
	fclose(file);
}

static u32 quota_of(const char *dir)
{
	long long limit[2] = {}, period[2] = {};

	read_numbers(dir, "cpu.max", limit);
	if (!limit[0]) {
		/* The first version of cgroups keeps the two numbers apart. */
		read_numbers(dir, "cpu.cfs_quota_us", limit);
		read_numbers(dir, "cpu.cfs_period_us", period);
		limit[1] = period[0];
	}
	if (limit[0] <= 0 || limit[1] <= 0)
		return 0;
	return npu_min(npu_div_up(limit[0], limit[1]), NPU_POOL_MAX_THREADS);
}

static u32 tighter(u32 a, u32 b)
{
	return a && (!b || a < b) ? a : b;
}

u32 npu_cpu_quota(const char *root, const char *group)
{
	char dir[PATH_MAX], *slash;
	u32 quota = 0;

	if (snprintf(dir, sizeof(dir), "%s%s/", root, group) >= (int)sizeof(dir))
		return 0;
	while ((slash = strrchr(dir + strlen(root), '/'))) {
		*slash = '\0';
		quota = tighter(quota, quota_of(dir));
	}
	return quota;
}

static u32 own_quota(void)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	char line[PATH_MAX];
	u32 quota = 0;

	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file)) {
		char *group = strstr(line, ":/");

		if (!group)
			continue;
		*group++ = '\0';
		group[strcspn(group, "\n")] = '\0';
		if (!strcmp(line, "0:"))
			quota = tighter(quota, npu_cpu_quota("/sys/fs/cgroup", group));
		else if (strstr(line, "cpu"))
			quota = tighter(quota, npu_cpu_quota("/sys/fs/cgroup/cpu", group));
	}
	fclose(file);
	return quota;
}

static u32 allowed_cpus(void)
{
	cpu_set_t set;
	long count;

	/* The call fails on a machine with more CPUs than the set holds. */
	if (sched_getaffinity(0, sizeof(set), &set))
		count = sysconf(_SC_NPROCESSORS_ONLN);
	else
		count = CPU_COUNT(&set);
	return tighter(npu_min(count > 0 ? count : 1, NPU_POOL_MAX_THREADS), own_quota());
}

int npu_cpu_choose_threads(u32 wanted, u32 *threads, char *why, size_t why_size)
{
	const char *text = getenv("NPU_THREADS");
	long count;
	char *end;

	if (wanted > NPU_POOL_MAX_THREADS) {
		snprintf(why, why_size, "threads is %u; the most is %u", wanted,
			 NPU_POOL_MAX_THREADS);
		return -EINVAL;
	}
	if (wanted || !text || !*text) {
		*threads = wanted ? wanted : allowed_cpus();
		return 0;
	}
	count = strtol(text, &end, 10);
	if (*end || count < 1 || count > NPU_POOL_MAX_THREADS) {
		snprintf(why, why_size, "NPU_THREADS is \"%s\"; it must be a number from 1 to %u",
			 text, NPU_POOL_MAX_THREADS);
		return -EINVAL;
	}
	*threads = count;
	return 0;
}

#if defined(__x86_64__)

/* Round to nearest, keep denormals, mask every exception. */
#define MXCSR_DEFAULT 0x1f80

u64 npu_cpu_fp_enter(void)
{
	u32 saved = __builtin_ia32_stmxcsr();

	__builtin_ia32_ldmxcsr(MXCSR_DEFAULT);
	return saved;
}

void npu_cpu_fp_leave(u64 saved)
{
	__builtin_ia32_ldmxcsr(saved);
}

#elif defined(__aarch64__)

u64 npu_cpu_fp_enter(void)
{
	u64 control, status;

	__asm__ volatile("mrs %0, fpcr; mrs %1, fpsr; msr fpcr, xzr" : "=r"(control), "=r"(status));
	return control << 32 | (u32)status;
}

void npu_cpu_fp_leave(u64 saved)
{
	__asm__ volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(saved >> 32), "r"((u64)(u32)saved));
}

#else

/* Elsewhere the control word is reachable only through libm: the caller must leave it alone. */
u64 npu_cpu_fp_enter(void)
{
	return 0;
}

void npu_cpu_fp_leave(u64 saved)
{
}

#endif
