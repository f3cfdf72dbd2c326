# SPDX-License-Identifier: MIT
cudnnlibdir = $(libdir)/npu/cudnn/lib64
cudnnincludedir = $(libdir)/npu/cudnn/include

cudnninclude_HEADERS = lib/compat/cudnn/include/cuda_bf16.h \
	lib/compat/cudnn/include/cuda_bf16.hpp lib/compat/cudnn/include/cuda_fp16.h \
	lib/compat/cudnn/include/cuda_fp16.hpp lib/compat/cudnn/include/cuda_overloads.hpp \
	lib/compat/cudnn/include/cuda_runtime.h lib/compat/cudnn/include/cuda_runtime_api.h \
	lib/compat/cudnn/include/cudnn_graph.h lib/compat/cudnn/include/cudnn_version.h \
	lib/compat/cudnn/include/driver_types.h

# The other names that programs include it all by.
cudnninclude_HEADERS += lib/compat/cudnn/include/cuda.h lib/compat/cudnn/include/cudnn.h \
	lib/compat/cudnn/include/cudnn_backend.h lib/compat/cudnn/include/cudnn_graph_v9.h
CLEANFILES += lib/compat/cudnn/npu-cudnn.pc

cudnn_cppflags = -I$(srcdir)/lib/compat/cudnn/include

cudnnlib_LTLIBRARIES = lib/compat/cudnn/libnpu-cudnn.la
lib_compat_cudnn_libnpu_cudnn_la_SOURCES = lib/compat/cudnn/attribute.c \
	lib/compat/cudnn/backend.c lib/compat/cudnn/bn_finalize.c lib/compat/cudnn/cuda.c \
	lib/compat/cudnn/descriptor.c lib/compat/cudnn/descriptor.h lib/compat/cudnn/execute.c \
	lib/compat/cudnn/filter.c lib/compat/cudnn/graph.c lib/compat/cudnn/handle.c \
	lib/compat/cudnn/handle.h lib/compat/cudnn/matmul.c lib/compat/cudnn/norm.c \
	lib/compat/cudnn/plan.c lib/compat/cudnn/plan.h lib/compat/cudnn/pointwise.c \
	lib/compat/cudnn/program.c lib/compat/cudnn/program.h lib/compat/cudnn/recorder.c \
	lib/compat/cudnn/recorder.h lib/compat/cudnn/status.c lib/compat/cudnn/status.h \
	lib/compat/cudnn/tensor.c lib/compat/cudnn/tensor.h
lib_compat_cudnn_libnpu_cudnn_la_CPPFLAGS = $(cudnn_cppflags) $(front_cppflags)
lib_compat_cudnn_libnpu_cudnn_la_LIBADD = $(front_libs)
lib_compat_cudnn_libnpu_cudnn_la_LDFLAGS = $(front_ldflags) -version-info 0:0:0 \
	-Wl,--version-script=$(srcdir)/lib/compat/cudnn/exports.map
EXTRA_DIST += lib/compat/cudnn/exports.map
# It is relinked against the installed libnpu. The variable hides the rule from Automake.
cudnn_install = install-cudnnlibLTLIBRARIES
$(cudnn_install): install-libLTLIBRARIES

# One library under every name that programs link or load. Its soname is ours.
cudnn_names = libcudnn.so libcudnn.so.9 libcudart.so libcudart.so.12
install_hooks += install-cudnn-names
uninstall_hooks += uninstall-cudnn-names
install-cudnn-names:
	$(MKDIR_P) $(DESTDIR)$(cudnnlibdir)
	for name in $(cudnn_names); do \
		ln -sf libnpu-cudnn.so.0 $(DESTDIR)$(cudnnlibdir)/$$name; \
	done
uninstall-cudnn-names:
	rm -f $(cudnn_names:%=$(DESTDIR)$(cudnnlibdir)/%)

pkgconfig_DATA += lib/compat/cudnn/npu-cudnn.pc
lib/compat/cudnn/npu-cudnn.pc: lib/compat/common/front.pc.in Makefile
	$(AM_V_GEN)$(call front_pc,cudnn,-lcudnn -lcudart)
