#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string_view>

namespace phisweep {

// Keeps the order of keys, which in a scan says which one varies slowest.
using Json = nlohmann::ordered_json;

// Reads JSON as people save it: UTF-8 or UTF-16, with comments and trailing commas. Keys come back
// as canonical_key() gives them, and a repeated one is an InputError.
Json parse_json(std::string_view bytes);
std::string read_run_text(const std::filesystem::path& file);
// Converts UTF-16, and leaves any other text as it is.
std::string as_utf8(std::string_view bytes);

std::string lower_case(std::string text);
// In lower case and British spelling.
std::string canonical_key(const std::string& key);

}  // namespace phisweep
