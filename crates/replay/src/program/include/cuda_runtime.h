// The C++ forms of the runtime's calls, which take typed pointers, variables and kernels.
#pragma once

#define __CUDA_RUNTIME_H__

#include "cuda_runtime_api.h"

extern "C++" {

template <class _T> cudaError_t cudaMalloc(_T** _pointer, size_t _bytes) { return ::cudaMalloc((void**)_pointer, _bytes); }
template <class _T> cudaError_t cudaMallocManaged(_T** _pointer, size_t _bytes, unsigned _flags = cudaMemAttachGlobal) {
    return ::cudaMallocManaged((void**)_pointer, _bytes, _flags);
}
template <class _T> cudaError_t cudaMallocHost(_T** _pointer, size_t _bytes, unsigned _flags = 0) {
    return ::cudaMallocHost((void**)_pointer, _bytes, _flags);
}
template <class _T> cudaError_t cudaHostAlloc(_T** _pointer, size_t _bytes, unsigned _flags) {
    return ::cudaHostAlloc((void**)_pointer, _bytes, _flags);
}
template <class _T> cudaError_t cudaMallocPitch(_T** _pointer, size_t* _pitch, size_t _width, size_t _height) {
    return ::cudaMallocPitch((void**)_pointer, _pitch, _width, _height);
}
template <class _T> cudaError_t cudaMallocAsync(_T** _pointer, size_t _bytes, cudaStream_t _stream) {
    return ::cudaMallocAsync((void**)_pointer, _bytes, _stream);
}
template <class _T> cudaError_t cudaHostGetDevicePointer(_T** _pointer, void* _host, unsigned _flags) {
    return ::cudaHostGetDevicePointer((void**)_pointer, _host, _flags);
}

// CUDA 13's forms.
inline cudaError_t cudaMemPrefetchAsync(const void* _start, size_t _bytes, cudaMemLocation _place, unsigned, cudaStream_t _stream = nullptr) {
    return cudaMemPrefetchAsync(_start, _bytes, _place.type == cudaMemLocationTypeDevice ? _place.id : cudaCpuDeviceId, _stream);
}
inline cudaError_t cudaMemAdvise(const void* _start, size_t _bytes, cudaMemoryAdvise _advice, cudaMemLocation _place) {
    return cudaMemAdvise(_start, _bytes, _advice, _place.type == cudaMemLocationTypeDevice ? _place.id : cudaCpuDeviceId);
}

template <class _T>
cudaError_t cudaMemcpyToSymbol(const _T& _symbol, const void* _from, size_t _bytes, size_t _offset = 0,
                               cudaMemcpyKind _kind = cudaMemcpyHostToDevice) {
    return ::cudaMemcpyToSymbol((const void*)&_symbol, _from, _bytes, _offset, _kind);
}
template <class _T>
cudaError_t cudaMemcpyFromSymbol(void* _to, const _T& _symbol, size_t _bytes, size_t _offset = 0,
                                 cudaMemcpyKind _kind = cudaMemcpyDeviceToHost) {
    return ::cudaMemcpyFromSymbol(_to, (const void*)&_symbol, _bytes, _offset, _kind);
}
template <class _T>
cudaError_t cudaMemcpyToSymbolAsync(const _T& _symbol, const void* _from, size_t _bytes, size_t _offset = 0,
                                    cudaMemcpyKind _kind = cudaMemcpyHostToDevice, cudaStream_t _stream = nullptr) {
    return ::cudaMemcpyToSymbolAsync((const void*)&_symbol, _from, _bytes, _offset, _kind, _stream);
}
template <class _T>
cudaError_t cudaMemcpyFromSymbolAsync(void* _to, const _T& _symbol, size_t _bytes, size_t _offset = 0,
                                      cudaMemcpyKind _kind = cudaMemcpyDeviceToHost, cudaStream_t _stream = nullptr) {
    return ::cudaMemcpyFromSymbolAsync(_to, (const void*)&_symbol, _bytes, _offset, _kind, _stream);
}
template <class _T> cudaError_t cudaGetSymbolAddress(void** _address, const _T& _symbol) {
    return ::cudaGetSymbolAddress(_address, (const void*)&_symbol);
}
template <class _T> cudaError_t cudaGetSymbolSize(size_t* _bytes, const _T& _symbol) {
    return ::cudaGetSymbolSize(_bytes, (const void*)&_symbol);
}

template <class _T>
cudaError_t cudaLaunchKernel(_T* _kernel, dim3 _grid, dim3 _block, void** _arguments, size_t _shared = 0, cudaStream_t _stream = nullptr) {
    return ::cudaLaunchKernel((const void*)_kernel, _grid, _block, _arguments, _shared, _stream);
}
template <class _T>
cudaError_t cudaLaunchCooperativeKernel(_T* _kernel, dim3 _grid, dim3 _block, void** _arguments, size_t _shared = 0,
                                        cudaStream_t _stream = nullptr) {
    return ::cudaLaunchCooperativeKernel((const void*)_kernel, _grid, _block, _arguments, _shared, _stream);
}
template <class... _Params, class... _Args>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* _config, void (*_kernel)(_Params...), _Args&&... _values) {
    return [&](_Params... _converted) {
        void* _arguments[] = {(void*)&_converted..., nullptr};
        return ::cudaLaunchKernelExC(_config, (const void*)_kernel, _arguments);
    }(static_cast<_Args&&>(_values)...);
}
template <class _T> cudaError_t cudaFuncSetAttribute(_T* _kernel, cudaFuncAttribute _attribute, int _value) {
    return ::cudaFuncSetAttribute((const void*)_kernel, _attribute, _value);
}
template <class _T> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* _attributes, _T* _kernel) {
    return ::cudaFuncGetAttributes(_attributes, (const void*)_kernel);
}
template <class _T> cudaError_t cudaFuncSetCacheConfig(_T* _kernel, cudaFuncCache _preference) {
    return ::cudaFuncSetCacheConfig((const void*)_kernel, _preference);
}
template <class _T> cudaError_t cudaFuncSetSharedMemConfig(_T* _kernel, cudaSharedMemConfig _banks) {
    return ::cudaFuncSetSharedMemConfig((const void*)_kernel, _banks);
}
template <class _T> cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* _blocks, _T _kernel, int _threads, size_t _shared) {
    return ::cudaOccupancyMaxActiveBlocksPerMultiprocessor(_blocks, (const void*)_kernel, _threads, _shared);
}

