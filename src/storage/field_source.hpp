// Fields are moved in pieces, so that the host never holds a whole one.
#pragma once

#include <functional>

#include "phisweep/backend.hpp"

namespace phisweep {

// Fills `bytes` with a piece of a replica's state: its field, followed by its velocity if it has
// one.
using FieldSource = std::function<void(int replica, int64_t offset, std::span<std::byte> bytes)>;

// Calls visit(offset, buffer) for the pieces of a field of so many bytes. A checkpoint's checksum
// depends on their size.
template <class Visit>
void for_each_piece(int64_t field_bytes, const Visit& visit) {
  constexpr int64_t piece_bytes = 8 << 20;
  std::vector<std::byte> buffer(std::min(piece_bytes, field_bytes));
  for (int64_t offset = 0; offset < field_bytes; offset += piece_bytes)
    visit(offset, std::span(buffer).first(std::min(piece_bytes, field_bytes - offset)));
}

// The same for a chain's whole state.
template <class Visit>
void for_each_piece(const Shape& shape, const Visit& visit) {
  for (int64_t part = 0; part < shape.state_bytes(); part += shape.field_bytes())
    for_each_piece(shape.field_bytes(),
                   [&](int64_t offset, auto bytes) { visit(part + offset, bytes); });
}

// Values of a chain's state, from number `first` on.
inline void read_in_double(Precision precision, const FieldSource& fields, int replica,
                           int64_t first, std::span<double> values) {
  if (values.empty()) return;
  with_real(precision, [&]<class Real>(Real) {
    std::vector<Real> stored(values.size());
    fields(replica, first * int64_t{sizeof(Real)}, std::as_writable_bytes(std::span(stored)));
    std::copy(stored.begin(), stored.end(), values.begin());
  });
}

inline std::vector<double> field_in_double(const Shape& shape, const FieldSource& fields,
                                           int replica) {
  std::vector<double> values(shape.lattice().values());
  read_in_double(shape.precision, fields, replica, 0, values);
  return values;
}

}  // namespace phisweep
