// SPDX-License-Identifier: MIT
/*
 * Device memory as the runtime sees it. Buffers are mapped into the program, and every job has
 * ended when its node returns, so a transfer in any direction is a memcpy().
 */

#include "device.h"

/* The device has no PCI vendor. With 0, it is the one that Python calls "npu". */
#define VENDOR_ID 0

struct onnx_allocator {
	OrtAllocator base;
	const OrtMemoryInfo *info;
};

struct onnx_transfer {
	OrtDataTransferImpl base;
	const OrtMemoryDevice *device;
};

int onnx_memory_info_create(OrtMemoryInfo **info)
{
	return onnx_check(ort->CreateMemoryInfo_V2("Npu", OrtMemoryInfoDeviceType_NPU, VENDOR_ID, 0,
						   OrtDeviceMemoryType_DEFAULT, 0,
						   OrtDeviceAllocator, info));
}

static void *allocator_allocate(OrtAllocator *allocator, size_t size)
{
	return onnx_memory_allocate(size);
}

static void allocator_free(OrtAllocator *allocator, void *data)
{
	onnx_memory_free(data);
}

static const OrtMemoryInfo *allocator_info(const OrtAllocator *allocator)
{
	return ((const struct onnx_allocator *)allocator)->info;
}

int onnx_allocator_create(const OrtMemoryInfo *info, OrtAllocator **out)
{
	struct onnx_allocator *allocator = malloc(sizeof(*allocator));

	if (!allocator)
		return front_out_of_memory();
	allocator->base = (OrtAllocator){ .version = ONNX_API_VERSION, .Alloc = allocator_allocate,
					  .Free = allocator_free, .Info = allocator_info,
					  .Reserve = allocator_allocate };
	allocator->info = info;
	*out = &allocator->base;
	return 0;
}

static void transfer_release(OrtDataTransferImpl *transfer)
{
	free(transfer);
}

static bool transfer_can_copy(const OrtDataTransferImpl *transfer, const OrtMemoryDevice *from,
			      const OrtMemoryDevice *to)
{
	const OrtMemoryDevice *ours = ((const struct onnx_transfer *)transfer)->device;
	const OrtMemoryDevice *other = ort_ep->MemoryDevice_AreEqual(from, ours) ? to : from;

	if (other == from && !ort_ep->MemoryDevice_AreEqual(to, ours))
		return false;
	return ort_ep->MemoryDevice_AreEqual(other, ours) ||
	       ort_ep->MemoryDevice_GetDeviceType(other) == OrtMemoryInfoDeviceType_CPU;
}

static int copy_tensor(const OrtValue *from, OrtValue *to)
{
	const void *src;
	size_t size;
	void *dst;
	int ret;

	ret = onnx_check(ort->GetTensorSizeInBytes(from, &size)) ?:
	      onnx_check(ort->GetTensorData(from, &src)) ?:
	      onnx_check(ort->GetTensorMutableData(to, &dst));
	if (ret || !size)
		return ret;
	/* The runtime does not notice that an allocation has failed. */
	if (!src || !dst)
		return front_fail(-ENOMEM, "a tensor of %zu bytes has no memory: %s", size,
				  front_message());
	memmove(dst, src, size);
	return 0;
}

static OrtStatus *transfer_copy(OrtDataTransferImpl *transfer, const OrtValue **from,
				OrtValue **to, OrtSyncStream **streams, size_t count)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < count; i++)
		ret = copy_tensor(from[i], to[i]);
	return onnx_status(ret);
}

int onnx_transfer_create(const OrtMemoryInfo *info, OrtDataTransferImpl **out)
{
	struct onnx_transfer *transfer = malloc(sizeof(*transfer));

	if (!transfer)
		return front_out_of_memory();
	transfer->base = (OrtDataTransferImpl){ .ort_version_supported = ONNX_API_VERSION,
						.Release = transfer_release,
						.CanCopy = transfer_can_copy,
						.CopyTensors = transfer_copy };
	transfer->device = ort_ep->MemoryInfo_GetMemoryDevice(info);
	*out = &transfer->base;
	return 0;
}
