// The table of run-file keys. It is schema/run.schema.json, which is compiled into the library, so
// the program and users' editors go by the same names, defaults and limits.
#pragma once

#include <vector>

#include "base/json_text.hpp"

namespace phisweep {

using Names = std::vector<std::string>;

// What the schema says of one key. What it does not say is null or empty.
struct KeyRule {
  std::string name{};
  Json fallback{};             // "default"
  Json example{};              // the first of "examples"
  Json least{}, most{};        // of a number, or of the length of a list
  bool above = false;          // `least` itself is excluded
  bool below = false;          // `most` itself is excluded
  bool whole = false;          // "multipleOf": 1
  bool automatic = false;      // it may be "auto"
  std::string out_of_range{};  // "errorMessage"
  Names choices{};
  std::vector<KeyRule> keys{};     // of an object
  std::vector<KeyRule> entries{};  // one rule, for all entries of a list

  [[nodiscard]] Names key_names() const;
};

// One of the schema's "definitions", or "run" for the top level of a run file.
const KeyRule& rule_of(const std::string& definition);

// For a file of another kind, from a schema that may refer to those definitions.
KeyRule rule_from(const Json& schema);

}  // namespace phisweep
