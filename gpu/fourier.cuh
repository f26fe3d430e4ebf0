#pragma once

#include <cufft.h>

#include <stdexcept>
#include <string>

namespace phisweep::gpu {

inline void check_fft(cufftResult result) {
  if (result == CUFFT_SUCCESS) return;
  throw std::runtime_error(result == CUFFT_ALLOC_FAILED
                               ? "cuFFT is out of GPU memory"
                               : "cuFFT failed with code " + std::to_string(result));
}

}  // namespace phisweep::gpu
