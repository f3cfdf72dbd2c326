# SPDX-License-Identifier: MIT
aclrootdir = $(libdir)/npu/acl
acllibdir = $(aclrootdir)/lib64
aclcoredir = $(aclrootdir)/include/acl
aclnndir = $(aclrootdir)/include/aclnn
aclopdir = $(aclrootdir)/include/aclnnop
acllevel2dir = $(aclopdir)/level2

aclcore_HEADERS = lib/compat/acl/include/acl/acl.h lib/compat/acl/include/acl/acl_base.h \
	lib/compat/acl/include/acl/acl_rt.h
aclnn_HEADERS = lib/compat/acl/include/aclnn/acl_meta.h \
	lib/compat/acl/include/aclnn/aclnn_base.h lib/compat/acl/include/aclnn/aclnn_ops.h

# Programs include a header for each operator, from either of two folders.
acl_operators = add addmm batch_matmul batch_norm cast constant_pad_nd gelu group_norm layer_norm \
	matmul mm mul rms_norm softmax trans_matmul_weight
acl_op_headers = $(acl_operators:%=lib/compat/acl/include/aclnnop/aclnn_%.h)
nodist_aclop_HEADERS = $(acl_op_headers)
nodist_acllevel2_HEADERS = $(acl_op_headers)
BUILT_SOURCES += $(acl_op_headers)
CLEANFILES += $(acl_op_headers) lib/compat/acl/npu-acl.pc
$(acl_op_headers):
	@$(MKDIR_P) $(@D) && echo '#include <aclnn/aclnn_ops.h>' >$@

acl_cppflags = -I$(srcdir)/lib/compat/acl/include -Ilib/compat/acl/include

acllib_LTLIBRARIES = lib/compat/acl/libnpu-acl.la
lib_compat_acl_libnpu_acl_la_SOURCES = lib/compat/acl/device.c lib/compat/acl/executor.c \
	lib/compat/acl/internal.h lib/compat/acl/launchers.c lib/compat/acl/matmul.c \
	lib/compat/acl/meta.c lib/compat/acl/norm.c lib/compat/acl/nz.c lib/compat/acl/nz.h \
	lib/compat/acl/plan.c lib/compat/acl/pointwise.c lib/compat/acl/runtime.c \
	lib/compat/acl/status.c
lib_compat_acl_libnpu_acl_la_CPPFLAGS = $(acl_cppflags) $(front_cppflags)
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
