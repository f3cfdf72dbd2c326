// SPDX-License-Identifier: MIT
/* Upload four numbers, normalize them in place, and download them. */
#include <npu.h>
#include <stdio.h>
#include <stdlib.h>

static void check(int status)
{
	if (status) {
		fprintf(stderr, "%s\n", npu_error_message());
		exit(1);
	}
}

int main(void)
{
	struct npu_tensor x = { .size = sizeof(x), .dtype = NPU_F32, .rank = 1, .dims = { 4 } };
	struct npu_norm norm = { .size = sizeof(norm), .mode = NPU_NORM_LAYER, .x = &x, .y = &x };
	float values[4] = { 1, 2, 3, 4 };
	struct npu_device *device;
	struct npu_stream *stream;
	struct npu_cmdbuf *cmdbuf;

	check(npu_device_open(NULL, &device));
	check(npu_buffer_create(device, sizeof(values), 0, &x.buffer));
	check(npu_cmdbuf_create(device, 0, &cmdbuf));
	check(npu_cmdbuf_norm(cmdbuf, &norm));
	check(npu_cmdbuf_finalize(cmdbuf));

	check(npu_stream_create(device, NPU_PRIORITY_NORMAL, &stream));
	check(npu_stream_upload(stream, x.buffer, 0, values, sizeof(values)));
	check(npu_stream_submit(stream, cmdbuf));
	check(npu_stream_download(stream, values, x.buffer, 0, sizeof(values)));
	check(npu_stream_sync(stream));
	printf("%.4f %.4f %.4f %.4f\n", values[0], values[1], values[2], values[3]);

	npu_stream_release(stream);
	npu_cmdbuf_release(cmdbuf);
	npu_buffer_release(x.buffer);
	npu_device_release(device);
	return 0;
}
