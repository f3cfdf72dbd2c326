/* SPDX-License-Identifier: MIT */
/* The types and constants of the CUDA runtime subset. */
#ifndef NPU_DRIVER_TYPES_H
#define NPU_DRIVER_TYPES_H

#include <stddef.h>

/* No device code is compiled, so these two qualifiers mean nothing. */
#ifndef __host__
#define __host__
#endif
#ifndef __device__
#define __device__
#endif

#define cudaStreamDefault		0
#define cudaStreamNonBlocking		1

#define cudaEventDefault		0
#define cudaEventBlockingSync		1
#define cudaEventDisableTiming		2
#define cudaEventWaitDefault		0

#define cudaHostAllocDefault		0
#define cudaHostAllocPortable		1
#define cudaHostAllocWriteCombined	4

typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;

typedef enum cudaError {
	cudaSuccess = 0,
	cudaErrorInvalidValue = 1,
	cudaErrorMemoryAllocation = 2,
	cudaErrorInitializationError = 3,
	cudaErrorInvalidDevicePointer = 17,
	cudaErrorInvalidMemcpyDirection = 21,
	cudaErrorInsufficientDriver = 35,
	cudaErrorNoDevice = 100,
	cudaErrorInvalidDevice = 101,
	cudaErrorInvalidResourceHandle = 400,
	cudaErrorNotReady = 600,
	cudaErrorIllegalAddress = 700,
	cudaErrorLaunchFailure = 719,
	cudaErrorNotSupported = 801,
	cudaErrorUnknown = 999,
} cudaError_t;

typedef enum cudaMemcpyKind {
	cudaMemcpyHostToHost = 0,
	cudaMemcpyHostToDevice = 1,
	cudaMemcpyDeviceToHost = 2,
	cudaMemcpyDeviceToDevice = 3,
	cudaMemcpyDefault = 4,
} cudaMemcpyKind;

typedef enum {
	MAJOR_VERSION = 0,
	MINOR_VERSION = 1,
	PATCH_LEVEL = 2,
} libraryPropertyType;

/*
 * The fields lie where CUDA 12 has them, for the sake of bindings that have their own copy of this
 * struct. Those without a meaning here are zero, and the ones for textures have no names.
 */
struct cudaDeviceProp {
	char name[256];
	char reserved1[28];
	size_t totalGlobalMem;
	size_t sharedMemPerBlock;
	int regsPerBlock;
	int warpSize;
	size_t memPitch;
	int maxThreadsPerBlock;
	int maxThreadsDim[3];
	int maxGridSize[3];
	int clockRate;
	size_t totalConstMem;
	int major;
	int minor;
	size_t reserved2[2];
	int deviceOverlap;
	int multiProcessorCount;
	int kernelExecTimeoutEnabled;
	int integrated;
	int canMapHostMemory;
	int computeMode;
	int reserved3[40];
	size_t reserved4;
	int concurrentKernels;
	int ECCEnabled;
	int pciBusID;
	int pciDeviceID;
	int pciDomainID;
	int tccDriver;
	int asyncEngineCount;
	int unifiedAddressing;
	int memoryClockRate;
	int memoryBusWidth;
	int l2CacheSize;
	int persistingL2CacheMaxSize;
	int maxThreadsPerMultiProcessor;
	int streamPrioritiesSupported;
	int globalL1CacheSupported;
	int localL1CacheSupported;
	size_t sharedMemPerMultiprocessor;
	int regsPerMultiprocessor;
	int managedMemory;
	int isMultiGpuBoard;
	int multiGpuBoardGroupID;
};

#endif
