# SPDX-License-Identifier: MIT
examplesourcedir = $(docdir)/examples
dist_examplesource_DATA = tools/examples/aclnn_matmul.c tools/examples/cudnn_graph.c \
	tools/examples/matmul.c tools/examples/norm.c

exampleexecdir = $(libexecdir)/npu/examples
exampleexec_PROGRAMS = tools/examples/aclnn_matmul tools/examples/cudnn_graph \
	tools/examples/matmul tools/examples/norm

tools_examples_aclnn_matmul_CPPFLAGS = $(acl_cppflags)
tools_examples_aclnn_matmul_LDADD = lib/compat/acl/libnpu-acl.la -lm
tools_examples_cudnn_graph_CPPFLAGS = $(cudnn_cppflags)
tools_examples_cudnn_graph_LDADD = lib/compat/cudnn/libnpu-cudnn.la -lm
tools_examples_matmul_CPPFLAGS = $(libnpu_cppflags)
tools_examples_matmul_LDADD = $(libnpu_libs)
tools_examples_norm_CPPFLAGS = $(libnpu_cppflags)
tools_examples_norm_LDADD = $(libnpu_libs)

# This one uses the driver without libnpu.
dist_examplesource_DATA += tools/examples/ioctl.c
exampleexec_PROGRAMS += tools/examples/ioctl
tools_examples_ioctl_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/uapi $(DRM_CFLAGS) $(URING_CFLAGS)
tools_examples_ioctl_LDADD = $(DRM_LIBS) $(URING_LIBS)
