/* SPDX-License-Identifier: MIT */
/*
 * The device, which all sessions of a process share so that they can pass tensors to each other.
 * Once it is lost, its sessions keep failing, and whoever asks for the device gets a new one.
 */
#ifndef NPU_ONNX_DEVICE_H
#define NPU_ONNX_DEVICE_H

#include <stdbool.h>

#include "ort.h"

struct onnx_device;

/* Get a reference to the device, opening it if need be. */
int onnx_device_get(struct onnx_device **device);
void onnx_device_put(struct onnx_device *device);

/* Drop the process's own reference, when the provider is unregistered. */
void onnx_device_close(void);

struct npu_device *onnx_device_handle(const struct onnx_device *device);

/* Run a job and wait for it. Any number of threads may do so at once. */
int onnx_device_run(struct onnx_device *device, const struct npu_job *job);

/* Memory of the device for a tensor. Returns NULL, with a message, if there is none. */
void *onnx_memory_allocate(size_t size);
void onnx_memory_free(void *data);

/* The runtime's interfaces to that memory: allocator.c */
int onnx_memory_info_create(OrtMemoryInfo **info);
int onnx_allocator_create(const OrtMemoryInfo *info, OrtAllocator **allocator);
int onnx_transfer_create(const OrtMemoryInfo *info, OrtDataTransferImpl **transfer);

#endif
