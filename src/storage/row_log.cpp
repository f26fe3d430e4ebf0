#include "storage/row_log.hpp"

#include "base/checksum.hpp"

namespace phisweep {
namespace {

uint64_t checksum_of(const Chunk& chunk, std::span<const double> values) {
  return checksum(std::as_bytes(values), checksum(bytes_in(chunk)));
}

}  // namespace

void RowLog::append(const Chunk& chunk, std::span<const double> values) {
  File file(path_, File::Mode::update);
  uint64_t end = size_;
  const uint64_t sum = checksum_of(chunk, values);
  for (const auto bytes : {bytes_in(chunk), std::as_bytes(values), bytes_in(sum)}) {
    file.write(end, bytes);
    end += bytes.size();
  }
  size_ = end;
}

void RowLog::sync() const { File(path_, File::Mode::update).sync(); }

void RowLog::read(uint64_t size, const Visit& visit) const {
  if (size == 0) return;
  if (!fs::exists(path_)) throw Damaged(path_, "missing");
  const File file(path_, File::Mode::read);
  std::vector<double> values;
  for (uint64_t at = 0; at < size; at += sizeof(uint64_t)) {
    const auto chunk = file.read_value<Chunk>(at);
    const uint64_t room = (size - at) / sizeof(double) / row_width_;
    if (chunk.replicas == 0 || chunk.rows > room / chunk.replicas) throw Damaged(path_);
    values.resize(chunk.rows * chunk.replicas * row_width_);
    file.read(at + sizeof chunk, std::as_writable_bytes(std::span(values)));
    at += sizeof chunk + values.size() * sizeof(double);
    if (file.read_value<uint64_t>(at) != checksum_of(chunk, values)) throw Damaged(path_);
    visit(chunk, values);
  }
}

void RowLog::cut_back(uint64_t size) {
  if (fs::exists(path_)) File(path_, File::Mode::update).truncate(size);
  size_ = size;
}

}  // namespace phisweep
