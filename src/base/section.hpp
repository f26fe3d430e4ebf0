// Reads the values of a run file, each by its rule in the table of keys.
#pragma once

#include "base/key_rule.hpp"
#include "phisweep/errors.hpp"

namespace phisweep {

// " Did you mean ...?" where one of the names is near, and a list of them.
std::string suggest(const std::string& word, const Names& names);

// A value, with its dotted path for messages. Reading it checks it against its rule, and rewrites
// it in its canonical form, so that a run file that has been read holds the resolved settings.
class Value {
 public:
  Value(Json& json, std::string path, const KeyRule& rule = anything())
      : json_(json), path_(std::move(path)), rule_(rule) {}

  [[noreturn]] void fail(const std::string& problem) const;
  [[noreturn]] void expected(const std::string& wanted) const;

  [[nodiscard]] Json& json() const { return json_; }
  [[nodiscard]] const std::string& path() const { return path_; }

  [[nodiscard]] double number() const;
  [[nodiscard]] uint64_t count() const;  // its rule must have a minimum and a maximum
  [[nodiscard]] int small_count() const { return static_cast<int>(count()); }
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_word(const std::string& word) const;
  [[nodiscard]] bool is_automatic() const { return rule_.automatic && is_word("auto"); }
  // The value's place among the names. An enum that is cast from it must have the same order.
  [[nodiscard]] size_t choice(const Names& names) const;
  [[nodiscard]] size_t choice() const { return choice(rule_.choices); }
  [[nodiscard]] std::vector<Value> list() const;

 protected:
  static const KeyRule& anything();
  [[nodiscard]] double any_number() const;

  Json& json_;
  std::string path_;
  const KeyRule& rule_;
};

// An object. A key that its rule lacks is an InputError, which may suggest `other_keys` too.
class Section : public Value {
 public:
  Section(const Value& value, const KeyRule& rule, const Names& other_keys = {});

  [[nodiscard]] bool has(const std::string& key) const { return json_.contains(key); }
  // An absent key is given its default, and is an InputError if it has none.
  Value operator[](const std::string& key) const;
  // For a default that depends on other keys.
  Value get(const std::string& key, Json fallback) const;  // NOLINT(modernize-use-nodiscard)
  [[nodiscard]] Section section(const std::string& key) const {
    return {get(key, Json::object()), rule_for(key)};
  }

  using Value::fail;
  [[noreturn]] void fail(const std::string& key, const std::string& problem) const;

 private:
  [[nodiscard]] const KeyRule& rule_for(const std::string& key) const;
  [[nodiscard]] std::string path_of(const std::string& key) const {
    return path_.empty() ? key : path_ + '.' + key;
  }
};

}  // namespace phisweep
