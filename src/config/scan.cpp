#include "config/scan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "base/checksum.hpp"

namespace phisweep {
namespace {

// A scan or an override may name their keys alone, as in gamma for action.gamma.
constexpr std::array sections_with_short_keys{"action", "lattice"};

// So that a range and a list that name the same value give the same point.
double to_12_digits(double value) {
  return std::strtod(fmt::format("{:.11e}", value).c_str(), nullptr);
}

std::vector<Json> expand_range(const Value& value) {
  const Section range(value, rule_of("range"));
  const double from = range["from"].number();
  const double to = range["to"].number();
  const int count = range["count"].small_count();
  const bool log = range["log"].flag();
  if (log && !(to / from > 0 && std::isfinite(to / from))) {
    range.fail("log", R"(a geometric range needs "from" and "to" of one sign, and neither 0)");
  }
  if (count == 1 && from != to) range.fail("count", "must be 2 or more to reach \"to\"");
  std::vector<Json> values;
  for (int index = 0; index < count; ++index) {
    const double along = count == 1 ? 0 : static_cast<double>(index) / (count - 1);
    const double step = log ? from * std::pow(to / from, along) : std::lerp(from, to, along);
    const bool inner = index > 0 && index < count - 1;
    const bool rounding_of_zero = inner && !log && std::abs(step) < 1e-13 * std::abs(to - from);
    values.emplace_back(rounding_of_zero ? 0 : to_12_digits(step));
  }
  return values;
}

std::vector<Json> values_of(const Value& value) {
  if (value.json().is_object()) return expand_range(value);
  if (!value.json().is_array() || value.json().empty()) {
    value.expected(R"(a list of values, or a range such as {"from": 0, "to": 1, "count": 5})");
  }
  for (Json& element : value.json()) require_brief({element, value.path()});
  return value.json().get<std::vector<Json>>();
}

std::string short_key(const std::string& key) {
  const std::string rest = key.substr(key.find('.') + 1);
  return full_path(rest) == key ? rest : key;
}

// A dotted path is checked where it lands.
void require_known(const std::string& key, const Value& axis) {
  Names known = rule_of("run").key_names();
  std::erase(known, "chain_version");
  for (const char* section : sections_with_short_keys) {
    for (const KeyRule& rule : rule_of(section).keys) known.push_back(rule.name);
  }
  if (key == "chain_version") axis.fail("is the same for a whole run; make a run for each version");
  if (key.find('.') != std::string::npos) return;
  if (std::find(known.begin(), known.end(), key) != known.end()) return;
  axis.fail("unknown key." + suggest(key, known) + " Others need their path, as in update.hits.");
}

// A word is short for an object with that type, and "auto" for one with no keys. A start from a
// file or an equilibrium has no type, and takes the word's place.
Json as_object(Json& word, const std::string& new_key) {
  if (new_key == "file" || new_key == "equilibrium" || Value(word, "").is_word("auto")) {
    return Json::object();
  }
  return {{"type", word}};
}

// Only plain digits, since a scanned key names a column and a folder.
Json& entry_of(Json& list, const std::string& digits, const std::string& path,
               const std::string& list_name) {
  size_t index = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), index);
  if (digits == std::to_string(index) && index < list.size()) return list[index];
  throw InputError(
      fmt::format("{:.80}: {:.80} has {} entries, numbered from 0", path, list_name, list.size()));
}

// The length of the text, roughly, without making it.
size_t weight(const Json& value) {
  if (value.is_string()) return 2 + value.get_ref<const std::string&>().size();
  size_t sum = 2;
  for (auto member = value.begin(); value.is_structured() && member != value.end(); ++member) {
    sum += weight(*member) + (value.is_object() ? member.key().size() : 0);
  }
  return sum;
}

std::string as_label(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_structured()) return value.dump();
  Names parts;
  for (const Json& element : value) parts.push_back(as_label(element));
  return fmt::format("{}", fmt::join(parts, value.is_array() ? "x" : "-"));
}

bool is_plain(const Json& value) {
  if (!value.is_array()) return value.is_primitive();
  return std::all_of(value.begin(), value.end(), [](const Json& each) { return each.is_number(); });
}

}  // namespace

