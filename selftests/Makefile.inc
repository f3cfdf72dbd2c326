# SPDX-License-Identifier: GPL-2.0 OR MIT
EXTRA_DIST += selftests/run selftests/common/ktap.py selftests/common/unpack-linux \
	selftests/common/test_runner.py selftests/common/arm64-vm
suite_host += selftests/common/test_runner.py

# Kselftest's harness is a system header here: it does not build under our warnings.
test_cppflags = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(srcdir)/selftests -I$(srcdir)/uapi \
	-I$(srcdir)/lib -I$(srcdir)/lib/npu/include \
	-isystem selftests/linux/tools/testing/selftests
test_cflags = -std=gnu11 -pthread -Wall -ffp-contract=off
# A real executable starts much faster in a guest than libtool's wrapper does.
test_ldflags = -no-install

# A test is one source file, and its name in a list of its folder's Makefile.inc. It needs no flags
# of its own. The folder sets LDADD for all its tests, and folder_cppflags for more headers.
selftests/%.o selftests/%.lo: AM_CPPFLAGS = $(folder_cppflags) $(test_cppflags)
selftests/%.o selftests/%.lo: AM_CFLAGS = $(test_cflags)
selftests/%.lo selftests/%.la: private AM_LIBTOOLFLAGS = $(compile_once)
$(check_PROGRAMS): private AM_LDFLAGS = $(test_ldflags)
# Automake does not see the folders' LDADD, so make is told to build those libraries first.
.SECONDEXPANSION:
$(check_PROGRAMS): $$(filter %.la,$$(LDADD))

if HAVE_KSELFTEST
kselftest = selftests/linux/stamp
$(kselftest): $(srcdir)/selftests/common/unpack-linux
	$(AM_V_GEN)$< $(KSOURCE) $(@D)

clean_hooks += clean-kselftest
clean-kselftest:
	rm -rf selftests/linux selftests/logs

BUILT_SOURCES += $(kselftest)

# The rig. A test that uses only its numbers and references does not need libnpu.
check_LTLIBRARIES += selftests/common/libtest.la
selftests_common_libtest_la_SOURCES = selftests/common/array.h selftests/common/expect.c \
	selftests/common/inputs.c selftests/common/number.c selftests/common/number.h \
	selftests/common/random.h selftests/common/reference.c selftests/common/reference.h \
	selftests/common/rig.c selftests/common/rig.h selftests/common/small_stack.h \
	selftests/common/tensor.c selftests/common/tensor.h selftests/common/test.h \
	selftests/common/fork.h
test_libs = selftests/common/libtest.la $(libnpu_libs) -lm

include selftests/engine/Makefile.inc
include selftests/ioctl/Makefile.inc
include selftests/lib/Makefile.inc
include selftests/ops/Makefile.inc
include selftests/npu/Makefile.inc
include selftests/vm/Makefile.inc
include selftests/vhost/Makefile.inc
include selftests/gpt2/Makefile.inc
include selftests/acl/Makefile.inc
include selftests/llama/Makefile.inc
include selftests/cudnn/Makefile.inc
include selftests/onnxruntime/Makefile.inc
include selftests/fronts/Makefile.inc
include selftests/sanitize/Makefile.inc
include selftests/install/Makefile.inc

# RUN passes options to the runner: make check RUN='--where embedded --only matmul'
run_suites = $(srcdir)/selftests/run $(no_guest) $(RUN)

check-local: $(check_PROGRAMS)
	@$(run_suites) --host $(suite_host) --native $(suite_native) --device $(suite_device) \
		--backend $(suite_backend) --driver $(suite_driver) --vm $(suite_vm)

phony_targets += check-arm64 check-arm64-driver check-build check-build-device check-debug-kernel \
	check-fuzz
check-build: all
	@$(MAKE) $(AM_MAKEFLAGS) $(check_LTLIBRARIES) $(check_PROGRAMS)

check-build-device: $(kselftest)
	@$(MAKE) $(AM_MAKEFLAGS) $(suite_device)

# ARM64 names a cross build, in which check-build-device has been made.
check-arm64: check-build-device
	@$(run_suites) --where embedded --quick --arm64 $(ARM64) --device $(suite_device)

# That build also needs check-build-ioctl, lib/stream, and what selftests/common/arm64-vm lists.
check-arm64-driver: check-build-device bin/npu-vhost-user
	@$(run_suites) --quick --arm64 $(ARM64) --kernel $(ARM64_KERNEL) --device $(suite_device) \
		--driver selftests/lib/stream $(filter selftests/ioctl/%,$(suite_driver))

# The fronts and the tools ask nothing more of the driver than libnpu's own tests do. A boot is
# slow, so all run as the driver's tests.
check-debug-kernel: check-build
	@kernel=$$($(srcdir)/tools/vm/build-debug-kernel) && \
	$(run_suites) --where guests --kernel "$$kernel" --vm $(suite_debug_vm) \
		--driver $(filter selftests/lib/%,$(suite_backend)) $(suite_device) \
		$(suite_debug) $(suite_driver)

# FUZZ passes options to libFuzzer: make check-fuzz FUZZ=-max_total_time=600
FUZZ = -seed=1 -runs=20000 -max_total_time=20
check-fuzz: $(kselftest)
	@test -n "$(strip $(fuzz_targets))" || { echo "configure with --enable-fuzzing"; exit 1; }
	@$(MAKE) $(AM_MAKEFLAGS) $(fuzz_targets)
	for target in $(fuzz_targets); do ./$$target -verbosity=0 -len_control=0 $(FUZZ) || exit 1; done
else
check-local:
	@echo "the tests need Kselftest's harness: install linux-source-6.12 and configure again"
	@exit 1
endif
