// SPDX-License-Identifier: MIT
#include <npu.h>
#include <stdio.h>

int main(void)
{
	struct npu_tensor x = { .size = sizeof(x), .dtype = NPU_F32, .rank = 1, .dims = { 4 } };
	struct npu_norm op = { .size = sizeof(op), .mode = NPU_NORM_LAYER, .x = &x, .y = &x };
	struct npu_device *dev;
	struct npu_stream *stream;
	struct npu_cmdbuf *cb;
	float v[4] = { 1, 2, 3, 4 };

	if (npu_device_open(NULL, &dev) || npu_stream_create(dev, 0, &stream) ||
	    npu_buffer_create(dev, sizeof(v), 0, &x.buffer) || npu_cmdbuf_create(dev, 0, &cb) ||
	    npu_cmdbuf_norm(cb, &op) || npu_cmdbuf_finalize(cb) ||
	    npu_stream_upload(stream, x.buffer, 0, v, sizeof(v)) || npu_stream_submit(stream, cb) ||
	    npu_stream_download(stream, v, x.buffer, 0, sizeof(v)) || npu_stream_sync(stream))
		return fprintf(stderr, "%s\n", npu_error_message()), 1;
	printf("%.4f %.4f %.4f %.4f\n", v[0], v[1], v[2], v[3]);
}
