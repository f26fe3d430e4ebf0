#include "storage/row_log.hpp"

#include "base/checksum.hpp"

namespace phisweep {
namespace {

uint64_t checksum_of(const RowRange& range, std::span<const double> values) {
  return checksum(std::as_bytes(values), checksum(bytes_in(range)));
}

}  // namespace

void RowLog::append(const RowRange& range, std::span<const double> values) {
  File file(path_, File::Mode::update);
  uint64_t end = size_;
  const uint64_t sum = checksum_of(range, values);
  for (const auto bytes : {bytes_in(range), std::as_bytes(values), bytes_in(sum)}) {
    file.write(end, bytes);
    end += bytes.size();
  }
  size_ = end;
}

void RowLog::sync() const { File(path_, File::Mode::update).sync(); }

void RowLog::read(uint64_t size, const Visit& visit) const {
  if (size == 0) return;
  if (!fs::exists(path_)) throw DamagedFile(path_, "missing");
  const File file(path_, File::Mode::read);
  std::vector<double> values;
  for (uint64_t at = 0; at < size; at += sizeof(uint64_t)) {
    const auto range = file.read_value<RowRange>(at);
    const uint64_t room = (size - at) / sizeof(double) / row_width_;
    if (range.replicas == 0 || range.rows > room / range.replicas) throw DamagedFile(path_);
    values.resize(range.rows * range.replicas * row_width_);
    file.read(at + sizeof range, std::as_writable_bytes(std::span(values)));
    at += sizeof range + values.size() * sizeof(double);
    if (file.read_value<uint64_t>(at) != checksum_of(range, values)) throw DamagedFile(path_);
    visit(range, values);
  }
}

void RowLog::cut_back(uint64_t size) {
  if (fs::exists(path_)) File(path_, File::Mode::update).truncate(size);
  size_ = size;
}

}  // namespace phisweep
