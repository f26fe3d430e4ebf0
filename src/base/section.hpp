#pragma once

#include <optional>
#include <vector>

#include "base/json_text.hpp"
#include "phisweep/errors.hpp"

namespace phisweep {

using Names = std::vector<std::string>;

// " Did you mean ...?" where one of the names is near, and a list of them.
std::string suggest(const std::string& word, const Names& names);

// A value of a run file, and its dotted path for messages. Reading it rewrites it in its canonical
// form, so that a run file that has been read is also resolved.
class Value {
 public:
  Value(Json& json, std::string path) : json_(json), path_(std::move(path)) {}

  [[noreturn]] void fail(const std::string& problem) const;
  [[noreturn]] void expected(const std::string& wanted) const;

  [[nodiscard]] Json& json() const { return json_; }
  [[nodiscard]] const std::string& path() const { return path_; }

  [[nodiscard]] double number() const;
  [[nodiscard]] double positive_number() const;
  [[nodiscard]] uint64_t count(uint64_t least, uint64_t most) const;
  [[nodiscard]] int small_count(int least, int most) const {
    return static_cast<int>(count(least, most));
  }
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_word(const std::string& word) const;
  // The index of the name that the value is.
  [[nodiscard]] size_t choice(const Names& names) const;
  [[nodiscard]] std::vector<Value> list(const std::string& example) const;

 private:
  Json& json_;
  std::string path_;
};

// An object of a run file. Any key beyond those named is an InputError.
class Section {
 public:
  Section(const Value& value, const Names& keys);

  [[nodiscard]] bool has(const std::string& key) const { return json_.contains(key); }
  [[nodiscard]] Value required(const std::string& key, const std::string& example) const;
  [[nodiscard]] Value get(const std::string& key, Json fallback) const;
  [[nodiscard]] Section section(const std::string& key, const Names& keys) const {
    return {get(key, Json::object()), keys};
  }
  [[noreturn]] void fail(const std::string& key, const std::string& problem) const;

 private:
  [[nodiscard]] std::string path_of(const std::string& key) const {
    return path_.empty() ? key : path_ + '.' + key;
  }

  Json& json_;
  std::string path_;
};

}  // namespace phisweep