std::string full_path(const std::string& key) {
  const std::string first = key.substr(0, key.find('.'));
  for (const char* section : sections_with_short_keys) {
    if (std::ranges::count(rule_of(section).keys, first, &KeyRule::name) > 0)
      return section + ('.' + key);
  }
  return key;
}

Json& at_path(Json& run, const std::string& path) {
  Json* place = &run;
  std::string walked = "the run file";
  int depth = 0;
  for (size_t start = 0; start <= path.size(); start += walked.size() + 1) {
    const std::string part = path.substr(start, path.find('.', start) - start);
    if (++depth > 8) throw InputError(fmt::format("{:.80}: no key lies that deep", path));
    if (place->is_string()) *place = as_object(*place, part);
    if (place->is_array()) {
      place = &entry_of(*place, part, path, walked);
    } else if (place->is_object() || place->is_null()) {
      place = &(*place)[part];
    } else {
      throw InputError(
          fmt::format("{:.80}: {:.80} is {:.80}, which has no keys; write it as an object", path,
                      walked, place->dump()));
    }
    walked = part;
  }
  return *place;
}

void assign(Json& run, const Assignments& assignments) {
  std::multimap<ptrdiff_t, std::pair<std::string, const Json*>> by_depth;
  for (const auto& [key, value] : assignments) {
    const std::string path = full_path(key);
    by_depth.insert({std::count(path.begin(), path.end(), '.'), {path, &value}});
  }
  for (const auto& [depth, change] : by_depth) at_path(run, change.first) = *change.second;
}

void require_brief(const Value& value) {
  constexpr size_t max_value_bytes = 8 << 10;
  if (weight(value.json()) > max_value_bytes) {
    value.fail("is longer than 8 KiB, the limit for one value; several values belong in \"scan\"");
  }
}

Scan::Scan(const Value& scan) {
  Json& products = scan.json();
  if (!products.is_array() || products.empty()) {
    add_product(scan);
    return;
  }
  for (Json& product : products)
    add_product({product, fmt::format("{}.{}", scan.path(), products_.size())});
}

void Scan::add_product(const Value& given) {
  if (!given.json().is_object()) given.expected(R"(an object, such as {"gamma": [6, 12]})");
  Product product{{}, size(), size() + 1};
  const auto require_room = [&] {
    if (product.end <= max_points) return;
    throw InputError(
        fmt::format("scan: has more than {} points; split it into several runs", max_points));
  };
  require_room();
  for (const auto& [written, json] : given.json().items()) {
    const Value axis(json, given.path() + '.' + written);
    const std::string key = short_key(written);
    require_known(key, axis);
    for (const Axis& earlier : product.axes) {
      if (earlier.key == key) axis.fail("is scanned twice; remove one");
    }
    product.axes.push_back({key, values_of(axis)});
    product.end = product.begin + (product.end - product.begin) * product.axes.back().values.size();
    require_room();
  }
  products_.push_back(std::move(product));
}

Assignments Scan::operator[](size_t number) const {
  const Product& product = *std::partition_point(
      products_.begin(), products_.end(), [&](const Product& each) { return each.end <= number; });
  Assignments point;
  size_t period = product.end - product.begin;
  for (const auto& [key, values] : product.axes) {
    period /= values.size();
    point.emplace_back(key, values[(number - product.begin) / period % values.size()]);
  }
  return point;
}

std::string point_id(const Assignments& assignments) {
  if (assignments.empty()) return "point";
  Names parts;
  bool faithful = true;
  for (const auto& [key, value] : assignments) {
    parts.push_back(key + '=' + as_label(value));
    faithful = faithful && is_plain(value);
  }
  std::string id = fmt::format("{}", fmt::join(parts, "_"));
  for (char& letter : id) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) continue;
    if (std::string_view("=_.+-").find(letter) != std::string_view::npos) continue;
    letter = '-';
    faithful = false;
  }
  constexpr size_t longest = 100;
  if (faithful && id.size() <= longest) return id;
  return fmt::format("{}_{:012x}", id.substr(0, longest), checksum(Json(assignments).dump()) >> 16);
}

}  // namespace phisweep
