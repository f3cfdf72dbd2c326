# SPDX-License-Identifier: GPL-2.0 OR MIT
# engine_sources are integer-only and built once. engine_vec_sources are built once for each
# instruction set.
engine_sources = lib/engine/engine.h
engine_vec_sources =

engine_sources += lib/engine/core/check.c lib/engine/core/check.h lib/engine/core/describe.h \
	lib/engine/core/dtype.h lib/engine/core/env.h lib/engine/core/field.h \
	lib/engine/core/func.c lib/engine/core/func.h lib/engine/core/isa.h \
	lib/engine/core/limits.h lib/engine/core/op.c lib/engine/core/op.h \
	lib/engine/core/operand.c lib/engine/core/operand.h lib/engine/core/plan.h \
	lib/engine/core/program.c lib/engine/core/program.h lib/engine/core/refusal.c \
	lib/engine/core/refusal.h

engine_sources += lib/engine/sched/scheduler.c lib/engine/sched/scheduler.h
engine_sources += lib/engine/sched/heap.h

engine_vec_sources += lib/engine/simd/avx2.h lib/engine/simd/avx512.h lib/engine/simd/generic.h \
	lib/engine/simd/neon.h lib/engine/simd/types.h lib/engine/simd/vec.h

engine_sources += lib/engine/kernels/element.h lib/engine/kernels/index.c \
	lib/engine/kernels/index.h lib/engine/kernels/patch.c lib/engine/kernels/patch.h \
	lib/engine/kernels/walk.c lib/engine/kernels/walk.h
engine_vec_sources += lib/engine/kernels/func_double.h lib/engine/kernels/func_exp.h \
	lib/engine/kernels/func_vec.c lib/engine/kernels/move.h lib/engine/kernels/move_chunk.h \
	lib/engine/kernels/move_rows.h lib/engine/kernels/move_vec.c lib/engine/kernels/row.h \
	lib/engine/kernels/row_vec.c lib/engine/kernels/wide.h lib/engine/kernels/wide_vec.c

gemm_vec_sources = lib/engine/kernels/gemm/dots_vec.c lib/engine/kernels/gemm/finish_vec.c \
	lib/engine/kernels/gemm/micro_vec.c lib/engine/kernels/gemm/outer_vec.c \
	lib/engine/kernels/gemm/pack_a_vec.c lib/engine/kernels/gemm/pack_b_vec.c \
	lib/engine/kernels/gemm/pairs_vec.c lib/engine/kernels/gemm/run_vec.c \
	lib/engine/kernels/gemm/unit.h
engine_sources += lib/engine/kernels/gemm/gemm.h lib/engine/kernels/gemm/plan.c
engine_vec_sources += $(gemm_vec_sources)

# The commands
engine_sources += lib/engine/ops/copy/copy.c lib/engine/ops/copy/copy.h
engine_vec_sources += lib/engine/ops/copy/copy_vec.c

engine_sources += lib/engine/ops/elementwise/elementwise.c \
	lib/engine/ops/elementwise/elementwise.h
engine_vec_sources += lib/engine/ops/elementwise/elementwise_vec.c

engine_sources += lib/engine/ops/fill/fill.c lib/engine/ops/fill/fill.h
engine_vec_sources += lib/engine/ops/fill/fill_vec.c

engine_sources += lib/engine/ops/gather/gather.c
engine_sources += lib/engine/ops/matmul/matmul.c

engine_sources += lib/engine/ops/norm/norm.c lib/engine/ops/norm/norm.h \
	lib/engine/ops/norm/norm_plan.c
engine_vec_sources += lib/engine/ops/norm/norm_block.h \
	lib/engine/ops/norm/norm_block_vec.c lib/engine/ops/norm/norm_extreme_vec.c \
	lib/engine/ops/norm/norm_step_vec.c \
	lib/engine/ops/norm/norm_short_vec.c \
	lib/engine/ops/norm/norm_task.h lib/engine/ops/norm/norm_vec.c \
	lib/engine/ops/norm/norm_view_vec.c

engine_sources += lib/engine/ops/pad/pad.c lib/engine/ops/pad/pad.h
engine_vec_sources += lib/engine/ops/pad/pad_vec.c

engine_sources += lib/engine/ops/quantized_matmul/quantized_matmul.c \
	lib/engine/ops/quantized_matmul/quantized_matmul.h
engine_vec_sources += lib/engine/ops/quantized_matmul/dots_vec.c \
	lib/engine/ops/quantized_matmul/expand_vec.c lib/engine/ops/quantized_matmul/parts.h

engine_sources += lib/engine/ops/reduce/reduce.c lib/engine/ops/reduce/reduce.h
engine_vec_sources += lib/engine/ops/reduce/reduce_vec.c

engine_sources += lib/engine/ops/scatter/scatter.c
engine_sources += lib/engine/ops/select/select.c

engine_sources += lib/engine/ops/softmax/softmax.c lib/engine/ops/softmax/softmax.h
engine_vec_sources += lib/engine/ops/softmax/softmax_vec.c

engine_sources += lib/engine/ops/sort/sort.c
engine_sources += lib/engine/ops/timestamp/timestamp.c

# The same bits everywhere need -ffp-contract=off.
engine_cflags = $(AM_CFLAGS) -fno-strict-aliasing -ffp-contract=off -fno-math-errno
# The static library takes the same position-independent objects as the shared one.
compile_once = --tag=disable-static

noinst_LTLIBRARIES += lib/engine/libengine.la lib/engine/libgeneric.la
lib_engine_libengine_la_SOURCES = $(engine_sources)
lib_engine_libengine_la_LIBTOOLFLAGS = $(compile_once)
lib_engine_libengine_la_CFLAGS = $(engine_cflags)
lib_engine_libengine_la_LIBADD = lib/engine/libgeneric.la
lib_engine_libgeneric_la_SOURCES = $(engine_vec_sources)
lib_engine_libgeneric_la_LIBTOOLFLAGS = $(compile_once)
lib_engine_libgeneric_la_CFLAGS = $(engine_cflags)

if X86_64
noinst_LTLIBRARIES += lib/engine/libavx2.la lib/engine/libavx512.la
lib_engine_libengine_la_LIBADD += lib/engine/libavx2.la lib/engine/libavx512.la
lib_engine_libavx2_la_SOURCES = $(engine_vec_sources)
lib_engine_libavx2_la_LIBTOOLFLAGS = $(compile_once)
lib_engine_libavx2_la_CFLAGS = $(engine_cflags) -DNPU_VEC_AVX2 -mavx2 -mfma -mf16c
lib_engine_libavx512_la_SOURCES = $(engine_vec_sources)
lib_engine_libavx512_la_LIBTOOLFLAGS = $(compile_once)
lib_engine_libavx512_la_CFLAGS = $(engine_cflags) -DNPU_VEC_AVX512 -mfma -mf16c \
	-mavx512f -mavx512bw -mavx512dq -mavx512vl
endif

if ARM64
noinst_LTLIBRARIES += lib/engine/libneon.la
lib_engine_libengine_la_LIBADD += lib/engine/libneon.la
lib_engine_libneon_la_SOURCES = $(engine_vec_sources)
lib_engine_libneon_la_LIBTOOLFLAGS = $(compile_once)
lib_engine_libneon_la_CFLAGS = $(engine_cflags) -DNPU_VEC_NEON
endif
