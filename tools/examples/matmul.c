// SPDX-License-Identifier: MIT
#include <npu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(int status)
{
	if (status) {
		fprintf(stderr, "%s\n", npu_error_message());
		exit(1);
	}
}

/* Describe a matrix, and give it a buffer of its own. */
static struct npu_tensor matrix(struct npu_device *device, uint32_t dtype, uint32_t layout,
				uint64_t rows, uint64_t columns)
{
	struct npu_tensor tensor = { .size = sizeof(tensor), .dtype = dtype, .layout = layout,
				     .rank = 2, .dims = { rows, columns } };
	uint64_t bytes;

	check(npu_tensor_bytes(&tensor, &bytes));
	check(npu_buffer_create(device, bytes, 0, &tensor.buffer));
	return tensor;
}

int main(void)
{
	const float input[1][3] = { { 1, 2, 3 } }, weight[3][2] = { { 1, 2 }, { 3, 4 }, { 5, 6 } };
	struct npu_tensor x, w, packed, y;
	struct npu_matmul product = { .size = sizeof(product), .a = &x, .b = &packed, .out = &y };
	struct npu_device *device;
	struct npu_stream *stream;
	struct npu_cmdbuf *cmdbuf;
	const float *result;

	check(npu_device_open(NULL, &device));
	x = matrix(device, NPU_F32, NPU_ND, 1, 3);
	w = matrix(device, NPU_F32, NPU_ND, 3, 2);
	packed = matrix(device, NPU_F16, NPU_NZ, 3, 2);
	y = matrix(device, NPU_F32, NPU_ND, 1, 2);
	memcpy(npu_buffer_data(x.buffer), input, sizeof(input));
	memcpy(npu_buffer_data(w.buffer), weight, sizeof(weight));

	/* A copy converts the type and the layout, so this packs the weight. */
	check(npu_cmdbuf_create(device, 0, &cmdbuf));
	check(npu_cmdbuf_copy(cmdbuf, &w, &packed));
	check(npu_cmdbuf_matmul(cmdbuf, &product));
	check(npu_cmdbuf_finalize(cmdbuf));

	check(npu_stream_create(device, NPU_PRIORITY_NORMAL, &stream));
	check(npu_stream_submit(stream, cmdbuf));
	check(npu_stream_sync(stream));
	result = (const float *)npu_buffer_data(y.buffer);
	printf("%g %g\n", result[0], result[1]);

	npu_stream_release(stream);
	npu_cmdbuf_release(cmdbuf);
	npu_buffer_release(x.buffer);
	npu_buffer_release(w.buffer);
	npu_buffer_release(packed.buffer);
	npu_buffer_release(y.buffer);
	npu_device_release(device);
	return 0;
}
