#include "config/readers.hpp"

#include <fmt/format.h>

namespace phisweep {
namespace {

Boundary read_boundary(const Value& value, const Lattice& lattice,
                       WallValues<double>::value_type& walls) {
  if (!value.json().is_object())
    return static_cast<Boundary>(value.choice(rule_of("boundary").choices));
  const std::vector<Value> ends = Section(value, rule_of("boundary"))["dirichlet"].list();
  for (const int end : {0, 1})
    std::ranges::copy(read_components(ends[end], lattice), walls[end].begin());
  return Boundary::dirichlet;
}

}  // namespace

std::vector<double> read_components(const Value& value, const Lattice& lattice) {
  const auto number = [](const Value& one) {
    return Value(one.json(), one.path(), rule_of("field_value")).number();
  };
  std::vector<double> values(lattice.components);
  if (!value.json().is_array()) {
    values[0] = number(value);
    return values;
  }
  if (value.json().size() != values.size()) {
    value.expected(
        fmt::format("one number for the first component, or a list with one for each of the {}",
                    values.size()));
  }
  std::ranges::transform(Value(value.json(), value.path()).list(), values.begin(), number);
  return values;
}

WallValues<double> read_boundaries(const Value& value, Lattice& lattice) {
  const bool listed = value.json().is_array();
  if (listed && std::ssize(value.json()) != lattice.dimensions) {
    value.expected(fmt::format("one boundary for all axes, or a list with one for each of the {}",
                               lattice.dimensions));
  }
  WallValues<double> walls{};
  for (int axis = 0; axis < lattice.dimensions; ++axis) {
    const Value own = listed ? value.list()[axis] : value;
    lattice.set_boundary(axis, read_boundary(own, lattice, walls[axis]));
  }
  return walls;
}

}  // namespace phisweep
