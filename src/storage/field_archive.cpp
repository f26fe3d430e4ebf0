#include "storage/field_archive.hpp"

#include <sstream>

#include "base/checksum.hpp"
#include "base/npy.hpp"

namespace phisweep {

FieldArchive::FieldArchive(fs::path path, const Point& point)
    : path_(std::move(path)), copy_(path_.string() + ".resized"), point_(point) {}

FieldArchive FieldArchive::published() const {
  FieldArchive archive = *this;
  archive.copy_ = path_;
  return archive;
}

const fs::path& FieldArchive::current() const { return fs::exists(copy_) ? copy_ : path_; }

void FieldArchive::prepare() const {
  const int before = stored_replicas();
  if (before == point_.replicas) return;
  AtomicFile resized(before > 0 ? copy_ : current());
  resized.append(header(0));
  if (before > 0) {
    const File old(current(), File::Mode::read);
    const int64_t field_bytes = point_.shape.field_bytes();
    for (uint64_t field = 0; field < (old.size() - header_bytes) / field_bytes; ++field) {
      const uint64_t number = field / before;
      const auto replica = static_cast<int>(field % before);
      if (replica >= point_.replicas) continue;
      for_each_piece(field_bytes, [&](int64_t offset, std::span<std::byte> bytes) {
        old.read(start_of(number, replica, before) + offset, bytes);
        resized.file().write(start_of(number, replica, point_.replicas) + offset, bytes);
      });
    }
  }
  resized.commit();
}

uint64_t FieldArchive::write(uint64_t number, int replica, const FieldSource& fields,
                             uint64_t sum) const {
  File file(current(), File::Mode::update);
  for_each_piece(point_.shape.field_bytes(), [&](int64_t offset, std::span<std::byte> bytes) {
    fields(replica, offset, bytes);
    file.write(start_of(number, replica, point_.replicas) + offset, bytes);
    sum = checksum(bytes, sum);
  });
  return sum;
}

std::vector<double> FieldArchive::field(uint64_t number, int replica) const {
  const auto read = [&](int, int64_t, std::span<std::byte> bytes) {
    File(current(), File::Mode::read).read(start_of(number, replica, point_.replicas), bytes);
  };
  return field_in_double(point_.shape, read, replica);
}

bool FieldArchive::holds(uint64_t count, int replica) const {
  if (count == 0) return true;
  const int replicas = stored_replicas();
  return replica < replicas &&
         fs::file_size(current()) >= start_of(count - 1, replica + 1, replicas);
}

std::optional<uint64_t> FieldArchive::checksum_of(uint64_t count, int replica) const {
  if (!holds(count, replica)) return std::nullopt;
  uint64_t sum = 0;
  if (count == 0) return sum;
  const int replicas = stored_replicas();
  const File file(current(), File::Mode::read);
  for (uint64_t number = 0; number < count; ++number) {
    for_each_piece(point_.shape.field_bytes(), [&](int64_t offset, std::span<std::byte> bytes) {
      file.read(start_of(number, replica, replicas) + offset, bytes);
      sum = checksum(bytes, sum);
    });
  }
  return sum;
}

uint64_t FieldArchive::joined(std::span<const uint64_t> sums) const {
  return checksum(std::as_bytes(sums), checksum(stored_header()));
}

void FieldArchive::sync() const {
  if (fs::exists(current())) File(current(), File::Mode::update).sync();
}

void FieldArchive::publish(uint64_t count) const {
  prepare();
  const std::string text = header(static_cast<int64_t>(count));
  File file(current(), File::Mode::update);
  file.sync();
  file.write(0, std::as_bytes(std::span(text)));
  file.sync();
  if (fs::exists(copy_)) fs::rename(copy_, path_);
}

void FieldArchive::drop_copy() const { fs::remove(copy_); }

void FieldArchive::cut_back(uint64_t count) const {
  drop_copy();
  const uint64_t end = start_of(count, 0, stored_replicas());
  if (fs::exists(path_) && fs::file_size(path_) > end) fs::resize_file(path_, end);
}

std::string FieldArchive::header(int64_t fields) const {
  const Lattice& lattice = point_.lattice();
  return npy_header(npy_float(bytes_of(point_.shape.precision)),
                    site_shape(lattice, {fields, point_.replicas, lattice.components}),
                    header_bytes);
}

std::string FieldArchive::stored_header() const {
  const fs::path& path = current();
  if (!fs::exists(path) || fs::file_size(path) < header_bytes) return "";
  const auto bytes = File(path, File::Mode::read).read_value<std::array<char, header_bytes>>(0);
  return {bytes.begin(), bytes.end()};
}

uint64_t FieldArchive::start_of(uint64_t number, int replica, int replicas) const {
  return header_bytes + (number * replicas + replica) * point_.shape.field_bytes();
}

int FieldArchive::stored_replicas() const {
  const std::string text = stored_header();
  std::istringstream shape(text.substr(text.rfind('(') + 1));
  uint64_t count = 0;
  char comma = 0;
  int replicas = 0;
  shape >> count >> comma >> replicas;
  return std::max(replicas, 0);
}

}  // namespace phisweep
