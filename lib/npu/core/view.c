// SPDX-License-Identifier: MIT
/* Views: other dims, strides and offsets over a tensor's memory. No data is touched. */

#include "tensor.h"

/* Check @user, and copy it to @view with its strides spelled out. */
static int begin(const char *call, const struct npu_tensor *user, struct npu_tensor *view)
{
	struct npu_cmd_tensor loaded;
	u64 bytes;
	int ret;

	ret = npu_struct_read(call, "tensor", user, view);
	if (!ret)
		ret = npu_tensor_load(call, "tensor", user, &loaded, &bytes);
	if (ret)
		return ret;
	view->flags |= NPU_TENSOR_STRIDED;
	if (view->storage != NPU_STORAGE_BUFFER)
		view->flags |= NPU_TENSOR_VIEW;
	memcpy(view->dims, loaded.dims, sizeof(view->dims));
	memcpy(view->strides, loaded.strides, sizeof(view->strides));
	return 0;
}

/* Hand @view to the caller, whose struct has the size of the one that @user points to. */
static int finish(const char *call, const struct npu_tensor *user, struct npu_tensor *view,
		  struct npu_tensor *out)
{
	u32 size = user->size;

	if (!out)
		return npu_fail_null(call, "view");
	view->size = size;
	memset(out, 0, size);
	memcpy(out, view, npu_min(size, sizeof(*view)));
	return 0;
}

static struct npu_dims_text dims_text(const struct npu_tensor *tensor)
{
	struct npu_cmd_tensor shape = { .rank = tensor->rank };

	memcpy(shape.dims, tensor->dims, sizeof(shape.dims));
	return npu_tensor_dims_text(&shape);
}

/* Give @view other dims, with all strides 0. */
static int set_dims(const char *call, struct npu_tensor *view, u32 rank, const uint64_t *dims)
{
	if (rank > NPU_MAX_RANK)
		return npu_fail(-EINVAL, "%s: rank is %u, above the most, %d", call, rank,
				NPU_MAX_RANK);
	if (rank && !dims)
		return npu_fail_null(call, "dims");
	view->rank = rank;
	for (u32 i = 0; i < NPU_MAX_RANK; i++) {
		view->dims[i] = i < rank ? dims[i] : 0;
		view->strides[i] = 0;
	}
	return 0;
}

static int refuse_nz(const char *call)
{
	return npu_fail(-EOPNOTSUPP, "%s: no view can do this to the matrices of an NZ tensor; copy it to ND first",
			call);
}

/* The number of elements, or UINT64_MAX if that overflows. */
static u64 count_elements(const struct npu_tensor *tensor)
{
	u64 count = 1;

	for (u32 i = 0; i < tensor->rank; i++)
		if (__builtin_mul_overflow(count, tensor->dims[i], &count))
			count = UINT64_MAX;
	return count;
}

/*
 * Find strides for the dims of @view, which has as many elements as @old, and more than none. Going
 * outwards, each new dim takes its elements from a run of evenly spaced old ones. A run that is too
 * short grows by the next old dim, which is only possible if that dim continues it.
 */
static bool find_strides(const struct npu_tensor *old, struct npu_tensor *view)
{
	u64 run = 1, stride = 1;
	u32 next = old->rank;

	for (u32 i = view->rank; i--;) {
		while (run % view->dims[i]) {
			next--;
			if (old->dims[next] == 1)
				continue;
			if (run == 1)
				stride = old->strides[next];
			else if (old->strides[next] != run * stride)
				return false;
			run *= old->dims[next];
		}
		view->strides[i] = stride;
		stride *= view->dims[i];
		run /= view->dims[i];
	}
	return true;
}

int npu_tensor_reshape(const struct npu_tensor *tensor, uint32_t rank, const uint64_t *dims,
		       struct npu_tensor *out)
{
	const char *call = "tensor_reshape";
	struct npu_tensor old, view;
	int ret = begin(call, tensor, &old);

