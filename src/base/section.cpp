#include "base/section.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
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

template <class Number>
bool read_whole_text(std::string_view text, Json& into) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) {
    return false;
  }
  into = number;
  return true;
}

// Turns a number or a truth value that stands in quotes into what it says.
void unquote(Json& json) {
  if (!json.is_string()) return;
  std::string text = lower_case(boost::trim_copy(json.get<std::string>()));
  if (text == "true" || text == "false") {
    json = text == "true";
    return;
  }
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  if (!read_whole_text<uint64_t>(text, json)) read_whole_text<double>(text, json);
}

// "1,000" is one in some countries and a thousand in others.
void refuse_comma(const Value& value) {
  if (!value.json().is_string() || value.text().find(',') == std::string::npos) return;
  value.expected("a number without commas, as in 0.5 or 1000");
}

// Moves the members, which the library's own growth would copy with all that they hold.
void make_room(Json::object_t& object, size_t members) {
  if (object.capacity() >= members) return;
  Json::object_t larger;
  larger.reserve(members);
  for (auto& [key, value] : object) larger.emplace_back(key, std::move(value));
  object.swap(larger);
}

std::string as_typed(const Json& value) { return boost::replace_all_copy(value.dump(), ",", ", "); }

bool is_in_range(double number, const KeyRule& rule) {
  const double least = rule.least.is_null() ? -HUGE_VAL : rule.least.get<double>();
  const double most = rule.most.is_null() ? HUGE_VAL : rule.most.get<double>();
  return (rule.above ? number > least : number >= least) &&
         (rule.below ? number < most : number <= most) &&
         (!rule.whole || number == std::floor(number));
}

// As " from 1 to 16" or " above 0".
std::string range_text(const KeyRule& rule) {
  const std::string least = rule.least.dump();
  if (rule.most.is_null()) return rule.above ? " above " + least : " of " + least + " or more";
  return fmt::format(" from {}{} to {}{}", rule.above ? "above " : "", least,
                     rule.below ? "below " : "", rule.most.dump());
}

}  // namespace

std::string suggest(const std::string& word, const Names& names) {
  const std::string start = word.substr(0, 80);
  const auto distance = [&](const std::string& name) { return edit_distance(start, name); };
  const auto nearest = std::min_element(names.begin(), names.end(), [&](auto& one, auto& other) {
    return distance(one) < distance(other);
  });
  const bool near = distance(*nearest) <= 1 + nearest->size() / 3;
  return fmt::format("{} The choices are: {}.",
                     near ? fmt::format(" Did you mean \"{}\"?", *nearest) : "",
                     fmt::join(names, ", "));
}

void Value::fail(const std::string& problem) const {
  throw InputError(path_.empty() ? problem : fmt::format("{:.120}: {}", path_, problem));
}

void Value::expected(const std::string& wanted) const {
  fail(fmt::format("expected {}, but found {:.80}", wanted,
                   json_.dump(-1, ' ', true, Json::error_handler_t::replace)));
}

const KeyRule& Value::anything() {
  static const KeyRule rule;
  return rule;
}

double Value::any_number() const {
  unquote(json_);
  if (json_.is_array() || (json_.is_object() && json_.contains("from"))) {
    expected("one number (several values belong in \"scan\")");
  }
  refuse_comma(*this);
  if (!json_.is_number()) expected("a number, such as 0.5");
  const double number = json_.get<double>() + 0.0;  // Adding 0 turns -0 into 0.
  const bool whole = number == std::floor(number) && std::abs(number) < 0x1p53;
  json_ = whole ? Json(static_cast<int64_t>(number)) : Json(number);
  return number;
}

double Value::number() const {
  const double number = any_number();
  if (is_in_range(number, rule_)) return number;
  if (!rule_.out_of_range.empty()) fail(rule_.out_of_range);
  expected((rule_.whole ? "a whole number" : "a number") + range_text(rule_));
}

