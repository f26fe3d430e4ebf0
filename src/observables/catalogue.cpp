#include "observables/catalogue.hpp"

#include <set>

#include "observables/standard.hpp"

namespace phisweep {
namespace {

struct Entry {
  const char* type;
  ObservablePointer (*make)(const Value& options, const Lattice& lattice);
};

constexpr std::array catalogue{
    Entry{"correlation", make_correlation},
};

}  // namespace

std::vector<ObservablePointer> read_observables(const Value& list, const Lattice& lattice) {
  Names types;
  for (const Entry& entry : catalogue) types.emplace_back(entry.type);
  std::vector<ObservablePointer> observables{standard_observable()};
  std::set<size_t> seen;
  for (const Value& value : list.list(R"(["correlation"])")) {
    if (!value.json().is_object()) {
      value.json() = Json{{"type", types[value.choice(types)]}};
    } else if (!value.json().contains("type")) {
      value.expected(R"(a name, or an object with a "type")");
    }
    const size_t type = Value(value.json()["type"], value.path() + ".type").choice(types);
    if (!seen.insert(type).second) value.fail(types[type] + " is listed twice; remove one");
    observables.push_back(catalogue[type].make(value, lattice));
  }
  return observables;
}

}  // namespace phisweep
