// Thin, checked wrappers of the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

namespace phisweep::gpu {

inline constexpr int warp_lanes = 32;

inline void check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string("CUDA error while ") + doing + ": " +
                             cudaGetErrorString(status));
  }
}

inline int device_attribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  check(cudaGetDevice(&device), "choosing the GPU");
  check(cudaDeviceGetAttribute(&value, attribute, device), "querying the GPU");
  return value;
}

struct Grid {
  int64_t blocks;
  int threads;
  int shared_bytes = 0;
};

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), Grid grid, const Arguments&... arguments) {
  if (grid.blocks > INT32_MAX) throw std::runtime_error("too many blocks for one CUDA launch");
  if (grid.shared_bytes > 48 << 10) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               grid.shared_bytes),
          "reserving shared memory");
  }
  kernel<<<static_cast<unsigned>(grid.blocks), grid.threads, grid.shared_bytes>>>(arguments...);
  check(cudaGetLastError(), "launching a kernel");
}

template <class T>
__device__ T* shared_buffer() {
  extern __shared__ __align__(16) unsigned char shared_bytes[];
  return reinterpret_cast<T*>(shared_bytes);
}

template <class T>
class DeviceArray {
 public:
  DeviceArray() = default;
  explicit DeviceArray(size_t size) { reserve(size); }
  explicit DeviceArray(std::span<const T> values) : DeviceArray(values.size()) { write(0, values); }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  // Growing discards the contents.
  void reserve(size_t size) {
    if (size <= size_) return;
    size_ = 0;
    check(cudaFree(std::exchange(data_, nullptr)), "freeing GPU memory");
    check(cudaMalloc(&data_, size * sizeof(T)), "allocating GPU memory");
    size_ = size;
  }

  void zero(size_t size) {
    reserve(size);
    check(cudaMemsetAsync(data_, 0, size * sizeof(T)), "clearing GPU memory");
  }

  void write(size_t offset, std::span<const T> values) {
    if (values.empty()) return;
    check(cudaMemcpy(data_ + offset, values.data(), values.size_bytes(), cudaMemcpyHostToDevice),
          "copying to the GPU");
  }

  void read(size_t offset, std::span<T> values) const {
    check(cudaMemcpy(values.data(), data_ + offset, values.size_bytes(), cudaMemcpyDeviceToHost),
          "waiting for the GPU's results");
  }

  T* data() const { return data_; }

 private:
  T* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace phisweep::gpu
