#include "base/npy_file.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/checksum.hpp"

namespace phisweep {
namespace {

constexpr int64_t values_at_once = 1 << 18;

// Opening a pipe would wait for a writer.
fs::path regular(const fs::path& path) {
  std::error_code ignored;  // Opening it says why.
  if (!fs::exists(path, ignored) || fs::is_regular_file(path, ignored)) return path;
  throw std::runtime_error(fmt::format("cannot use {}: it is not a file", path.string()));
}

ArrayHeader header_of(const File& file, const fs::path& path) {
  try {
    return read_array_header(file);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot use {}: {}", path.string(), error.what()));
  }
}

double from_half(uint64_t bits) {
  const auto exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 == 0 ? size : -size;
}

using Bytes = std::array<char, sizeof(long double)>;

template <class Type>
Type first_of(const Bytes& bytes) {
  Type value;
  std::memcpy(&value, bytes.data(), sizeof(Type));
  return value;
}

}  // namespace

NpyFile::NpyFile(const fs::path& path)
    : path_(path),
      file_(regular(path), File::Mode::read),
      header_(header_of(file_, path)),
      mapped_bytes_(file_.size()),
      mapped_(::mmap(nullptr, mapped_bytes_, PROT_READ, MAP_PRIVATE, file_.descriptor(), 0)) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the C library defines MAP_FAILED.
  if (mapped_ == MAP_FAILED)
    throw std::runtime_error("cannot map " + path.string() + " into memory");
  for (const int64_t side : header_.shape) count_ *= side;
}

NpyFile::~NpyFile() { ::munmap(mapped_, mapped_bytes_); }

void NpyFile::read(int64_t first, std::span<double> values) const {
  if (first + std::ssize(values) > count_) throw DamagedFile(path_, "too short");
  for (double& each : values) each = value(first++);
}

double NpyFile::value(int64_t index) const {
  if (header_.fortran_order) {
    int64_t transposed = 0;
    for (size_t axis = header_.shape.size(); axis-- > 0;) {
      transposed = transposed * header_.shape[axis] + index % header_.shape[axis];
      index /= header_.shape[axis];
    }
    index = transposed;
  }
  const int size = header_.value_bytes;
  Bytes bytes{};
  std::memcpy(bytes.data(), static_cast<const char*>(mapped_) + header_.data_offset + index * size,
              size);
  if (header_.big_endian) std::reverse(bytes.begin(), bytes.begin() + size);
  if (size == 2) return from_half(first_of<uint16_t>(bytes));
  if (size == 4) return first_of<float>(bytes);
  return size == 8 ? first_of<double>(bytes) : static_cast<double>(first_of<long double>(bytes));
}

uint64_t NpyFile::checksum() const {
  uint64_t sum = 0;
  std::vector<double> values;
  for (int64_t first = 0; first < count_; first += values_at_once) {
    values.clear();
    for (int64_t index = first; index < std::min(first + values_at_once, count_); ++index) {
      if (!(std::abs(values.emplace_back(value(index))) < 1e9)) {
        throw std::runtime_error(fmt::format(
            "{} holds {} at flat index {}; values must be finite, and below 1e9 in size",
            path_.string(), values.back(), index));
      }
    }
    sum = phisweep::checksum(std::as_bytes(std::span(values)), sum);
  }
  return sum;
}

}  // namespace phisweep
