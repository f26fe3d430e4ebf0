#include "base/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <numbers>
#include <numeric>

#include "base/checksum.hpp"
#include "phisweep/detail/base/portable.hpp"

namespace phisweep {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

// The dictionary from the start of a key's value on, without blanks and in single quotes.
std::string after_key(std::string dictionary, const std::string& key) {
  std::erase(dictionary, ' ');
  std::replace(dictionary.begin(), dictionary.end(), '"', '\'');
  const size_t found = dictionary.find('\'' + key + "':");
  if (found == std::string::npos) throw std::runtime_error("its header has no " + key);
  return dictionary.substr(found + key.size() + 3);
}

[[noreturn]] void fail_at(const std::string& key) {
  throw std::runtime_error("its header's " + key + " is damaged; save it again");
}

// The widest is NumPy's longdouble, which is the compiler's.
int value_bytes_of(const std::string& type) {
  for (const int bytes : {2, 4, 8, int{sizeof(long double)}}) {
    for (const char order : {'<', '>', '='}) {
      if (type.starts_with(fmt::format("'{}f{}'", order, bytes))) return bytes;
      if (type.starts_with(fmt::format("'{}c{}'", order, 2 * bytes))) return bytes;
    }
  }
  throw std::runtime_error(
      "it does not hold floating-point numbers; convert it with astype(float)");
}

std::vector<int64_t> shape_of(std::string_view tuple) {
  constexpr size_t max_axes = 64;  // as in NumPy
  if (!tuple.starts_with('(')) fail_at("shape");
  tuple.remove_prefix(1);
  std::vector<int64_t> shape;
  while (!tuple.starts_with(')')) {
    const auto [end, error] =
        std::from_chars(tuple.data(), tuple.data() + tuple.size(), shape.emplace_back());
    if (error != std::errc() || shape.back() < 0 || shape.size() > max_axes) fail_at("shape");
    if (shape.back() == 0) throw std::runtime_error("it is empty");
    tuple.remove_prefix(end - tuple.data());
    if (tuple.starts_with('L')) tuple.remove_prefix(1);  // Python 2 wrote its integers so.
    if (tuple.starts_with(',')) tuple.remove_prefix(1);
  }
  return shape;
}

constexpr int64_t values_at_once = 1 << 18;

// Opening a pipe would wait for a writer.
fs::path regular(const fs::path& path) {
  std::error_code ignored;  // Opening it says why.
  if (!fs::exists(path, ignored) || fs::is_regular_file(path, ignored)) return path;
  throw std::runtime_error(fmt::format("cannot use {}: it is not a file", path.string()));
}

ArrayHeader header_of(const File& file, const fs::path& path, bool may_be_complex) {
  try {
    ArrayHeader header = read_array_header(file);
    if (!header.is_complex || may_be_complex) return header;
    throw std::runtime_error(
        "it holds complex numbers, which suit only a start with lattice.components = 2; if its "
        "imaginary part is 0, save its .real");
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

std::string shape_text(const std::vector<int64_t>& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

std::string npy_header(const std::string& type, const std::vector<int64_t>& shape,
                       size_t alignment) {
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}", type,
                                 shape_text(shape));
  constexpr size_t preamble = 10;
  text.resize(ceil_div(preamble + text.size() + 1, alignment) * alignment - preamble - 1, ' ');
  text += '\n';
  return std::string(magic) + '\1' + '\0' + static_cast<char>(text.size() % 256) +
         static_cast<char>(text.size() / 256) + text;
}

void save_array(const fs::path& path, const std::vector<int64_t>& shape,
                std::span<const double> values) {
  AtomicFile file(path);
  file.append(npy_header(npy_float(8), shape));
  file.append(std::as_bytes(values));
  file.commit();
}

void save_records(const fs::path& path, const std::vector<std::string>& fields,
                  std::span<const double> values) {
  AtomicFile file(path);
  file.append(npy_header(fmt::format("[('{}', '<f8')]", fmt::join(fields, "', '<f8'), ('")),
                         {std::ssize(values) / std::ssize(fields)}));
  file.append(std::as_bytes(values));
  file.commit();
}

ArrayHeader read_array_header(const File& file) {
  constexpr uint64_t shortest = 12;
  const auto start =
      file.size() < shortest ? std::array<char, 8>{} : file.read_value<std::array<char, 8>>(0);
  if (std::string_view(start.data(), magic.size()) != magic) {
    throw std::runtime_error("it is not a .npy file; save the array with numpy.save");
  }
  const int version = static_cast<unsigned char>(start[magic.size()]);
  if (version < 1 || version > 3) fail_at("version");
  const uint64_t length =
      version == 1 ? file.read_value<uint16_t>(8) : file.read_value<uint32_t>(8);
  std::string dictionary(std::min<uint64_t>(length, UINT16_MAX), '\0');
  const uint64_t preamble = version == 1 ? 10 : 12;
  file.read(preamble, std::as_writable_bytes(std::span(dictionary)));

  const std::string type = after_key(dictionary, "descr");
  const int value_bytes = value_bytes_of(type);
  const std::string fortran = after_key(dictionary, "fortran_order");
  if (!fortran.starts_with("True") && !fortran.starts_with("False")) fail_at("fortran_order");
  ArrayHeader array{shape_of(after_key(dictionary, "shape")),
                    value_bytes,
                    type[1] == '>',
                    fortran.starts_with("True"),
                    preamble + length,
                    type[2] == 'c'};
  auto bytes = static_cast<double>(value_bytes * (array.is_complex ? 2 : 1));
  for (const int64_t side : array.shape) bytes *= static_cast<double>(side);
  if (static_cast<double>(array.data_offset) + bytes > static_cast<double>(file.size())) {
    throw std::runtime_error("it is cut short; save it again");
  }
  return array;
}

NpyFile::NpyFile(const fs::path& path, int lattice_axes)
    : path_(path),
      file_(regular(path), File::Mode::read),
      header_(header_of(file_, path, lattice_axes > 0)),
      mapped_bytes_(file_.size()),
      mapped_(::mmap(nullptr, mapped_bytes_, PROT_READ, MAP_PRIVATE, file_.descriptor(), 0)) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the C library defines MAP_FAILED.
  if (mapped_ == MAP_FAILED)
    throw std::runtime_error("cannot map " + path.string() + " into memory");
  if (header_.is_complex) {
    const auto first = shape_.end() - std::min<ptrdiff_t>(lattice_axes, std::ssize(shape_));
    sites_ = std::accumulate(first, shape_.end(), sites_, std::multiplies());
    shape_.insert(first, 2);
  }
  for (const int64_t side : shape_) count_ *= side;
}

NpyFile::~NpyFile() { ::munmap(mapped_, mapped_bytes_); }

void NpyFile::read(int64_t first, std::span<double> values) const {
  if (first + std::ssize(values) > count_) throw DamagedFile(path_, "too short");
  const double scale = header_.is_complex ? std::numbers::sqrt2 : 1;
  for (double& each : values) each = scale * value(first++);
}

double NpyFile::value(int64_t index) const {
  const int64_t part = header_.is_complex ? index / sites_ % 2 : 0;
  if (header_.is_complex) index = index / (2 * sites_) * sites_ + index % sites_;
  if (header_.fortran_order) {
    int64_t transposed = 0;
    for (size_t axis = header_.shape.size(); axis-- > 0;) {
      transposed = transposed * header_.shape[axis] + index % header_.shape[axis];
      index /= header_.shape[axis];
    }
    index = transposed;
  }
  if (header_.is_complex) index = 2 * index + part;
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
    values.resize(std::min(values_at_once, count_ - first));
    read(first, values);
    for (int64_t at = 0; at < std::ssize(values); ++at) {
      if (!(std::abs(values[at]) < 1e9)) {
        throw std::runtime_error(fmt::format(
            "{} holds {} at flat index {}; values must be finite, and below 1e9 in size",
            path_.string(), values[at], first + at));
      }
    }
    sum = phisweep::checksum(std::as_bytes(std::span(values)), sum);
  }
  return sum;
}

}  // namespace phisweep
