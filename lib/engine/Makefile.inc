# SPDX-License-Identifier: GPL-2.0 OR MIT
# Built once; integer-only.
engine_sources = lib/engine/check.c lib/engine/env.h lib/engine/op.c lib/engine/op.h \
	lib/engine/plan.h lib/engine/program.c lib/engine/program.h lib/engine/scheduler.c \
	lib/engine/scheduler.h lib/engine/walk.c lib/engine/walk.h
# Built once for each instruction set.
engine_vec_sources = lib/engine/row.h lib/engine/row_vec.c lib/engine/vec.h

# Copy, fill, timestamp and pad
engine_sources += lib/engine/copy.c lib/engine/copy.h lib/engine/fill.c lib/engine/fill.h \
	lib/engine/move_tiling.c lib/engine/move_tiling.h lib/engine/pad.c lib/engine/pad.h \
	lib/engine/timestamp.c
engine_vec_sources += lib/engine/copy_vec.c lib/engine/move.h lib/engine/move_chunk.h \
	lib/engine/move_vec.c lib/engine/pad_vec.c

# Matmul
engine_sources += lib/engine/matmul.c lib/engine/matmul.h
engine_vec_sources += lib/engine/matmul_dot_vec.c lib/engine/matmul_pack_vec.c \
	lib/engine/matmul_tile_vec.c lib/engine/matmul_unit.h lib/engine/matmul_vec.c

# Norm
engine_sources += lib/engine/norm.c lib/engine/norm.h lib/engine/norm_plan.c
engine_vec_sources += lib/engine/norm_block.h lib/engine/norm_block_vec.c \
	lib/engine/norm_step_vec.c lib/engine/norm_task.h lib/engine/norm_vec.c \
	lib/engine/norm_view_vec.c

# Elementwise and softmax
engine_sources += lib/engine/elementwise.c lib/engine/elementwise.h lib/engine/func.h \
	lib/engine/softmax.c lib/engine/softmax.h
engine_vec_sources += lib/engine/elementwise_vec.c lib/engine/func_exp.h lib/engine/func_vec.c \
	lib/engine/softmax_vec.c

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
