#pragma once

#include <sstream>

#include "base/npy.hpp"
#include "phisweep/point.hpp"
#include "storage/field_source.hpp"

namespace phisweep {

// The fields that an observable keeps, as a .npy file of shape (fields, replicas, N, ...). It may
// be too large to copy, so it is written in place. A resumed chain writes the same bytes again, so
// what a killed run left does no harm.
class FieldArchive {
 public:
  FieldArchive(fs::path path, const Point& point) : path_(std::move(path)), point_(point) {}

  // Creates the file, or makes room in it for replicas that were added. Must precede write().
  void prepare() const {
    const int before = stored_replicas();
    if (before == point_.replicas) return;
    AtomicFile wider(path_);
    wider.append(header(0));
    if (before > 0) {
      const File old(path_, File::Mode::read);
      const int64_t field_bytes = point_.shape.field_bytes();
      for (uint64_t field = 0; field < (old.size() - header_bytes) / field_bytes; ++field) {
        const uint64_t number = field / before;
        const auto replica = static_cast<int>(field % before);
        for_each_piece(field_bytes, [&](int64_t offset, std::span<std::byte> bytes) {
          old.read(start_of(number, replica, before) + offset, bytes);
          wider.file().write(start_of(number, replica, point_.replicas) + offset, bytes);
        });
      }
    }
    wider.commit();
  }

  void write(uint64_t number, int replica, const FieldSource& fields) const {
    File file(path_, File::Mode::update);
    for_each_piece(point_.shape.field_bytes(), [&](int64_t offset, std::span<std::byte> bytes) {
      fields(replica, offset, bytes);
      file.write(start_of(number, replica, point_.replicas) + offset, bytes);
    });
  }

  [[nodiscard]] std::vector<double> field(uint64_t number, int replica) const {
    const auto read = [&](int, int64_t, std::span<std::byte> bytes) {
      File(path_, File::Mode::read).read(start_of(number, replica, point_.replicas), bytes);
    };
    return field_in_double(point_.shape, read, replica);
  }

  // Whether the file is long enough for that many fields of the replica.
  [[nodiscard]] bool holds(uint64_t count, int replica) const {
    if (count == 0) return true;
    const int replicas = stored_replicas();
    return replica < replicas && fs::file_size(path_) >= start_of(count - 1, replica + 1, replicas);
  }

  void sync() const {
    if (fs::exists(path_)) File(path_, File::Mode::update).sync();
  }

  // Makes the header count that many fields, so that readers see them.
  void publish(uint64_t count) const {
    prepare();
    const std::string text = header(static_cast<int64_t>(count));
    File file(path_, File::Mode::update);
    file.sync();
    file.write(0, std::as_bytes(std::span(text)));
    file.sync();
  }

 private:
  // The length is fixed, so that the header can be rewritten in place.
  static constexpr size_t header_bytes = 256;

  [[nodiscard]] std::string header(int64_t fields) const {
    const Lattice& lattice = point_.lattice();
    return npy_header(npy_float(bytes_of(point_.shape.precision)),
                      site_shape(lattice, {fields, point_.replicas, lattice.components}),
                      header_bytes);
  }

  [[nodiscard]] uint64_t start_of(uint64_t number, int replica, int replicas) const {
    return header_bytes + (number * replicas + replica) * point_.shape.field_bytes();
  }

  // The number of replicas in the file's header, or 0 if there is no usable file.
  [[nodiscard]] int stored_replicas() const {
    if (!fs::exists(path_) || fs::file_size(path_) < header_bytes) return 0;
    const auto bytes = File(path_, File::Mode::read).read_value<std::array<char, header_bytes>>(0);
    const std::string text(bytes.begin(), bytes.end());
    std::istringstream shape(text.substr(text.rfind('(') + 1));
    uint64_t count = 0;
    char comma = 0;
    int replicas = 0;
    shape >> count >> comma >> replicas;
    return replicas > 0 && replicas <= point_.replicas ? replicas : 0;
  }

  fs::path path_;
  const Point& point_;
};

}  // namespace phisweep
