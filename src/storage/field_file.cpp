#include "storage/field_file.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "storage/checksum.hpp"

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

FieldFile::FieldFile(const fs::path& path)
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

FieldFile::~FieldFile() { ::munmap(mapped_, mapped_bytes_); }

void FieldFile::require_shape(const Lattice& lattice, int replicas) const {
  const std::vector<int64_t> each = field_shape(lattice, replicas);
  const std::vector<int64_t> one(each.begin() + 1, each.end());
  std::vector<int64_t> found = header_.shape;
  if (found.size() + 1 == one.size()) found.insert(found.begin(), 1);  // N = 1 may be left out.
  if (found.size() == each.size() + 1) {  // Snapshots count as one long list of fields.
    found[1] *= found[0];
    found.erase(found.begin());
  }
  if (found.size() == each.size() && (found[0] == 1 || found[0] >= replicas)) {
    found.erase(found.begin());
  }
  if (found == one) return;
  throw std::runtime_error(fmt::format(
      "{} has the shape {}; give one field of shape {}, or one for each replica as {}. The last "
      "axis is x",
      path_.string(), shape_text(header_.shape), shape_text(one), shape_text(each)));
}

void FieldFile::require_table_shape(const Lattice& lattice) const {
  if (header_.shape == site_shape(lattice)) return;
  throw std::runtime_error(
      fmt::format("{} has the shape {}, and the lattice needs {}. The last axis is x",
                  path_.string(), shape_text(header_.shape), shape_text(site_shape(lattice))));
}

void FieldFile::read(int64_t first, std::span<double> values) const {
  if (first + std::ssize(values) > count_) throw Damaged(path_, "too short");
  for (double& each : values) each = value(first++);
}

double FieldFile::value(int64_t index) const {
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

uint64_t FieldFile::checksum() const {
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

void FieldFile::load(const Shape& shape, int replica, Ensemble& ensemble, int chain) const {
  const int64_t count = shape.lattice().values();
  const int64_t start = count_ == count ? 0 : replica * count;
  with_real(shape.precision, [&]<class Real>(Real) {
    std::vector<Real> values;
    for (int64_t first = 0; first < count; first += values_at_once) {
      values.clear();
      for (int64_t index = first; index < std::min(first + values_at_once, count); ++index) {
        values.push_back(static_cast<Real>(value(start + index)));
      }
      ensemble.write_field(chain, first * bytes_of(shape.precision),
                           std::as_bytes(std::span(values)));
    }
  });
}

}  // namespace phisweep
