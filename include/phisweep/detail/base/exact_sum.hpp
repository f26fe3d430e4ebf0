// A sum of doubles that does not depend on their order, so threads and blocks may add as they come.
#pragma once

#include <limits>

#include "phisweep/detail/base/portable.hpp"

namespace phisweep {

// Fixed point, in digits of 32 bits with room for 2^31 carries. What an addend holds below 2^-256
// is dropped; one above 2^190, or not finite, makes the sum NaN. All zero bytes are a sum of 0.
class alignas(128) ExactSum {
 public:
  // Safe from several threads.
  PHISWEEP_INLINE void add(double addend) {
    if (!(std::abs(addend) < 0x1p190)) return add_to(spoilt, 1);
    const auto bits = std::bit_cast<uint64_t>(addend);
    uint64_t mantissa = (bits & ((uint64_t{1} << 52) - 1)) | uint64_t{1} << 52;
    int position = static_cast<int>(bits >> 52 & 0x7FF) - 1075 + fraction_bits;
    if (position <= -53) return;
    if (position < 0) {
      mantissa >>= -position;
      position = 0;
    }
    const int64_t sign = addend < 0 ? -1 : 1;
    const int shift = position % 32;
    const uint64_t upper = mantissa >> (32 - shift);
    add_to(position / 32, sign * static_cast<uint32_t>(mantissa << shift));
    add_to(position / 32 + 1, sign * static_cast<uint32_t>(upper));
    add_to(position / 32 + 2, sign * static_cast<uint32_t>(upper >> 32));
  }

  void operator+=(const ExactSum& other) {
    for (size_t place = 0; place < digits_.size(); ++place) digits_[place] += other.digits_[place];
  }

  [[nodiscard]] PHISWEEP_INLINE double value() const {
    if (digits_[spoilt] != 0) return std::numeric_limits<double>::quiet_NaN();
    // Digits between -2^31 and 2^31 cannot cancel, whatever the sign of the sum.
    double sum = 0;
    double weight = 0x1p-256;
    int64_t carry = 0;
    for (int place = 0; place < spoilt; ++place) {
      const int64_t total = digits_[place] + carry;
      const auto digit = static_cast<int32_t>(total);
      carry = (total - digit) >> 32;
      sum += digit * weight;
      weight *= 0x1p32;
    }
    return sum + static_cast<double>(carry) * weight;
  }

 private:
  static constexpr int fraction_bits = 256;
  static constexpr int spoilt = 15;

  PHISWEEP_INLINE void add_to(int place, int64_t amount) {
#ifdef __CUDA_ARCH__
    atomicAdd(reinterpret_cast<unsigned long long*>(&digits_[place]), amount);
#else
    __atomic_fetch_add(&digits_[place], amount, __ATOMIC_RELAXED);
#endif
  }

  std::array<int64_t, 16> digits_{};
};

}  // namespace phisweep
