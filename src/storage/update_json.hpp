// The options of all updaters as summaries and checkpoints store them: by their run-file keys.
#pragma once

#include "base/json_text.hpp"
#include "chain/updater.hpp"

namespace phisweep {

// An option that is still "auto" (0) is left out, but a count of 0 passes is written.
inline Json to_json(const Update& update) {
  Json json = Json::object();
  for_each_option([&](const Updater& updater, const char* key, auto member) {
    if (update.*member != 0 || std::string_view(updater.key).ends_with(std::string(".") + key))
      json[key] = update.*member;
  });
  return json;
}

// Takes the options that it knows out of `json`.
inline Update take_update(Json& json) {
  Update update;
  for_each_option([&]<class Number>(const Updater&, const char* key, Number Update::*member) {
    update.*member = json.value(key, Number{0});
    json.erase(key);
  });
  return update;
}

}  // namespace phisweep
