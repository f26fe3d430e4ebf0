// Thin, checked wrappers of the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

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

// Remembers the calling thread's GPU, so that other threads, which start on GPU 0, can switch to
// it.
class Card {
 public:
  Card() { check(cudaGetDevice(&number_), "choosing the GPU"); }
  void use() const { check(cudaSetDevice(number_), "choosing the GPU"); }

 private:
  int number_ = 0;
};

// Whether the card runs this build's code for sm_90 or later, which has clusters and early starts.
bool has_hopper_code();

// In a template, nvcc 12.0 silently drops a designated initialiser that follows a skipped member.
// So gpu/ has none, which scripts/lint checks.
struct Grid {
  int64_t blocks;
  int threads;
  int shared_bytes = 0;
  int rows = 1;  // of blocks, numbered by blockIdx.y
  int cluster_blocks = 1;
  // Blocks may start while the kernel before is ending. They must call follow_previous_kernel().
  bool starts_early = false;
  cudaStream_t stream = nullptr;

  Grid in_rows(int count) const { return with(&Grid::rows, count); }
  // Each row of blocks is one cluster.
  Grid as_clusters() const { return with(&Grid::cluster_blocks, static_cast<int>(blocks)); }
  Grid starting_early() const { return with(&Grid::starts_early, true); }
  Grid in_stream(cudaStream_t own) const { return with(&Grid::stream, own); }

  template <class Value>
  Grid with(Value Grid::*member, Value value) const {
    Grid changed = *this;
    changed.*member = value;
    return changed;
  }
};

// A kernel must ask for more than 48 KiB. It asks for all there is, since threads share the
// setting.
template <class Kernel>
void allow_shared_memory(Kernel kernel, int bytes) {
  if (bytes <= 48 << 10) return;
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
  const int most = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) -
                   static_cast<int>(attributes.sharedSizeBytes);
  if (attributes.maxDynamicSharedSizeBytes == most) return;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most),
        "reserving shared memory");
}

// How many blocks, or clusters of them, the card holds at a time; 0 if it cannot launch one at all.
template <class Kernel>
int clusters_at_once(Kernel kernel, int cluster_blocks, int threads, int shared_bytes) {
  int count = 0;
  allow_shared_memory(kernel, shared_bytes);
  if (cluster_blocks == 1) {
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, kernel, threads, shared_bytes),
          "querying the GPU");
    return count * device_attribute(cudaDevAttrMultiProcessorCount);
  }
  if (!has_hopper_code() || device_attribute(cudaDevAttrClusterLaunch) == 0) return 0;
  cudaLaunchAttribute cluster{};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {static_cast<unsigned>(cluster_blocks), 1, 1};
  const cudaLaunchConfig_t config{
      dim3(cluster_blocks), dim3(threads), static_cast<size_t>(shared_bytes), nullptr, &cluster, 1};
  if (cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1) ==
          cudaSuccess &&
      cudaOccupancyMaxActiveClusters(&count, kernel, &config) == cudaSuccess) {
    return count;
  }
  cudaGetLastError();
  return 0;
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, const Arguments&... arguments) {
  if (grid.blocks > INT32_MAX || grid.rows > UINT16_MAX)
    throw std::runtime_error("too many blocks for one CUDA launch");
  allow_shared_memory(kernel, grid.shared_bytes);
  if (grid.cluster_blocks > 8) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
          "allowing large clusters");
  }
  cudaLaunchAttribute attribute{};
  if (grid.cluster_blocks > 1) {
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {static_cast<unsigned>(grid.cluster_blocks), 1, 1};
  } else if (grid.starts_early && has_hopper_code()) {
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
  }
  const cudaLaunchConfig_t config{dim3(static_cast<unsigned>(grid.blocks), grid.rows),
                                  dim3(grid.threads),
                                  static_cast<size_t>(grid.shared_bytes),
                                  grid.stream,
                                  &attribute,
                                  attribute.id == cudaLaunchAttributeIgnore ? 0U : 1U};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

// Waits for all that the kernel before has written, and lets the next one start early.
__device__ __forceinline__ void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

template <class T>
__device__ T* shared_buffer() {
  extern __shared__ __align__(16) unsigned char shared_bytes[];
  return reinterpret_cast<T*>(shared_bytes);
}

// A stream that runs beside the default one, and whose blocks go first.
class SideStream {
 public:
  SideStream() {
    check(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, -1), "creating a stream");
    check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "creating an event");
  }
  SideStream(const SideStream&) = delete;
  SideStream& operator=(const SideStream&) = delete;
  ~SideStream() {
    cudaEventDestroy(event_);
    cudaStreamDestroy(stream_);
  }

  // Each makes one of the two streams wait for what the other has been given so far.
  void wait_for_default() const { order(nullptr, stream_); }
  void make_default_wait() const { order(stream_, nullptr); }
  cudaStream_t get() const { return stream_; }

 private:
  void order(cudaStream_t first, cudaStream_t second) const {
    check(cudaEventRecord(event_, first), "ordering streams");
    check(cudaStreamWaitEvent(second, event_), "ordering streams");
  }

  cudaStream_t stream_ = nullptr;
  cudaEvent_t event_ = nullptr;
};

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
    if (size == 0) return;
    reserve(size);
    check(cudaMemsetAsync(data_, 0, size * sizeof(T)), "clearing GPU memory");
  }

  void write(size_t offset, std::span<const T> values) {
    if (values.empty()) return;
    check(cudaMemcpy(data_ + offset, values.data(), values.size_bytes(), cudaMemcpyHostToDevice),
          "copying to the GPU");
  }

  void read(size_t offset, std::span<T> values, cudaStream_t stream = nullptr) const {
    const char* const doing = "waiting for the GPU's results";
    check(cudaMemcpyAsync(values.data(), data_ + offset, values.size_bytes(),
                          cudaMemcpyDeviceToHost, stream),
          doing);
    check(cudaStreamSynchronize(stream), doing);
  }

  T* data() const { return data_; }

 private:
  T* data_ = nullptr;
  size_t size_ = 0;
};

// Brings results to the host through page-locked memory, so that neither a copy nor the wait for it
// holds up the kernels that follow.
template <class T>
class Download {
 public:
  Download() = default;
  Download(const Download&) = delete;
  Download& operator=(const Download&) = delete;
  ~Download() {
    cudaStreamSynchronize(stream_.get());
    cudaFreeHost(data_);
  }

  // Locking pages is slow and waits for the card, so the room grows in large steps.
  void reserve(size_t size) {
    if (size <= room_) return;
    room_ = 0;
    check(cudaFreeHost(std::exchange(data_, nullptr)), "freeing page-locked memory");
    const size_t room = std::bit_ceil(std::max<size_t>(size, 1 << 15));
    check(cudaMallocHost(&data_, room * sizeof(T)), "allocating page-locked memory");
    room_ = room;
  }

  // The copy follows all that the default stream has been given so far.
  void start(const T* from, size_t size) {
    reserve(size);
    size_ = size;
    stream_.wait_for_default();
    check(cudaMemcpyAsync(data_, from, size * sizeof(T), cudaMemcpyDeviceToHost, stream_.get()),
          "copying from the GPU");
  }

  void append_to(std::vector<T>& values) const {
    check(cudaStreamSynchronize(stream_.get()), "waiting for the GPU's results");
    values.insert(values.end(), data_, data_ + size_);
  }

 private:
  SideStream stream_;
  T* data_ = nullptr;
  size_t size_ = 0, room_ = 0;
};

}  // namespace phisweep::gpu
