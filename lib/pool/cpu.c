// SPDX-License-Identifier: MIT

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "cgroup.h"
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

u32 npu_cpu_features(u32 isa)
{
#ifdef __x86_64__
	if (isa == NPU_ISA_AVX512 && __builtin_cpu_supports("avx512bf16"))
		return NPU_FEATURE_BF16_DOT;
#endif
	return 0;
}

static u32 allowed_cpus(void)
{
	u64 quota = npu_cgroup_cpus("");
	cpu_set_t set;
	long count;

	/* The call fails on a machine with more CPUs than the set holds. */
	if (sched_getaffinity(0, sizeof(set), &set))
		count = sysconf(_SC_NPROCESSORS_ONLN);
	else
		count = CPU_COUNT(&set);
	return npu_min(npu_min(count > 0 ? count : 1, NPU_POOL_MAX_THREADS), quota);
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