uint64_t Value::count() const {
  unquote(json_);
  refuse_comma(*this);
  const uint64_t least = rule_.least;
  const uint64_t most = rule_.most;
  if (json_.is_number_float() && any_number() >= 0x1p53 && any_number() < static_cast<double>(most))
    expected("all digits written out, since a number this large may have lost some");
  const bool counts = json_.is_number_unsigned() ||
                      (json_.is_number() && any_number() >= 0 && json_.is_number_integer());
  if (!counts || json_.get<uint64_t>() < least || json_.get<uint64_t>() > most)
    expected("a whole number" + range_text(rule_));
  return json_.get<uint64_t>();
}

bool Value::flag() const {
  unquote(json_);
  if (!json_.is_boolean()) expected("true or false");
  return json_.get<bool>();
}

std::string Value::text() const {
  if (!json_.is_string()) expected("text in quotes");
  auto text = json_.get<std::string>();
  if (text.find('\0') != std::string::npos) expected("text without a zero byte");
  return text;
}

bool Value::is_word(const std::string& word) const {
  if (!json_.is_string()) return false;
  auto& written = json_.get_ref<std::string&>();
  if (written != word && lower_case(boost::trim_copy(written)) != lower_case(word)) return false;
  written = word;
  return true;
}

size_t Value::choice(const Names& names) const {
  for (size_t index = 0; index < names.size(); ++index) {
    if (is_word(names[index])) return index;
  }
  if (!json_.is_string()) expected(fmt::format("one of \"{}\"", fmt::join(names, "\", \"")));
  fail(fmt::format("\"{:.80}\" is not known.{}", text(), suggest(lower_case(text()), names)));
}

std::vector<Value> Value::list() const {
  if (!json_.is_array() || !is_in_range(static_cast<double>(json_.size()), rule_)) {
    const std::string length = rule_.least == rule_.most
                                   ? rule_.most.dump()
                                   : rule_.least.dump() + " to " + rule_.most.dump();
    expected(fmt::format("a list{}, such as {}",
                         rule_.most.is_null() ? "" : " of " + length + " entries",
                         as_typed(rule_.example)));
  }
  std::vector<Value> elements;
  for (Json& element : json_) {
    elements.emplace_back(element, fmt::format("{}.{}", path_, elements.size()),
                          rule_.entries.empty() ? anything() : rule_.entries[0]);
  }
  return elements;
}

Section::Section(const Value& value, const KeyRule& rule, const Names& other_keys)
    : Value(value.json(), value.path(), rule) {
  if (!json_.is_object())
    expected(fmt::format("an object with keys among {}", fmt::join(rule.key_names(), ", ")));
  auto& members = json_.get_ref<Json::object_t&>();
  for (const auto& [key, member] : members) {
    if (std::ranges::find(rule.keys, key, &KeyRule::name) != rule.keys.end()) continue;
    Names names = rule.key_names();
    names.insert(names.end(), other_keys.begin(), other_keys.end());
    fail(key, "unknown key." + suggest(key, names));
  }
  make_room(members, rule.keys.size());
}

const KeyRule& Section::rule_for(const std::string& key) const {
  const auto found = std::ranges::find(rule_.keys, key, &KeyRule::name);
  if (found != rule_.keys.end()) return *found;
  throw std::logic_error("schema/run.schema.json lacks the key " + path_of(key));
}

Value Section::operator[](const std::string& key) const {
  const KeyRule& rule = rule_for(key);
  if (has(key)) return {json_[key], path_of(key), rule};
  if (!rule.fallback.is_null()) return get(key, rule.fallback);
  const Json example = rule.choices.empty() ? rule.example : Json(rule.choices[0]);
  fail(key, fmt::format("is missing; add it, as in \"{}\": {}", key, as_typed(example)));
}

Value Section::get(const std::string& key, Json fallback) const {
  auto& members = json_.get_ref<Json::object_t&>();
  return {members.emplace(key, std::move(fallback)).first->second, path_of(key), rule_for(key)};
}

void Section::fail(const std::string& key, const std::string& problem) const {
  throw InputError(fmt::format("{:.120}: {}", path_of(key), problem));
}

}  // namespace phisweep