// The largest block among those that keep the most threads running, and the grid that then fills the device.
template <class _T, class _Shared>
cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMem(int* _grid, int* _block, _T _kernel, _Shared _shared, int _limit = 0) {
    cudaFuncAttributes _attributes;
    int _processors, _blocks;
    if (const cudaError_t _error = ::cudaFuncGetAttributes(&_attributes, (const void*)_kernel)) return _error;
    cudaDeviceGetAttribute(&_processors, cudaDevAttrMultiProcessorCount, 0);
    if (_limit <= 0 || _limit > _attributes.maxThreadsPerBlock) _limit = _attributes.maxThreadsPerBlock;
    *_grid = *_block = 0;
    for (int _threads = _limit; _threads > 0; _threads = (_threads - 1) / 32 * 32) {
        ::cudaOccupancyMaxActiveBlocksPerMultiprocessor(&_blocks, (const void*)_kernel, _threads, _shared(_threads));
        if (_processors * _blocks * _threads > *_grid * *_block) *_grid = _processors * _blocks, *_block = _threads;
    }
    return cudaSuccess;
}
template <class _T> cudaError_t cudaOccupancyMaxPotentialBlockSize(int* _grid, int* _block, _T _kernel, size_t _shared = 0, int _limit = 0) {
    return cudaOccupancyMaxPotentialBlockSizeVariableSMem(_grid, _block, _kernel, [=](int) { return _shared; }, _limit);
}

inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* _ready, cudaGraph_t _graph, unsigned long long _flags = 0) {
    return cudaGraphInstantiateWithFlags(_ready, _graph, _flags);
}
inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* _ready, cudaGraph_t _graph, cudaGraphNode_t*, char*, size_t) {
    return cudaGraphInstantiateWithFlags(_ready, _graph);
}
inline cudaError_t cudaGraphExecUpdate(cudaGraphExec_t _ready, cudaGraph_t _graph, cudaGraphNode_t*, cudaGraphExecUpdateResult* _result) {
    cudaGraphExecUpdateResultInfo _info{cudaGraphExecUpdateError};
    const cudaError_t _error = cudaGraphExecUpdate(_ready, _graph, &_info);
    if (_result) *_result = _info.result;
    return _error;
}

namespace kernsmith::program {
cudaError_t (*note_call(const char*, const char*, int))(cudaError_t);
}

}  // extern "C++"

// So that a finding can name its memory, each allocation first tells the runtime how it is written.
#ifdef KERNSMITH_CHECKED
#define KERNSMITH_NOTED(name, ...) kernsmith::program::note_call(#__VA_ARGS__, __FILE__, __LINE__)(::name(__VA_ARGS__))
#define cudaHostAlloc(...) KERNSMITH_NOTED(cudaHostAlloc, __VA_ARGS__)
#define cudaMalloc(...) KERNSMITH_NOTED(cudaMalloc, __VA_ARGS__)
#define cudaMalloc3D(...) KERNSMITH_NOTED(cudaMalloc3D, __VA_ARGS__)
#define cudaMallocAsync(...) KERNSMITH_NOTED(cudaMallocAsync, __VA_ARGS__)
#define cudaMallocHost(...) KERNSMITH_NOTED(cudaMallocHost, __VA_ARGS__)
#define cudaMallocManaged(...) KERNSMITH_NOTED(cudaMallocManaged, __VA_ARGS__)
#define cudaMallocPitch(...) KERNSMITH_NOTED(cudaMallocPitch, __VA_ARGS__)
#endif
