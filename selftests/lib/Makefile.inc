# SPDX-License-Identifier: GPL-2.0 OR MIT
lib_tests = selftests/lib/device selftests/lib/fault selftests/lib/graph selftests/lib/stream \
	selftests/lib/refusal selftests/lib/trace
check_PROGRAMS += $(lib_tests) selftests/lib/load
suite_host += selftests/lib/load
suite_backend += $(lib_tests)

selftests_lib_device_SOURCES = selftests/lib/device.c selftests/lib/fixture.h
selftests_lib_device_CPPFLAGS = $(test_cppflags)
selftests_lib_device_CFLAGS = $(test_cflags)
selftests_lib_device_LDFLAGS = $(test_ldflags)
selftests_lib_device_LDADD = $(test_libs)

selftests_lib_fault_SOURCES = selftests/lib/fault.c selftests/lib/fixture.h
selftests_lib_fault_CPPFLAGS = $(test_cppflags)
selftests_lib_fault_CFLAGS = $(test_cflags)
selftests_lib_fault_LDFLAGS = $(test_ldflags)
selftests_lib_fault_LDADD = $(test_libs)

selftests_lib_graph_SOURCES = selftests/lib/graph.c selftests/lib/fixture.h
selftests_lib_graph_CPPFLAGS = $(test_cppflags)
selftests_lib_graph_CFLAGS = $(test_cflags)
selftests_lib_graph_LDFLAGS = $(test_ldflags)
selftests_lib_graph_LDADD = $(test_libs)

selftests_lib_stream_SOURCES = selftests/lib/stream.c selftests/lib/fixture.h
selftests_lib_stream_CPPFLAGS = $(test_cppflags)
selftests_lib_stream_CFLAGS = $(test_cflags)
selftests_lib_stream_LDFLAGS = $(test_ldflags)
selftests_lib_stream_LDADD = $(test_libs)

selftests_lib_trace_SOURCES = selftests/lib/trace.c selftests/lib/fixture.h
selftests_lib_trace_CPPFLAGS = $(test_cppflags)
selftests_lib_trace_CFLAGS = $(test_cflags)
selftests_lib_trace_LDFLAGS = $(test_ldflags)
selftests_lib_trace_LDADD = $(test_libs)

selftests_lib_load_SOURCES = selftests/lib/load.c selftests/lib/fixture.h
selftests_lib_load_CPPFLAGS = $(test_cppflags)
selftests_lib_load_CFLAGS = $(test_cflags)
selftests_lib_load_LDFLAGS = $(test_ldflags)
selftests_lib_load_LDADD = $(test_libs)

selftests_lib_refusal_SOURCES = selftests/lib/refusal.c selftests/lib/fixture.h
selftests_lib_refusal_CPPFLAGS = $(test_cppflags)
selftests_lib_refusal_CFLAGS = $(test_cflags)
selftests_lib_refusal_LDFLAGS = $(test_ldflags)
selftests_lib_refusal_LDADD = $(test_libs)
