# SPDX-License-Identifier: MIT
cudnnlibdir = $(libdir)/npu/cudnn/lib64
cudnnincludedir = $(libdir)/npu/cudnn/include

cudnninclude_HEADERS = lib/cudnn/include/cuda_runtime.h lib/cudnn/include/cuda_runtime_api.h \
	lib/cudnn/include/cudnn_graph.h lib/cudnn/include/cudnn_version.h \
	lib/cudnn/include/cuda_overloads.hpp

# The other names that programs include it all by.
cudnninclude_HEADERS += lib/cudnn/include/cuda.h lib/cudnn/include/cudnn.h \
	lib/cudnn/include/cudnn_backend.h lib/cudnn/include/cudnn_graph_v9.h
CLEANFILES += lib/cudnn/npu-cudnn.pc

cudnn_cppflags = -I$(srcdir)/lib/cudnn/include

cudnnlib_LTLIBRARIES = lib/cudnn/libnpu-cudnn.la
lib_cudnn_libnpu_cudnn_la_SOURCES = lib/cudnn/cuda.c lib/cudnn/descriptor.c lib/cudnn/graph.c \
	lib/cudnn/handle.c lib/cudnn/internal.h lib/cudnn/kinds.c lib/cudnn/math.c \
	lib/cudnn/norm.c lib/cudnn/plan.c lib/cudnn/status.c lib/cudnn/tensor.c
lib_cudnn_libnpu_cudnn_la_CPPFLAGS = $(cudnn_cppflags) $(front_cppflags)
lib_cudnn_libnpu_cudnn_la_LIBADD = $(front_libs)
lib_cudnn_libnpu_cudnn_la_LDFLAGS = -shared -version-info 0:0:0 \
	-Wl,--version-script=$(srcdir)/lib/cudnn/exports.map
EXTRA_DIST += lib/cudnn/exports.map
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

pkgconfig_DATA += lib/cudnn/npu-cudnn.pc
lib/cudnn/npu-cudnn.pc: lib/front/front.pc.in Makefile
	$(AM_V_GEN)$(call front_pc,cudnn,-lcudnn -lcudart)
