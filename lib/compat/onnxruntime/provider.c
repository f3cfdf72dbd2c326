// SPDX-License-Identifier: MIT
/*
 * The entry points of the execution provider. The runtime loads the library and gets a factory,
 * which makes a provider for each session. The provider claims groups of nodes (claim.c), and
 * compiles each to a partition (partition.c), which the runtime then runs like a single node.
 */

#include "partition.h"

#define PROVIDER_NAME "NpuExecutionProvider"
/* The runtime stores the provider's options among the session's, behind this prefix. */
#define OPTION_PREFIX "ep.npuexecutionprovider."

struct onnx_factory {
	OrtEpFactory base;
	OrtMemoryInfo *memory;
};

struct onnx_provider {
	OrtEp base;
	const OrtLogger *logger;
	OrtKeyValuePairs *options;
	bool has_compiled;
};

/*
 * Release 1.24 names the partitions of each claim from 0, and then fails on finding a name twice.
 * In 1.32 that is mended. Before it, a session gets one claim, which is that of the main graph.
 */
static bool claims_once;

static const char *provider_name(const OrtEp *ep)
{
	return PROVIDER_NAME;
}

static OrtStatus *provider_claim(OrtEp *ep, const OrtGraph *graph, OrtEpGraphSupportInfo *support)
{
	const struct onnx_provider *provider = (struct onnx_provider *)ep;
	const OrtNode *parent = NULL;
	int ret = onnx_check(ort->Graph_GetParentNode(graph, &parent));

	if (!ret && claims_once && (parent || provider->has_compiled))
		onnx_log(provider->logger,
			 "before release 1.32, subgraphs and inlined functions stay on the CPU");
	else if (!ret)
		ret = onnx_claim(graph, support, provider->logger);
	return onnx_status(ret);
}

static int read_options(const OrtKeyValuePairs *options, uint32_t *weight_dtype)
{
	const char *const *keys, *const *values;
	size_t count;

	ort->GetKeyValuePairs(options, &keys, &values, &count);
	for (size_t i = 0; i < count; i++) {
		if (strncmp(keys[i], OPTION_PREFIX, strlen(OPTION_PREFIX)))
			continue;
		if (strcmp(keys[i], OPTION_PREFIX "weights"))
			return front_fail(-EINVAL,
					  "%s has no option \"%s\"; its only one is \"weights\"",
					  PROVIDER_NAME, keys[i] + strlen(OPTION_PREFIX));
		if (!strcmp(values[i], "f16"))
			*weight_dtype = NPU_F16;
		else if (!strcmp(values[i], "bf16"))
			*weight_dtype = NPU_BF16;
		else
			return front_fail(-EINVAL,
					  "the option weights is \"%s\", but must be f16 or bf16",
					  values[i]);
	}
	return 0;
}

static void provider_release_partitions(OrtEp *ep, OrtNodeComputeInfo **infos, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		onnx_partition_release((struct onnx_partition *)infos[i]);
		infos[i] = NULL;
	}
}

/*
 * Wrong options and a device that cannot be opened are reported here. After a failure of an earlier
 * callback, the runtime or its Python module would go on with the CPU.
 */
static OrtStatus *provider_compile(OrtEp *ep, const OrtGraph **graphs, const OrtNode **fused,
				   size_t count, OrtNodeComputeInfo **infos, OrtNode **contexts)
{
	struct onnx_partition *partitions = NULL;
	uint32_t weight_dtype = NPU_F32;
	int ret = read_options(((struct onnx_provider *)ep)->options, &weight_dtype);
	OrtStatus *status;
	size_t made = 0;

	((struct onnx_provider *)ep)->has_compiled = true;
	for (; !ret && made < count; made++) {
		struct onnx_partition *partition;

		ret = onnx_partition_create(graphs[made], fused[made], &partition);
		infos[made] = (OrtNodeComputeInfo *)partition;
		if (!ret) {
			partition->sibling = partitions;
			partitions = partition;
		}
	}
	if (!ret && partitions)
		ret = onnx_store_weights(partitions, weight_dtype);
	status = onnx_status(ret);
	if (ret)
		provider_release_partitions(ep, infos, made);
	return status;
}

static OrtStatus *factory_create_provider(OrtEpFactory *factory,
					  const struct OrtHardwareDevice *const *devices,
					  const struct OrtKeyValuePairs *const *metadata,
					  size_t count, const OrtSessionOptions *options,
					  const OrtLogger *logger, OrtEp **ep)
{
	struct onnx_provider *provider = calloc(1, sizeof(*provider));
	OrtStatus *status;

	if (!provider)
		return onnx_status(front_out_of_memory());
	provider->base = (OrtEp){ .ort_version_supported = ONNX_API_VERSION,
				  .GetName = provider_name, .GetCapability = provider_claim,
				  .Compile = provider_compile,
				  .ReleaseNodeComputeInfos = provider_release_partitions };
	provider->logger = logger;
	status = ort->GetSessionOptionsConfigEntries(options, &provider->options);
	if (status)
		free(provider);
	else
		*ep = &provider->base;
	return status;
}

