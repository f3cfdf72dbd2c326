# SPDX-License-Identifier: MIT
npuinclude_HEADERS += uapi/npu_virtio.h

# All but main(), for the fuzzer too.
noinst_LTLIBRARIES += tools/vhost-user/libdevice.la
tools_vhost_user_libdevice_la_SOURCES = tools/vhost-user/control.c tools/vhost-user/control.h \
	tools/vhost-user/device.c tools/vhost-user/device.h \
	tools/vhost-user/job.c \
	tools/vhost-user/log.c tools/vhost-user/log.h \
	tools/vhost-user/mapping.c tools/vhost-user/mapping.h \
	tools/vhost-user/memory.c tools/vhost-user/memory.h \
	tools/vhost-user/message.c tools/vhost-user/message.h \
	tools/vhost-user/object.c tools/vhost-user/object.h \
	tools/vhost-user/outbox.c tools/vhost-user/outbox.h \
	tools/vhost-user/protocol.h \
	tools/vhost-user/ring.c tools/vhost-user/ring.h \
	tools/vhost-user/session.c tools/vhost-user/session.h \
	tools/vhost-user/socket.c tools/vhost-user/socket.h \
	tools/vhost-user/view.c tools/vhost-user/view.h
tools_vhost_user_libdevice_la_LIBADD = lib/pool/libpool.la

bin_PROGRAMS += bin/npu-vhost-user
bin_npu_vhost_user_SOURCES = tools/vhost-user/main.c
bin_npu_vhost_user_LDADD = tools/vhost-user/libdevice.la
dist_man_MANS += tools/vhost-user/npu-vhost-user.1
