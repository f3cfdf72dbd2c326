// SPDX-License-Identifier: MIT
/*
 * Merging runs of nodes that the device does in one command. A run is merged only if nothing else
 * reads the values inside it. The merged node takes the place of the run's last one, where all its
 * inputs are ready, and the others lose their operator.
 *
 * Dims are not known yet. So an operator that gets a bias, a scale or a residual here must check
 * while it records whether its command can take them, and else apply them separately.
 */

#include <math.h>

#include "operator.h"

/* The only node that reads the result of @node, provided that it is a @type. Otherwise NULL. */
static struct onnx_node *successor(const struct onnx_node *node, const char *type)
{
	const struct onnx_value *value = node ? node->outputs[0] : NULL;

	if (!value || value->uses != 1 || !value->consumer)
		return NULL;
	return !type || onnx_node_is(value->consumer, type) ? value->consumer : NULL;
}

/* The producer of @value, provided that it is a @type and that its result is read once. */
static struct onnx_node *predecessor(const struct onnx_value *value, const char *type)
{
	return value && value->uses == 1 && onnx_node_is(value->producer, type) ? value->producer :
										  NULL;
}

/* Of the two inputs of @node, the one that is not @value. NULL if neither is @value. */
static struct onnx_value *other_input(const struct onnx_node *node, const struct onnx_value *value)
{
	if (!node || (node->inputs[0] != value && node->inputs[1] != value))
		return NULL;
	return node->inputs[node->inputs[0] == value];
}

/* The float in a constant that is too small to add a dim to @x by broadcasting, or else NaN. */
static double scalar(const struct onnx_value *value, const struct onnx_value *x)
{
	if (!value || !value->known || value->known->count != 1 || value->constant->rank > x->rank)
		return NAN;
	return value->known->real;
}

/* Whether @value is @number, as nearly as its type allows. */
static bool is_number(const struct onnx_value *value, const struct onnx_value *x, double number)
{
	double given = scalar(value, x);

	if (value && value->dtype == NPU_F16)
		return given == npu_f16_to_float(npu_f16_from_float((float)number));
	return fabs(given / number - 1) <= 0x1p-22;
}

/* The @type that follows @node and combines its result with @number, or NULL. */
static struct onnx_node *with_number(const struct onnx_node *node, const char *type, double number)
{
	struct onnx_node *next = successor(node, type);

	return next && is_number(other_input(next, node->outputs[0]), node->outputs[0], number) ?
	       next : NULL;
}

/* Take away one use of @value. A producer whose result nobody needs any more is removed. */
static void unread(struct onnx_value *value)
{
	struct onnx_node *producer = value ? value->producer : NULL;

	if (!value || --value->uses || !producer)
		return;
	producer->op = NULL;
	for (uint32_t i = 0; i < producer->nr_inputs; i++)
		unread(producer->inputs[i]);
}

/* Make @node, the last of a run that starts at @x, an operator of @x alone. */
static void replace(struct onnx_node *node, const struct onnx_operator *op, uint32_t func,
		    struct onnx_value *x)
{
	x->uses++;
	x->consumer = node;
	for (uint32_t i = 0; i < node->nr_inputs; i++) {
		unread(node->inputs[i]);
		node->inputs[i] = NULL;
	}
	node->op = op;
	node->func = func;
	node->nr_inputs = 1;
	node->inputs[0] = x;
}

/*
 * Move @node to the place of @next, its successor, whose result it now gives. The other input of
 * @next becomes input @index of the node, or is dropped if @index is 0.
 */
static struct onnx_node *absorb(struct onnx_node *node, struct onnx_node *next, uint32_t index)
{
	struct onnx_value *other = other_input(next, node->outputs[0]), *result = next->outputs[0];

	*next = *node;
	node->op = NULL;
	next->outputs[0] = result;
	if (index) {
		next->inputs[index] = other;
		next->nr_inputs = index < next->nr_inputs ? next->nr_inputs : index + 1;
	} else if (other) {
		other->uses--;
	}
	for (uint32_t i = 0; i < next->nr_inputs; i++)
		if (next->inputs[i])
			next->inputs[i]->consumer = next;
	return next;
}

/* The node that multiplies the result of @node by @x and by 0.5, in any order, or NULL. */
static struct onnx_node *times_half_of(const struct onnx_node *node, const struct onnx_value *x)
{
	struct onnx_node *product = successor(node, "Mul"), *half, *last;
	const struct onnx_value *factor = product ? other_input(product, node->outputs[0]) : NULL;

