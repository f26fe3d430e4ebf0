#include "storage/field_archive.hpp"

#include <sstream>

#include "base/npy.hpp"

namespace phisweep {
namespace {

// The length is fixed, so that the header can be rewritten in place.
constexpr size_t archive_header_bytes = 256;

std::string archive_header(const Point& point, int64_t fields) {
  const Lattice& lattice = point.lattice();
  return npy_header(npy_float(bytes_of(point.shape.precision)),
                    site_shape(lattice, {fields, point.replicas, lattice.components}),
                    archive_header_bytes);
}

}  // namespace

uint64_t FieldArchive::start_of(uint64_t number, int replica, int replicas) const {
  return archive_header_bytes + (number * replicas + replica) * point_.shape.field_bytes();
}

// 0 where there is no usable file.
int FieldArchive::stored_replicas() const {
  if (!fs::exists(path_) || fs::file_size(path_) < archive_header_bytes) return 0;
  const auto header =
      File(path_, File::Mode::read).read_value<std::array<char, archive_header_bytes>>(0);
  const std::string text(header.begin(), header.end());
  std::istringstream shape(text.substr(text.rfind('(') + 1));
  uint64_t count = 0;
  char comma = 0;
  int replicas = 0;
  shape >> count >> comma >> replicas;
  return replicas > 0 && replicas <= point_.replicas ? replicas : 0;
}

void FieldArchive::prepare() const {
  const int before = stored_replicas();
  if (before == point_.replicas) return;
  AtomicFile wider(path_);
  wider.append(archive_header(point_, 0));
  if (before > 0) {
    const File old(path_, File::Mode::read);
    const int64_t field_bytes = point_.shape.field_bytes();
    for (uint64_t field = 0; field < (old.size() - archive_header_bytes) / field_bytes; ++field) {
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

void FieldArchive::write(uint64_t number, int replica, const FieldSource& fields) const {
  File file(path_, File::Mode::update);
  for_each_piece(point_.shape.field_bytes(), [&](int64_t offset, std::span<std::byte> bytes) {
    fields(replica, offset, bytes);
    file.write(start_of(number, replica, point_.replicas) + offset, bytes);
  });
}

std::vector<double> FieldArchive::field(uint64_t number, int replica) const {
  const auto read = [&](int, int64_t, std::span<std::byte> bytes) {
    File(path_, File::Mode::read).read(start_of(number, replica, point_.replicas), bytes);
  };
  return field_in_double(point_.shape, read, replica);
}

bool FieldArchive::holds(uint64_t count, int replica) const {
  if (count == 0) return true;
  const int replicas = stored_replicas();
  return replica < replicas && fs::file_size(path_) >= start_of(count - 1, replica + 1, replicas);
}

void FieldArchive::sync() const {
  if (fs::exists(path_)) File(path_, File::Mode::update).sync();
}

void FieldArchive::publish(uint64_t count) const {
  prepare();
  const std::string header = archive_header(point_, static_cast<int64_t>(count));
  File file(path_, File::Mode::update);
  file.sync();
  file.write(0, std::as_bytes(std::span(header)));
  file.sync();
}

}  // namespace phisweep
