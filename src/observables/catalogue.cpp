#include "observables/catalogue.hpp"

#include <set>

#include "observables/standard.hpp"
#include "observables/totals.hpp"

namespace phisweep {
namespace {

using Factory = std::function<ObservablePointer(const Value& options, const Point& point)>;

std::map<std::string, Factory>& catalogue() {
  static std::map<std::string, Factory> factories{
      {"angular_momentum", make_angular_momentum},
      {"condensate_fraction", make_condensate_fraction},
      {"correlation", make_correlation},
      {"dynamic_structure_factor", make_dynamic_structure_factor},
      {"helicity", make_helicity},
      {"lensing", make_lensing},
      {"maps", make_maps},
      {"snapshots", make_snapshots},
      {"structure_factor", make_structure_factor},
      {"two_time", make_two_time},
      {"vortices", make_vortices},
  };
  return factories;
}

}  // namespace

void require_no_options(const Value& options) {
  [[maybe_unused]] const Section section(options, {"type"});
}

void require_complex_field(const Value& options, const Point& point, int least_dimensions) {
  if (point.lattice().components != 2)
    options.fail("is of a complex field; set lattice.components to 2");
  if (point.lattice().dimensions < least_dimensions) options.fail("needs 2 dimensions or more");
}

void add_observable(const std::string& type, const ObservableOptions& defaults,
                    const std::function<ObservablePointer(const ObservableOptions&)>& make) {
  const auto factory = [=](const Value& value, const Point&) {
    Names keys{"type"};
    for (const auto& option : defaults) keys.push_back(canonical_key(option.first));
    const Section section(value, keys);
    ObservableOptions options = defaults;
    for (auto& [key, number] : options) number = section.get(canonical_key(key), number).number();
    return make(options);
  };
  if (!catalogue().emplace(lower_case(type), factory).second) {
    throw std::invalid_argument("there is an observable named " + type + " already");
  }
}

std::vector<ObservablePointer> read_observables(const Value& list, const Point& point) {
  Names types;
  for (const auto& entry : catalogue()) types.push_back(entry.first);
  std::vector<ObservablePointer> observables{standard_observable()};
  if (ObservablePointer totals = totals_for(point)) observables.push_back(std::move(totals));
  std::set<size_t> seen;
  for (const Value& value : list.list(R"(["correlation"])")) {
    if (!value.json().is_object()) {
      value.json() = Json{{"type", types[value.choice(types)]}};
    } else if (!value.json().contains("type")) {
      value.expected(R"(a name, or an object with a "type")");
    }
    const size_t type = Value(value.json()["type"], value.path() + ".type").choice(types);
    if (!seen.insert(type).second) value.fail(types[type] + " is listed twice; remove one");
    observables.push_back(catalogue()[types[type]](value, point));
  }
  return observables;
}

}  // namespace phisweep
