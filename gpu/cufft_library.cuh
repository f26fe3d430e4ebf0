// cuFFT is hundreds of megabytes and few runs need it, so it is loaded on first use.
#pragma once

#include <cufft.h>
#include <dlfcn.h>

#include <string>

#include "phisweep/errors.hpp"

namespace phisweep::gpu {

// The loader searches the toolkit's folder, and in a wheel those of NVIDIA's wheels.
inline void* open_cufft() {
  const std::string name = "libcufft.so." + std::to_string(CUFFT_VER_MAJOR);
  if (void* const library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  const std::string cuda = std::to_string(CUDART_VERSION / 1000);
  const std::string wheel = cuda == "12" ? "nvidia-cufft-cu12" : "nvidia-cufft";
  throw InputError("this run makes Fourier transforms on the GPU, which need the cuFFT of CUDA " +
                   cuda + " (" + dlerror() + "). If pip installed phisweep, run pip install \"" +
                   wheel + "==" + std::to_string(CUFFT_VER_MAJOR) +
                   ".*\"; or add the library's folder to LD_LIBRARY_PATH; or use the CPU");
}

class CufftLibrary {
  template <class Function>
  Function* find(const char* name) const {
    if (void* const function = dlsym(library_, name)) return reinterpret_cast<Function*>(function);
    throw std::runtime_error(std::string("cuFFT is damaged: ") + dlerror());
  }

  void* library_ = open_cufft();

 public:
  decltype(cufftPlanMany)* plan_many = find<decltype(cufftPlanMany)>("cufftPlanMany");
  decltype(cufftDestroy)* destroy = find<decltype(cufftDestroy)>("cufftDestroy");
  decltype(cufftExecD2Z)* real_to_complex = find<decltype(cufftExecD2Z)>("cufftExecD2Z");
  decltype(cufftExecZ2D)* complex_to_real = find<decltype(cufftExecZ2D)>("cufftExecZ2D");
  decltype(cufftExecZ2Z)* complex_to_complex = find<decltype(cufftExecZ2Z)>("cufftExecZ2Z");
};

inline const CufftLibrary& cufft() {
  static const auto library = CufftLibrary();
  return library;
}

}  // namespace phisweep::gpu
