// Fields are moved in pieces, so that the host never holds a whole one.
#pragma once

#include <functional>

#include "phisweep/backend.hpp"

namespace phisweep {

// Fills `bytes` with a piece of a replica's state: its field, followed by its velocity if it has
// one.
using FieldSource = std::function<void(int replica, int64_t offset, std::span<std::byte> bytes)>;

// Goes through an array of `count` values, which may be too large to hold, `most` values at a time.
// Calls visit(index of the piece's first value, a buffer of the piece's length).
template <class Value, class Visit>
void in_pieces(int64_t count, int64_t most, const Visit& visit) {
  std::vector<Value> buffer(std::min(most, count));
  for (int64_t first = 0; first < count; first += most)
    visit(first, std::span(buffer).first(std::min(most, count - first)));
}

// The same for the bytes of a field. A checkpoint's checksum depends on the size of the pieces.
template <class Visit>
void for_each_piece(int64_t field_bytes, const Visit& visit) {
  in_pieces<std::byte>(field_bytes, 8 << 20, visit);
}

// The same for a chain's whole state.
template <class Visit>
void for_each_piece(const Shape& shape, const Visit& visit) {
  for (int64_t part = 0; part < shape.state_bytes(); part += shape.field_bytes())
    for_each_piece(shape.field_bytes(),
                   [&](int64_t offset, auto bytes) { visit(part + offset, bytes); });
}

// Reads values of a replica's state from index `first` on, converted to double.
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
