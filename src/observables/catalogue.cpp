#include "observables/catalogue.hpp"

#include <optional>
#include <set>

namespace phisweep {
namespace {

struct ObservableType {
  std::function<ObservablePointer(const Section& options, const Point& point)> make;
  std::optional<KeyRule> own_rule{};  // for a user's observable, which the schema does not know
};

std::map<std::string, ObservableType>& catalogue() {
  static std::map<std::string, ObservableType> types{
      {"angular_momentum", {make_angular_momentum}},
      {"condensate_fraction", {make_condensate_fraction}},
      {"correlation", {make_correlation}},
      {"dynamic_structure_factor", {make_dynamic_structure_factor}},
      {"helicity", {make_helicity}},
      {"histogram", {make_histogram}},
      {"lensing", {make_lensing}},
      {"maps", {make_maps}},
      {"modes", {make_modes}},
      {"modulation", {make_modulation}},
      {"profile", {make_profile}},
      {"snapshots", {make_snapshots}},
      {"structure_factor", {make_structure_factor}},
      {"two_time", {make_two_time}},
      {"vortices", {make_vortices}},
  };
  return types;
}

}  // namespace

void require_complex_field(const Section& options, const Point& point, int least_dimensions) {
  if (point.lattice().components != 2)
    options.fail("is of a complex field; set lattice.components to 2");
  if (point.lattice().dimensions < least_dimensions) options.fail("needs 2 dimensions or more");
}

void add_observable(const std::string& type, const ObservableOptions& defaults,
                    const std::function<ObservablePointer(const ObservableOptions&)>& make) {
  KeyRule rule{.keys = {{.name = "type"}}};
  for (const auto& [key, number] : defaults) rule.keys.push_back({canonical_key(key), number});
  const auto factory = [=](const Section& section, const Point&) {
    ObservableOptions options = defaults;
    for (auto& [key, number] : options) number = section[canonical_key(key)].number();
    return make(options);
  };
  if (!catalogue().emplace(lower_case(type), ObservableType{factory, rule}).second) {
    throw std::invalid_argument("there is an observable named " + type + " already");
  }
}

std::vector<ObservablePointer> read_observables(const Value& list, const Point& point,
                                                bool with_modulation) {
  Names types;
  for (const auto& entry : catalogue()) types.push_back(entry.first);
  std::vector<ObservablePointer> observables{make_standard()};
  for (const auto make : {make_totals, make_clock}) {
    if (ObservablePointer unasked = make(point)) observables.push_back(std::move(unasked));
  }
  std::set<std::string> seen;
  for (const Value& value : list.list()) {
    if (!value.json().is_object()) {
      value.json() = Json{{"type", types[value.choice(types)]}};
    } else if (!value.json().contains("type")) {
      value.expected(R"(a name, or an object with a "type")");
    }
    const size_t type = Value(value.json()["type"], value.path() + ".type").choice(types);
    if (!seen.insert(types[type]).second) value.fail(types[type] + " is listed twice; remove one");
    const auto& [make, own_rule] = catalogue().at(types[type]);
    observables.push_back(make({value, own_rule ? *own_rule : rule_of(types[type])}, point));
  }
  if (with_modulation && !seen.contains("modulation")) {
    Json& entry = list.json().emplace_back(Json{{"type", "modulation"}});
    observables.push_back(make_modulation({{entry, list.path()}, rule_of("modulation")}, point));
  }
  return observables;
}

}  // namespace phisweep