	if (ret)
		return ret;
	view = old;
	ret = set_dims(call, &view, rank, dims);
	if (ret)
		return ret;
	if (count_elements(&view) != count_elements(&old))
		return npu_fail(-EINVAL, "%s: tensor is %s, which has not as many elements as %s",
				call, dims_text(&old).text, dims_text(&view).text);
	if (old.layout != NPU_ND)
		return refuse_nz(call);
	if (count_elements(&old) && !find_strides(&old, &view))
		return npu_fail(-EOPNOTSUPP,
				"%s: the strides of this %s tensor allow no view as %s; copy it first",
				call, dims_text(&old).text, dims_text(&view).text);
	return finish(call, tensor, &view, out);
}

int npu_tensor_permute(const struct npu_tensor *tensor, const uint32_t *order,
		       struct npu_tensor *out)
{
	const char *call = "tensor_permute";
	struct npu_tensor old, view;
	int ret = begin(call, tensor, &old);
	u32 taken = 0;

	if (ret)
		return ret;
	if (old.rank && !order)
		return npu_fail_null(call, "order");
	view = old;
	for (u32 i = 0; i < old.rank; i++) {
		if (order[i] >= old.rank || taken & 1U << order[i])
			return npu_fail(-EINVAL,
					"%s: order[%u] is %u, but each dim below %u must come once",
					call, i, order[i], old.rank);
		taken |= 1U << order[i];
		view.dims[i] = old.dims[order[i]];
		view.strides[i] = old.strides[order[i]];
	}
	if (old.layout != NPU_ND) {
		u32 rows = old.rank - 2, columns = old.rank - 1;

		if (order[rows] < rows || order[columns] < rows)
			return refuse_nz(call);
		if (order[rows] == columns)
			view.layout = old.layout == NPU_NZ ? NPU_NZ_TRANSPOSED : NPU_NZ;
	}
	return finish(call, tensor, &view, out);
}

int npu_tensor_slice(const struct npu_tensor *tensor, int32_t axis, uint64_t start, uint64_t count,
		     uint64_t step, struct npu_tensor *out)
{
	const char *call = "tensor_slice";
	struct npu_tensor view;
	int ret = begin(call, tensor, &view);
	u64 extent;
	u32 dim;

	if (ret)
		return ret;
	dim = axis < 0 ? axis + view.rank : (u32)axis;
	if (dim >= view.rank)
		return npu_fail(-EINVAL, "%s: axis is %d, but tensor has rank %u", call, axis,
				view.rank);
	extent = view.dims[dim];
	if (!step)
		return npu_fail(-EINVAL, "%s: step is 0", call);
	if (count ? start >= extent || count - 1 > (extent - 1 - start) / step : start > extent)
		return npu_fail(-EINVAL,
				"%s: %llu elements from %llu in steps of %llu pass the end of a dim of %llu",
				call, (u64)count, (u64)start, (u64)step, extent);
	if (view.layout != NPU_ND && dim >= view.rank - 2)
		return refuse_nz(call);
	view.dims[dim] = count;
	if (count_elements(&view))
		view.offset += start * view.strides[dim] * npu_dtype_size(view.dtype);
	if (count > 1)
		view.strides[dim] *= step;
	return finish(call, tensor, &view, out);
}

int npu_tensor_broadcast(const struct npu_tensor *tensor, uint32_t rank, const uint64_t *dims,
			 struct npu_tensor *out)
{
	const char *call = "tensor_broadcast";
	struct npu_tensor old, view;
	int ret = begin(call, tensor, &old);

	if (ret)
		return ret;
	view = old;
	ret = set_dims(call, &view, rank, dims);
	if (ret)
		return ret;
	for (u32 from_end = 1; from_end <= old.rank; from_end++) {
		u64 extent = old.dims[old.rank - from_end];

		if (from_end > rank || (extent != 1 && extent != dims[rank - from_end]))
			return npu_fail(-EINVAL, "%s: tensor is %s, which does not broadcast to %s",
					call, dims_text(&old).text, dims_text(&view).text);
		if (extent == dims[rank - from_end])
			view.strides[rank - from_end] = old.strides[old.rank - from_end];
		else if (old.layout != NPU_ND && from_end <= 2)
			return refuse_nz(call);
	}
	return finish(call, tensor, &view, out);
}