static void factory_release_provider(OrtEpFactory *factory, OrtEp *ep)
{
	if (ep)
		ort->ReleaseKeyValuePairs(((struct onnx_provider *)ep)->options);
	free(ep);
}

static const char *factory_name(const OrtEpFactory *factory)
{
	return PROVIDER_NAME;
}

static const char *factory_vendor(const OrtEpFactory *factory)
{
	return "libnpu";
}

static uint32_t factory_vendor_id(const OrtEpFactory *factory)
{
	return 0;
}

static const char *factory_version(const OrtEpFactory *factory)
{
	return npu_version();
}

static bool factory_has_streams(const OrtEpFactory *factory)
{
	return false;
}

/*
 * A provider must attach to hardware that the runtime has found, and the CPU is the only kind that
 * it finds for every back end. Which device computes is libnpu's choice.
 */
static OrtStatus *factory_list_devices(OrtEpFactory *factory,
				       const struct OrtHardwareDevice *const *hardware,
				       size_t count, OrtEpDevice **devices, size_t room,
				       size_t *nr_devices)
{
	const OrtMemoryInfo *memory = ((struct onnx_factory *)factory)->memory;
	OrtStatus *status;

	*nr_devices = 0;
	for (size_t i = 0; i < count && room; i++) {
		if (ort->HardwareDevice_Type(hardware[i]) != OrtHardwareDeviceType_CPU)
			continue;
		status = ort_ep->CreateEpDevice(factory, hardware[i], NULL, NULL, devices);
		if (status)
			return status;
		*nr_devices = 1;
		return ort_ep->EpDevice_AddAllocatorInfo(devices[0], memory);
	}
	return NULL;
}

static OrtStatus *factory_create_allocator(OrtEpFactory *factory, const OrtMemoryInfo *info,
					   const OrtKeyValuePairs *options,
					   OrtAllocator **allocator)
{
	return onnx_status(onnx_allocator_create(((struct onnx_factory *)factory)->memory,
						 allocator));
}

static void factory_release_allocator(OrtEpFactory *factory, OrtAllocator *allocator)
{
	free(allocator);
}

static OrtStatus *factory_create_transfer(OrtEpFactory *factory, OrtDataTransferImpl **transfer)
{
	return onnx_status(onnx_transfer_create(((struct onnx_factory *)factory)->memory,
						transfer));
}

OrtStatus *CreateEpFactories(const char *name, const struct OrtApiBase *base,
			     const struct OrtLogger *logger, OrtEpFactory **factories, size_t room,
			     size_t *count);
OrtStatus *ReleaseEpFactory(OrtEpFactory *factory);

OrtStatus *CreateEpFactories(const char *name, const struct OrtApiBase *base,
			     const struct OrtLogger *logger, OrtEpFactory **factories, size_t room,
			     size_t *count)
{
	struct onnx_factory *factory;
	int ret;

	ort = base->GetApi(ONNX_API_VERSION);
	if (!ort)
		return base->GetApi(1)->CreateStatus(ORT_FAIL,
						     "the provider needs ONNX Runtime 1.24 or later");
	ort_ep = ort->GetEpApi();
	claims_once = strverscmp(base->GetVersionString(), "1.32") < 0;
	if (!room)
		return onnx_status(front_fail(-EINVAL, "there is no room for a factory"));
	factory = malloc(sizeof(*factory));
	if (!factory)
		return onnx_status(front_out_of_memory());
	ret = onnx_memory_info_create(&factory->memory);
	if (ret) {
		free(factory);
		return onnx_status(ret);
	}
	factory->base = (OrtEpFactory){
		.ort_version_supported = ONNX_API_VERSION,
		.GetName = factory_name,
		.GetVendor = factory_vendor,
		.GetVendorId = factory_vendor_id,
		.GetVersion = factory_version,
		.GetSupportedDevices = factory_list_devices,
		.CreateEp = factory_create_provider,
		.ReleaseEp = factory_release_provider,
		.CreateAllocator = factory_create_allocator,
		.ReleaseAllocator = factory_release_allocator,
		.CreateDataTransfer = factory_create_transfer,
		.IsStreamAware = factory_has_streams,
	};
	factories[0] = &factory->base;
	*count = 1;
	return NULL;
}

OrtStatus *ReleaseEpFactory(OrtEpFactory *factory)
{
	ort->ReleaseMemoryInfo(((struct onnx_factory *)factory)->memory);
	free(factory);
	onnx_device_close();
	return NULL;
}
