#include "storage/npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace phisweep {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

std::string header(const std::string& type, const std::vector<int64_t>& shape,
                   size_t alignment = 64) {
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}", type,
                                 shape_text(shape));
  constexpr size_t preamble = 10;
  text.resize(ceil_div(preamble + text.size() + 1, alignment) * alignment - preamble - 1, ' ');
  text += '\n';
  return std::string(magic) + '\1' + '\0' + static_cast<char>(text.size() % 256) +
         static_cast<char>(text.size() / 256) + text;
}

// The dictionary from the start of a key's value on, without blanks.
std::string after_key(std::string dictionary, const std::string& key) {
  std::erase(dictionary, ' ');
  const size_t found = dictionary.find('\'' + key + "':");
  if (found == std::string::npos) throw std::runtime_error("its header has no " + key);
  return dictionary.substr(found + key.size() + 3);
}

}  // namespace

std::string shape_text(const std::vector<int64_t>& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

std::string series_header(const std::vector<Column>& columns, uint64_t rows, int replicas) {
  std::vector<std::string> fields;
  fields.reserve(columns.size());
  for (const Column& column : columns) {
    fields.push_back(fmt::format("('{}', '{}'{})", column.name, fields.empty() ? "<i8" : "<f8",
                                 column.length > 0 ? ", " + shape_text({column.length}) : ""));
  }
  return header(fmt::format("[{}]", fmt::join(fields, ", ")),
                {static_cast<int64_t>(rows), replicas});
}

std::vector<int64_t> field_shape(const Lattice& lattice, int replicas) {
  std::vector<int64_t> shape{replicas, lattice.components};
  for (int axis = lattice.dimensions - 1; axis >= 0; --axis) shape.push_back(lattice.side[axis]);
  return shape;
}

std::string field_header(const Lattice& lattice, Precision precision, int replicas) {
  return header(fmt::format("'<f{}'", bytes_of(precision)), field_shape(lattice, replicas));
}

std::string archive_header(const Lattice& lattice, Precision precision, int replicas,
                           uint64_t fields) {
  std::vector<int64_t> shape = field_shape(lattice, replicas);
  shape.insert(shape.begin(), static_cast<int64_t>(fields));
  return header(fmt::format("'<f{}'", bytes_of(precision)), shape, archive_header_bytes);
}

ArrayHeader read_array_header(const File& file) {
  constexpr uint64_t shortest = 12;
  const auto start =
      file.size() < shortest ? std::array<char, 8>{} : file.read_value<std::array<char, 8>>(0);
  if (std::string_view(start.data(), magic.size()) != magic) {
    throw std::runtime_error("it is not a .npy file; save the array with numpy.save");
  }
  const bool version_1 = start[magic.size()] == 1;
  const uint64_t length = version_1 ? file.read_value<uint16_t>(8) : file.read_value<uint32_t>(8);
  std::string dictionary(std::min<uint64_t>(length, UINT16_MAX), '\0');
  const uint64_t preamble = version_1 ? 10 : 12;
  file.read(preamble, std::as_writable_bytes(std::span(dictionary)));

  const std::string type = after_key(dictionary, "descr").substr(0, 5);
  constexpr std::array known{"'<f2'", "'>f2'", "'<f4'", "'>f4'", "'<f8'", "'>f8'"};
  if (std::find(known.begin(), known.end(), type) == known.end()) {
    throw std::runtime_error(
        "it does not hold floating-point numbers; convert it with astype(float)");
  }
  ArrayHeader array{{},
                    type[3] - '0',
                    type[1] == '>',
                    after_key(dictionary, "fortran_order").starts_with("True"),
                    preamble + length};
  std::istringstream shape(after_key(dictionary, "shape"));
  auto bytes = static_cast<double>(array.value_bytes);
  char separator = 0;
  for (int64_t side = 0; shape >> separator && separator != ')' && shape >> side;) {
    if (side < 1) throw std::runtime_error("it is empty");
    bytes *= static_cast<double>(array.shape.emplace_back(side));
  }
  if (static_cast<double>(array.data_offset) + bytes > static_cast<double>(file.size())) {
    throw std::runtime_error("it is cut short; save it again");
  }
  return array;
}

}  // namespace phisweep
