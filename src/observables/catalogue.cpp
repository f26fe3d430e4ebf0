#include "observables/catalogue.hpp"

#include <set>

#include "observables/standard.hpp"

namespace phisweep {
namespace {

using Factory = std::function<ObservablePointer(const Value& options, const Point& point)>;

std::map<std::string, Factory>& catalogue() {
  static std::map<std::string, Factory> factories{
      {"correlation", make_correlation},
      {"snapshots", make_snapshots},
      {"structure_factor", make_structure_factor},
      {"two_time", make_two_time},
  };
  return factories;
}

}  // namespace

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
