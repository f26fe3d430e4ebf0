#include "config/section.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace phisweep {
namespace {

size_t edit_distance(const std::string& from, const std::string& to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t at = 1; at < row.size(); ++at) {
      const size_t replaced = diagonal + (letter == to[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({replaced, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

// Turns a number or a truth value that stands in quotes into what it says.
void unquote(Json& json) {
  if (!json.is_string()) return;
  Json inside = Json::parse(lower_case(json.get<std::string>()), nullptr, false);
  if (inside.is_number() || inside.is_boolean()) json = std::move(inside);
}

}  // namespace

std::string suggest(const std::string& word, const Names& names) {
  const auto distance = [&](const std::string& name) { return edit_distance(word, name); };
  const auto nearest = std::min_element(names.begin(), names.end(), [&](auto& one, auto& other) {
    return distance(one) < distance(other);
  });
  const bool near = distance(*nearest) <= 1 + nearest->size() / 3;
  return fmt::format("{} The choices are: {}.",
                     near ? fmt::format(" Did you mean \"{}\"?", *nearest) : "",
                     fmt::join(names, ", "));
}

void Value::fail(const std::string& problem) const {
  throw InputError(path_.empty() ? problem : path_ + ": " + problem);
}

void Value::expected(const std::string& wanted) const {
  fail(fmt::format("expected {}, but found {:.80}", wanted,
                   json_.dump(-1, ' ', true, Json::error_handler_t::replace)));
}

double Value::number() const {
  unquote(json_);
  if (json_.is_array() || (json_.is_object() && json_.contains("from"))) {
    expected("one number (several values belong in \"scan\")");
  }
  if (!json_.is_number()) expected("a number, such as 0.5");
  const double number = json_.get<double>() + 0.0;  // Adding 0 turns -0 into 0.
  const bool whole = number == std::floor(number) && std::abs(number) < 0x1p53;
  json_ = whole ? Json(static_cast<int64_t>(number)) : Json(number);
  return number;
}

double Value::positive_number() const {
  if (number() <= 0) expected("a number above 0");
  return number();
}

uint64_t Value::count(uint64_t least, uint64_t most) const {
  unquote(json_);
  const bool counts = json_.is_number_unsigned() ||
                      (json_.is_number() && number() >= 0 && json_.is_number_integer());
  if (!counts || json_.get<uint64_t>() < least || json_.get<uint64_t>() > most) {
    expected(fmt::format("a whole number from {} to {}", least, most));
  }
  return json_.get<uint64_t>();
}

bool Value::flag() const {
  unquote(json_);
  if (!json_.is_boolean()) expected("true or false");
  return json_.get<bool>();
}

std::string Value::text() const {
  if (!json_.is_string()) expected("text in quotes");
  return json_.get<std::string>();
}

bool Value::is_word(const std::string& word) const {
  if (!json_.is_string() || lower_case(text()) != word) return false;
  json_ = word;
  return true;
}

size_t Value::choice(const Names& names) const {
  for (size_t index = 0; index < names.size(); ++index) {
    if (is_word(names[index])) return index;
  }
  if (!json_.is_string()) expected(fmt::format("one of \"{}\"", fmt::join(names, "\", \"")));
  fail(fmt::format("\"{:.80}\" is not known.{}", text(), suggest(lower_case(text()), names)));
}

std::vector<Value> Value::list(const std::string& example) const {
  if (!json_.is_array()) expected("a list, such as " + example);
  std::vector<Value> elements;
  for (Json& element : json_) {
    elements.emplace_back(element, fmt::format("{}.{}", path_, elements.size()));
  }
  return elements;
}

Section::Section(const Value& value, const Names& keys) : json_(value.json()), path_(value.path()) {
  if (!json_.is_object()) {
    value.expected(fmt::format("an object with keys among {}", fmt::join(keys, ", ")));
  }
  for (const auto& item : json_.items()) {
    if (std::find(keys.begin(), keys.end(), item.key()) == keys.end()) {
      fail(item.key(), "unknown key." + suggest(item.key(), keys));
    }
  }
}

Value Section::required(const std::string& key, const std::string& example) const {
  if (!has(key)) fail(key, fmt::format("is missing; add it, as in \"{}\": {}", key, example));
  return {json_[key], path_of(key)};
}

Value Section::get(const std::string& key, const Json& fallback) const {
  if (!has(key)) json_[key] = fallback;
  return {json_[key], path_of(key)};
}

void Section::fail(const std::string& key, const std::string& problem) const {
  throw InputError(fmt::format("{:.120}: {}", path_of(key), problem));
}

}  // namespace phisweep
