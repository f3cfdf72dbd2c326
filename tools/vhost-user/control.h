/* SPDX-License-Identifier: MIT */
/* What the VMM asks of the device. */
#ifndef NPU_VHOST_CONTROL_H
#define NPU_VHOST_CONTROL_H

struct npu_vhost_session;

/* Act on the session's message, and reply if that is due. An error ends the session. */
int npu_vhost_control_handle(struct npu_vhost_session *session);

/* Pause, resume or reset the device, as the state of the rings demands. */
void npu_vhost_control_update(struct npu_vhost_session *session);

#endif
