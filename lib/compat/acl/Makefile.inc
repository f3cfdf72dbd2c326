# SPDX-License-Identifier: MIT
aclrootdir = $(libdir)/npu/acl
acllibdir = $(aclrootdir)/lib64
aclcoredir = $(aclrootdir)/include/acl
aclnndir = $(aclrootdir)/include/aclnn
aclopdir = $(aclrootdir)/include/aclnnop
acllevel2dir = $(aclopdir)/level2

aclcore_HEADERS = lib/compat/acl/include/acl/acl.h lib/compat/acl/include/acl/acl_base.h \
	lib/compat/acl/include/acl/acl_op.h lib/compat/acl/include/acl/acl_rt.h
aclnn_HEADERS = lib/compat/acl/include/aclnn/acl_meta.h lib/compat/acl/include/aclnn/aclnn_base.h \
	lib/compat/acl/include/aclnn/aclnn_ops.h

acl_table = $(srcdir)/lib/compat/acl/operators.awk $(srcdir)/lib/compat/acl/operators.tbl
EXTRA_DIST += lib/compat/acl/operators.awk lib/compat/acl/operators.tbl
acl_generate = $(MKDIR_P) $(@D) && awk -v make=$(1) -f $(acl_table) >$@.tmp && mv $@.tmp $@

acl_declarations = lib/compat/acl/include/aclnn/aclnn_operators.h
nodist_aclnn_HEADERS = $(acl_declarations)
$(acl_declarations): $(acl_table)
	$(AM_V_GEN)$(call acl_generate,declarations)

acl_calls = lib/compat/acl/operators.c
$(acl_calls): $(acl_table)
	$(AM_V_GEN)$(call acl_generate,calls)

# Programs include a header for each operator, from either of two folders.
acl_op_names := $(shell awk -v make=headers -f $(acl_table))
acl_op_headers = $(acl_op_names:%=lib/compat/acl/include/aclnnop/aclnn_%.h)
nodist_aclop_HEADERS = $(acl_op_headers)
nodist_acllevel2_HEADERS = $(acl_op_headers)
$(acl_op_headers):
	@$(MKDIR_P) $(@D) && echo '#include <aclnn/aclnn_ops.h>' >$@

BUILT_SOURCES += $(acl_declarations) $(acl_op_headers)
CLEANFILES += $(acl_declarations) $(acl_calls) $(acl_op_headers) lib/compat/acl/npu-acl.pc

acl_cppflags = -I$(srcdir)/lib/compat/acl/include -Ilib/compat/acl/include

acllib_LTLIBRARIES = lib/compat/acl/libnpu-acl.la
lib_compat_acl_libnpu_acl_la_SOURCES = lib/compat/acl/attention.c lib/compat/acl/cache.c \
	lib/compat/acl/device.c lib/compat/acl/executor.c lib/compat/acl/image.c \
	lib/compat/acl/internal.h lib/compat/acl/matmul.c lib/compat/acl/meta.c \
	lib/compat/acl/move.c lib/compat/acl/norm.c lib/compat/acl/nz.c lib/compat/acl/nz.h \
	lib/compat/acl/operand.c lib/compat/acl/operators.h lib/compat/acl/plan.c \
	lib/compat/acl/plan.h lib/compat/acl/pointwise.c lib/compat/acl/record.c \
	lib/compat/acl/reduce.c lib/compat/acl/runtime.c lib/compat/acl/status.c
nodist_lib_compat_acl_libnpu_acl_la_SOURCES = $(acl_calls)
$(lib_compat_acl_libnpu_acl_la_OBJECTS): $(acl_declarations)
lib_compat_acl_libnpu_acl_la_CPPFLAGS = $(acl_cppflags) $(front_cppflags) -I$(srcdir)/lib/compat/acl
lib_compat_acl_libnpu_acl_la_LIBADD = $(front_libs)
lib_compat_acl_libnpu_acl_la_LDFLAGS = $(front_ldflags) -version-info 0:0:0 \
	-Wl,--version-script=$(srcdir)/lib/compat/acl/exports.map
EXTRA_DIST += lib/compat/acl/exports.map
# It is relinked against the installed libnpu. The variable hides the rule from Automake.
acl_install = install-acllibLTLIBRARIES
$(acl_install): install-libLTLIBRARIES

# One library under every name that programs link. Its soname is ours, so none loads it by mistake.
acl_names = ascendcl nnopbase opapi acl_op_compiler runtime ascend_hal
install_hooks += install-acl-names
uninstall_hooks += uninstall-acl-names
install-acl-names:
	$(MKDIR_P) $(DESTDIR)$(acllibdir)
	for name in $(acl_names); do \
		ln -sf libnpu-acl.so.0 $(DESTDIR)$(acllibdir)/lib$$name.so; \
	done
uninstall-acl-names:
	rm -f $(acl_names:%=$(DESTDIR)$(acllibdir)/lib%.so)

pkgconfig_DATA += lib/compat/acl/npu-acl.pc
lib/compat/acl/npu-acl.pc: lib/compat/common/front.pc.in Makefile
	$(AM_V_GEN)$(call front_pc,acl,-lascendcl -lnnopbase -lopapi)
