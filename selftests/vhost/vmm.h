/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A mock of the VMM and its guest's driver, on a little-endian host. A failure ends the test. */
#ifndef SELFTESTS_VHOST_VMM_H
#define SELFTESTS_VHOST_VMM_H

#include <linux/virtio_config.h>
#include <linux/virtio_ring.h>

#include "ioctl/util.h"
#include "npu_virtio.h"
#include "vhost-user/protocol.h"

#define COUNT(array)	(sizeof(array) / sizeof((array)[0]))

/* RAM is one file. Its first half is at guest address 0 and its second at HIGH_RAM. */
#define RAM_SIZE	(16ULL << 20)
#define LOW_SIZE	(RAM_SIZE / 2)
#define HIGH_RAM	(1ULL << 32)
/* Where the VMM claims to have mapped the file. */
#define USER_BASE	0x7000000000ULL
/* Low RAM below this holds the rings, the batches and the events. */
#define DATA		(2ULL << 20)
#define RING_SIZE	16

#define REQUESTS	NPU_VIRTIO_VQ_REQUESTS
#define EVENTS		NPU_VIRTIO_VQ_EVENTS

struct vmm_ring {
	struct vring vring;
	int kick;
	int call;
	uint16_t offered;
	uint16_t taken;
};

struct vmm {
	int socket;
	int ram_fd;
	uint8_t *ram;
	struct vmm_ring rings[NPU_VIRTIO_NR_VQS];
	struct npu_virtio_info info;
	uint32_t last_tag;
	/* How far the oldest used buffer of events has been read. */
	uint32_t events_read;
};

struct event {
	struct npu_virtio_header header;
	struct npu_virtio_result result;
};

struct submit {
	struct npu_virtio_submit args;
	struct npu_virtio_binding bindings[2];
};

struct buffer {
	struct npu_virtio_buffer args;
	struct npu_virtio_run runs[4];
};

struct fill {
	struct npu_virtio_cmdbuf args;
	struct npu_cmd_fill command;
};

/* Make RAM and eventfds, and say nothing yet. */
void vmm_init(struct vmm *vmm, int socket);
void vmm_fini(struct vmm *vmm);

/* Returns whether it could all be sent. */
bool socket_send(int socket, const void *data, size_t size, const int *fds, size_t nr_fds);
void message_send(struct vmm *vmm, uint32_t request, uint32_t flags, const void *payload,
		  uint32_t size, const int *fds, size_t nr_fds);
/* Returns the payload's size, or -1 if the device has hung up. */
int message_receive(struct vmm *vmm, uint32_t request, void *payload, uint32_t room);
uint64_t message_get(struct vmm *vmm, uint32_t request);
void message_set(struct vmm *vmm, uint32_t request, uint64_t number);

struct vhost_user_table vmm_table(void);
struct vhost_user_addr vmm_ring_addr(uint32_t index);
/* Empty the rings and offer buffers for events, as a guest does after a reset. */
void vmm_clear_rings(struct vmm *vmm);
/* These three wait for no answer. The last one clears the rings first. */
void vmm_negotiate(struct vmm *vmm);
void vmm_resume(struct vmm *vmm, const uint16_t *bases);
void vmm_start(struct vmm *vmm);
/* Stop both rings, and tell where. */
void vmm_stop(struct vmm *vmm, uint16_t *bases);
/* Greet the device, and read its info. */
void vmm_hello(struct vmm *vmm, uint32_t progress_ms);

/* The descriptor, and for requests the memory, that the next chain should use. */
struct vring_desc *ring_next_desc(struct vmm *vmm, uint32_t index);
uint64_t ring_next_batch(const struct vmm *vmm);
void ring_offer(struct vmm *vmm, uint32_t index, uint16_t head);
void ring_offer_events(struct vmm *vmm);
/* Wait until the device has taken every batch. */
void ring_drain(struct vmm *vmm);

void batch_send(struct vmm *vmm, const void *data, uint32_t size);
void fragment_send(struct vmm *vmm, struct npu_virtio_header header, const void *body);
/* In as many fragments as it takes; returns its tag. */
uint32_t request_send(struct vmm *vmm, uint16_t type, uint16_t flags, uint32_t id,
		      const void *body, uint32_t size);
/* Send, and return the error of the reply, which must be the next event but for progress. */
int request_call(struct vmm *vmm, uint16_t type, uint32_t id, const void *body,
		 uint32_t size);

/* Wait for the next event; event_next() skips progress reports. */
struct event event_any(struct vmm *vmm);
struct event event_next(struct vmm *vmm);

/* Valid bodies: a buffer of one run, a fill of 32-bit words in slot 0, a job with one buffer. */
struct buffer body_buffer(uint64_t address, uint64_t size);
struct fill body_fill(uint64_t count, uint32_t value);
struct submit body_submit(uint32_t cmdbuf, uint32_t buffer);
struct npu_virtio_queue body_queue(void);
uint32_t buffer_size(const struct buffer *buffer);
uint32_t submit_size(const struct submit *submit);

#endif
