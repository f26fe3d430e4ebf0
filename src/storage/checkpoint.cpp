#include "storage/checkpoint.hpp"

#include "base/checksum.hpp"

namespace phisweep {
namespace {

constexpr int64_t piece_bytes = 8 << 20;

struct Header {
  std::array<char, 8> magic{'p', 'h', 'i', 's', 'w', 'e', 'e', 'p'};
  uint64_t format = 1;
  uint64_t replicas = 0, field_bytes = 0, log_bytes = 0;
  Update update;
  StoppingDecisions decisions;
};
static_assert(sizeof(Header) == 112 && sizeof(ChainState) == 40, "they are stored as they lie");

uint64_t checksum_of(const Header& header, const PointState& state) {
  return checksum(std::as_bytes(std::span(state.open_bins)),
                  checksum(std::as_bytes(std::span(state.chains)), checksum(bytes_in(header))));
}

Header header_of(const PointState& state, uint64_t log_bytes, int64_t field_bytes) {
  return {.replicas = state.chains.size(),
          .field_bytes = static_cast<uint64_t>(field_bytes),
          .log_bytes = log_bytes,
          .update = state.update,
          .decisions = state.decisions};
}

// Calls visit(bytes) for each piece of the stored fields.
template <class Visit>
void for_each_stored_piece(const PointState& state, const Shape& shape, const FieldSource& fields,
                           const Visit& visit) {
  for (int replica = 0; replica < static_cast<int>(state.chains.size()); ++replica) {
    if (!state.chains[replica].has_field()) continue;
    for_each_piece(shape, [&](int64_t offset, std::span<std::byte> bytes) {
      fields(replica, offset, bytes);
      visit(bytes);
    });
  }
}

}  // namespace

void for_each_piece(int64_t field_bytes,
                    const std::function<void(int64_t offset, std::span<std::byte> bytes)>& visit) {
  std::vector<std::byte> buffer(std::min(piece_bytes, field_bytes));
  for (int64_t offset = 0; offset < field_bytes; offset += piece_bytes) {
    visit(offset, std::span(buffer).first(std::min(piece_bytes, field_bytes - offset)));
  }
}

void for_each_piece(const Shape& shape,
                    const std::function<void(int64_t offset, std::span<std::byte> bytes)>& visit) {
  for (int64_t part = 0; part < shape.state_bytes(); part += shape.field_bytes()) {
    for_each_piece(shape.field_bytes(),
                   [&](int64_t offset, auto bytes) { visit(part + offset, bytes); });
  }
}

void read_in_double(Precision precision, const FieldSource& fields, int replica, int64_t first,
                    std::span<double> values) {
  if (values.empty()) return;
  with_real(precision, [&]<class Real>(Real) {
    std::vector<Real> stored(values.size());
    fields(replica, first * int64_t{sizeof(Real)}, std::as_writable_bytes(std::span(stored)));
    std::copy(stored.begin(), stored.end(), values.begin());
  });
}

std::vector<double> field_in_double(const Shape& shape, const FieldSource& fields, int replica) {
  std::vector<double> values(shape.lattice().values());
  read_in_double(shape.precision, fields, replica, 0, values);
  return values;
}

void Checkpoint::write(AtomicFile& file, const PointState& state, uint64_t log_bytes,
                       const Shape& shape, const FieldSource& fields) {
  const Header header = header_of(state, log_bytes, shape.state_bytes());
  file.append(bytes_in(header));
  file.append(std::as_bytes(std::span(state.chains)));
  file.append(std::as_bytes(std::span(state.open_bins)));
  uint64_t sum = checksum_of(header, state);
  for_each_stored_piece(state, shape, fields, [&](std::span<const std::byte> bytes) {
    file.append(bytes);
    sum = checksum(bytes, sum);
  });
  file.append(bytes_in(sum));
}

Checkpoint::Checkpoint(const fs::path& path, int most_replicas, const Shape& shape,
                       int64_t bin_width)
    : path_(path), shape_(shape) {
  const int64_t field_bytes = shape.state_bytes();
  const File file(path, File::Mode::read);
  const auto header = file.read_value<Header>(0);
  if (header.magic != Header{}.magic || header.format != Header{}.format ||
      header.replicas > static_cast<uint64_t>(most_replicas) ||
      header.field_bytes != static_cast<uint64_t>(field_bytes)) {
    throw DamagedFile(path);
  }
  log_bytes = header.log_bytes;
  state.update = header.update;
  state.decisions = header.decisions;
  state.chains.resize(header.replicas);
  state.open_bins.resize(header.replicas * bin_width);
  uint64_t at = sizeof header;
  for (const auto bytes : {std::as_writable_bytes(std::span(state.chains)),
                           std::as_writable_bytes(std::span(state.open_bins))}) {
    file.read(at, bytes);
    at += bytes.size();
  }
  field_offsets_ = {at};
  for (const ChainState& chain : state.chains) {
    field_offsets_.push_back(field_offsets_.back() + (chain.has_field() ? field_bytes : 0));
  }
}

void Checkpoint::verify() const {
  const File file(path_, File::Mode::read);
  uint64_t sum = checksum_of(file.read_value<Header>(0), state);
  for_each_stored_piece(
      state, shape_,
      [&](int replica, int64_t offset, auto bytes) { read_field(replica, offset, bytes); },
      [&](std::span<const std::byte> bytes) { sum = checksum(bytes, sum); });
  if (file.read_value<uint64_t>(field_offsets_.back()) != sum) {
    throw DamagedFile(path_);
  }
}

void Checkpoint::read_field(int replica, int64_t offset, std::span<std::byte> bytes) const {
  // A run can have more points than it may keep files open.
  File(path_, File::Mode::read).read(field_offsets_[replica] + offset, bytes);
}

}  // namespace phisweep
