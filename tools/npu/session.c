// SPDX-License-Identifier: MIT
/* Record one command buffer, run it, and save its results. */
#include <math.h>
#include <signal.h>

#include "session.h"

void npu_session_open(struct npu_session *session)
{
	*session = (struct npu_session){};
	npu_cli_check(npu_device_open(NULL, &session->device), NULL);
	npu_cli_check(npu_cmdbuf_create(session->device, 0, &session->cmdbuf), NULL);
	npu_cli_check(npu_stream_create(session->device, NPU_PRIORITY_NORMAL, &session->stream),
		      NULL);
}

struct npu_tensor npu_session_tensor(struct npu_session *session, const char *subject,
				     uint32_t dtype, uint32_t rank, const uint64_t *dims)
{
	struct npu_tensor tensor = { .size = sizeof(tensor), .dtype = dtype, .rank = rank };
	uint64_t bytes;

	for (uint32_t i = 0; i < rank; i++)
		tensor.dims[i] = dims[i];
	npu_cli_check(npu_tensor_bytes(&tensor, &bytes), subject);
	npu_cli_check(npu_buffer_create(session->device, bytes, 0, &tensor.buffer), subject);
	session->buffers = npu_cli_need(reallocarray(session->buffers, session->nr_buffers + 1,
						     sizeof(struct npu_buffer *)));
	session->buffers[session->nr_buffers++] = tensor.buffer;
	return tensor;
}

struct npu_tensor npu_session_convert(struct npu_session *session, const char *subject,
				      const struct npu_tensor *src, uint32_t dtype)
{
	struct npu_tensor dst = npu_session_tensor(session, subject, dtype, src->rank, src->dims);

	npu_cli_check(npu_cmdbuf_copy(session->cmdbuf, src, &dst), subject);
	return dst;
}

void npu_session_output(struct npu_session *session, const char *spec,
			const struct npu_tensor *tensor)
{
	struct npu_file_output *output;
	struct npu_tensor result;
	char *path;

	if (!spec)
		return;
	session->outputs = npu_cli_need(reallocarray(session->outputs, session->nr_outputs + 1,
						     sizeof(*session->outputs)));
	output = &session->outputs[session->nr_outputs++];
	path = npu_cli_need(strdup(spec));
	output->path = path;
	output->name = npu_file_split_output(path);
	if (output->name && !*output->name)
		npu_cli_usage("%s: name the tensor to write, as FILE.safetensors:NAME", path);

	result = *tensor;
	if (!output->name && tensor->dtype == NPU_BF16)
		result = npu_session_convert(session, spec, tensor, NPU_F32);
	output->array = (struct npu_array){
		.dtype = result.dtype,
		.rank = result.rank,
		.data = npu_buffer_data(result.buffer),
	};
	memcpy(output->array.dims, result.dims, sizeof(result.dims));
	npu_cli_check(npu_tensor_bytes(&result, &output->array.bytes), spec);
}

static void note_nonfinite(const struct npu_file_output *output)
{
	const struct npu_array *array = &output->array;
	uint64_t total = array->bytes / npu_dtype_size(array->dtype), count = 0;

	if (!(NPU_TYPE(array->dtype) & NPU_FLOAT_TYPES))
		return;
	for (uint64_t i = 0; i < total; i++)
		count += !isfinite(npu_array_value(array, i));
	if (count)
		npu_cli_note("warning: %s: %" PRIu64 " of %" PRIu64 " results are infinite or NaN%s",
			     output->path, count, total,
			     array->dtype == NPU_F16 ? "; f16 overflows above 65504" : "");
}

void npu_session_run(struct npu_session *session)
{
	/* A mistyped path should not have to wait for the computation. */
	if (npu_file_check(session->outputs, session->nr_outputs))
		npu_cli_fail("%s", npu_file_error());
	npu_cli_check(npu_cmdbuf_finalize(session->cmdbuf), NULL);
	npu_cli_check(npu_stream_submit(session->stream, session->cmdbuf), NULL);
	npu_cli_check(npu_stream_sync(session->stream), NULL);

	for (size_t i = 0; i < session->nr_outputs && !session->expect_nonfinite; i++)
		note_nonfinite(&session->outputs[i]);
	/* A closed pipe must not kill the program before it has removed its temporary files. */
	if (session->nr_outputs)
		signal(SIGPIPE, SIG_IGN);
	if (npu_file_save(session->outputs, session->nr_outputs))
		npu_cli_fail("%s", npu_file_error());
}

void npu_session_close(struct npu_session *session)
{
	npu_stream_release(session->stream);
	npu_cmdbuf_release(session->cmdbuf);
	for (size_t i = 0; i < session->nr_buffers; i++)
		npu_buffer_release(session->buffers[i]);
	for (size_t i = 0; i < session->nr_outputs; i++)
		free((char *)session->outputs[i].path);
	free(session->buffers);
	free(session->outputs);
	npu_device_release(session->device);
}