	if (factor == x)
		return with_number(product, "Mul", 0.5);
	half = predecessor(factor, "Mul");
	if (is_number(other_input(half, x), x, 0.5))
		return product;
	last = is_number(factor, x, 0.5) ? successor(product, "Mul") : NULL;
	return last && other_input(last, product->outputs[0]) == x ? last : NULL;
}

/* x * 0.5 * (1 + erf(x / sqrt(2))) */
static void fuse_gelu(struct onnx_node *erf)
{
	struct onnx_node *scaled = predecessor(erf->inputs[0], "Div") ?:
				   predecessor(erf->inputs[0], "Mul");
	struct onnx_value *x = scaled ? scaled->inputs[0] : NULL;
	struct onnx_node *last;

	if (!x || !is_number(scaled->inputs[1], x, scaled->func == NPU_DIV ? M_SQRT2 : M_SQRT1_2))
		return;
	last = times_half_of(with_number(erf, "Add", 1), x);
	if (last)
		replace(last, onnx_operator_find("Gelu"), NPU_GELU, x);
}

/* The value whose square @value is, or NULL. */
static struct onnx_value *squared(const struct onnx_value *value)
{
	struct onnx_node *power = predecessor(value, "Pow"), *product = predecessor(value, "Mul");

	if (power && scalar(power->inputs[1], power->inputs[0]) == 2)
		return power->inputs[0];
	return product && product->inputs[0] == product->inputs[1] ? product->inputs[0] : NULL;
}

/* The value that gives @value when it is multiplied by @number, or NULL. */
static struct onnx_value *unscaled(const struct onnx_value *value, double number)
{
	const struct onnx_node *product = predecessor(value, "Mul");

	for (uint32_t i = 0; product && i < 2; i++)
		if (is_number(product->inputs[i], product->inputs[!i], number))
			return product->inputs[!i];
	return NULL;
}

static bool is_cube(const struct onnx_value *value, const struct onnx_value *x)
{
	const struct onnx_node *power = predecessor(value, "Pow");

	if (power)
		return power->inputs[0] == x && scalar(power->inputs[1], x) == 3;
	return squared(other_input(predecessor(value, "Mul"), x)) == x;
}

/* x * 0.5 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) */
static void fuse_tanh_gelu(struct onnx_node *tanh)
{
	struct onnx_node *sum = predecessor(unscaled(tanh->inputs[0], sqrt(M_2_PI)), "Add"), *last;

	for (uint32_t i = 0; sum && i < 2; i++) {
		struct onnx_value *x = sum->inputs[i];

		last = times_half_of(with_number(tanh, "Add", 1), x);
		if (last && is_cube(unscaled(sum->inputs[!i], 0.044715), x)) {
			replace(last, onnx_operator_find("Gelu"), NPU_GELU_TANH, x);
			return;
		}
	}
}

/* x * sigmoid(x) */
static void fuse_silu(struct onnx_node *sigmoid)
{
	struct onnx_node *product = successor(sigmoid, "Mul");

	if (product && other_input(product, sigmoid->outputs[0]) == sigmoid->inputs[0])
		replace(product, sigmoid->op, NPU_SILU, sigmoid->inputs[0]);
}

/* Whether @node is a ReduceMean along one constant axis, which it keeps. */
static bool is_mean(const struct onnx_node *node, int64_t *axis)
{
	const struct onnx_numbers *axes;

	if (!onnx_node_is(node, "ReduceMean") || !onnx_int(node, "keepdims", 1))
		return false;
	axes = onnx_node_input(node, 1) ? node->inputs[1]->known : onnx_attribute(node, "axes");
	if (!axes || axes->count != 1)
		return false;
	*axis = axes->items[0];
	return true;
}

/* The node that divides @x by the result of @root, or multiplies it by the reciprocal, or NULL. */
static struct onnx_node *divided_by(const struct onnx_node *root, const struct onnx_value *x)
{
	struct onnx_node *quotient = successor(root, "Div"), *product;

	if (quotient && quotient->inputs[0] == x)
		return quotient;
	if (!quotient || scalar(quotient->inputs[0], x) != 1)
		quotient = successor(root, "Reciprocal");
	product = successor(quotient, "Mul");
	return product && other_input(product, quotient->outputs[0]) == x ? product : NULL;
}

