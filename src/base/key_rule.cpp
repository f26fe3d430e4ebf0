#include "base/key_rule.hpp"

#include <map>

namespace phisweep {
namespace {

const Json& run_schema() {
  static const Json schema = Json::parse(
#include "run_schema.inc"
  );
  return schema;
}

// References and alternatives all go into the one rule.
void add_keywords(KeyRule& rule, const Json& schema) {
  for (const auto& [word, value] : schema.items()) {
    if (word == "$ref") {
      add_keywords(rule, run_schema().at(Json::json_pointer(value.get<std::string>().substr(1))));
    } else if (word == "anyOf" || word == "allOf") {
      for (const Json& part : value) add_keywords(rule, part);
    } else if (word == "properties") {
      for (const auto& [name, part] : value.items())
        rule.keys.emplace_back(rule_from(part)).name = name;
    } else if (word == "enum") {
      for (const Json& choice : value) {
        if (choice.is_string()) rule.choices.push_back(choice);
      }
    }
    if (word == "items") rule.entries = {rule_from(value)};
    if (word == "default") rule.fallback = value;
    if (word == "examples") rule.example = value.at(0);
    if (word == "errorMessage") rule.out_of_range = value;
    if (word == "minimum" || word == "exclusiveMinimum" || word == "minItems") rule.least = value;
    if (word == "maximum" || word == "exclusiveMaximum" || word == "maxItems") rule.most = value;
    rule.above |= word == "exclusiveMinimum";
    rule.below |= word == "exclusiveMaximum";
    rule.automatic |= word == "const" && value == "auto";
    rule.whole |= word == "multipleOf";
  }
}

}  // namespace

Names KeyRule::key_names() const {
  Names names;
  for (const KeyRule& key : keys) {
    if (key.name != "$schema") names.push_back(key.name);
  }
  return names;
}

KeyRule rule_from(const Json& schema) {
  KeyRule rule;
  add_keywords(rule, schema);
  return rule;
}

const KeyRule& rule_of(const std::string& definition) {
  static const auto rules = [] {
    std::map<std::string, KeyRule> all{{"run", rule_from(run_schema())}};
    for (const auto& [name, part] : run_schema()["definitions"].items())
      all[name] = rule_from(part);
    return all;
  }();
  const auto found = rules.find(definition);
  if (found != rules.end()) return found->second;
  throw std::logic_error("schema/run.schema.json does not define " + definition);
}

}  // namespace phisweep