/* x / sqrt(mean(x * x) + epsilon) is an RMS norm, and a layer norm of y if x is y - mean(y). */
static void fuse_norm(struct onnx_node *mean)
{
	struct onnx_node *sum = successor(mean, "Add"), *norm, *centred, *next;
	struct onnx_value *x = squared(mean->inputs[0]);
	int64_t axis, first_axis;
	double epsilon;

	if (!x || !sum || !is_mean(mean, &axis))
		return;
	epsilon = scalar(other_input(sum, mean->outputs[0]), x);
	norm = divided_by(successor(sum, "Sqrt"), x);
	if (!norm || !(epsilon >= 0))
		return;
	replace(norm, &onnx_fused_rms_norm, NPU_NORM_RMS, x);
	norm->axis = axis;
	norm->epsilon = (float)epsilon;

	centred = predecessor(x, "Sub");
	mean = centred ? predecessor(centred->inputs[1], "ReduceMean") : NULL;
	if (mean && is_mean(mean, &first_axis) && first_axis == axis &&
	    mean->inputs[0] == centred->inputs[0])
		replace(norm, &onnx_fused_layer_norm, NPU_NORM_LAYER, centred->inputs[0]);

	next = successor(norm, "Mul");
	if (next && other_input(next, norm->outputs[0])->constant)
		norm = absorb(norm, next, 1);
	next = successor(norm, "Add");
	if (next && other_input(next, norm->outputs[0])->constant)
		absorb(norm, next, 2);
}

/* Whether @node is an activation that a product can apply. */
static bool is_activation(const struct onnx_node *node)
{
	return node && node->op->record == onnx_unary && node->func <= NPU_EXP;
}

/* If the successor of @node multiplies or divides it by a number, the factor. Otherwise NaN. */
static float next_factor(const struct onnx_node *node)
{
	const struct onnx_node *product = successor(node, "Mul");
	const struct onnx_node *quotient = successor(node, "Div");
	const struct onnx_value *result = node->outputs[0];

	if (quotient)
		return (float)(1 / scalar(quotient->inputs[1], result));
	return (float)scalar(other_input(product, result), result);
}

/* activation(alpha * (a @ b) + bias) + residual */
static void fuse_product(struct onnx_node *node)
{
	if (onnx_node_is(node, "MatMul") && isnormal(next_factor(node))) {
		node->alpha = next_factor(node);
		node = absorb(node, successor(node, NULL), 0);
	}
	if (onnx_node_is(node, "MatMul") && successor(node, "Add"))
		node = absorb(node, successor(node, NULL), ONNX_BIAS);
	if (is_activation(successor(node, NULL))) {
		node->func = successor(node, NULL)->func;
		node = absorb(node, successor(node, NULL), 0);
	}
	if (successor(node, "Add"))
		absorb(node, successor(node, NULL), ONNX_RESIDUAL);
}

/* activation(convolution + bias + residual) */
static void fuse_convolution(struct onnx_node *node)
{
	if (successor(node, "Add"))
		node = absorb(node, successor(node, NULL), ONNX_RESIDUAL);
	if (is_activation(successor(node, NULL))) {
		node->func = successor(node, NULL)->func;
		absorb(node, successor(node, NULL), 0);
	}
}

static bool is_float(const struct onnx_node *node, const char *type)
{
	return onnx_node_is(node, type) && compose_is_float(node->inputs[0]->dtype);
}

void onnx_graph_fuse(struct onnx_graph *graph)
{
	onnx_graph_count_uses(graph);
	for (uint32_t i = 0; i < graph->nr_nodes; i++) {
		struct onnx_node *node = &graph->nodes[i];

		if (is_float(node, "Erf"))
			fuse_gelu(node);
		else if (is_float(node, "Tanh"))
			fuse_tanh_gelu(node);
		else if (is_float(node, "Sigmoid") && node->func == NPU_SIGMOID)
			fuse_silu(node);
		else if (is_float(node, "ReduceMean"))
			fuse_norm(node);
	}

	/* Going backwards, a node that has moved to a later place is not met again. */
	onnx_graph_count_uses(graph);
	for (uint32_t i = graph->nr_nodes; i--;) {
		struct onnx_node *node = &graph->nodes[i];

		if (is_float(node, "MatMul") || is_float(node, "Gemm"))
			fuse_product(node);
		else if (is_float(node, "Conv"))
			fuse_convolution(node);
	}
	onnx_graph_count_uses(graph);
}
