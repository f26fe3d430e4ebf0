#include "config/json_text.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <set>

#include "phisweep/errors.hpp"

namespace phisweep {
namespace {

constexpr size_t max_file_bytes = 1 << 20;
constexpr int max_nesting = 32;
constexpr size_t max_keys = 1000;

std::string as_utf8(std::string_view bytes) {
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return std::string(bytes);
  std::string input(bytes);
  std::string text(2 * bytes.size(), '\0');
  char* from = input.data();
  char* to = text.data();
  size_t from_left = input.size();
  size_t to_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &from, &from_left, &to, &to_left);
  iconv_close(converter);
  if (from_left > 0) throw InputError("the text is not valid UTF-16; save it as UTF-8");
  text.resize(text.size() - to_left);
  return text;
}

// The index of the last character of the string or comment that starts at `at`, or `at`.
size_t end_of_token(const std::string& text, size_t at) {
  if (text[at] == '"') {
    for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
  } else if (text.compare(at, 2, "//") == 0) {
    at = std::min(text.find_first_of("\r\n", at), text.size());
  } else if (text.compare(at, 2, "/*") == 0) {
    at = std::min(text.find("*/", at + 2), text.size()) + 1;
  }
  return at;
}

// Blanks keep the positions that error messages give.
void blank_trailing_commas(std::string& text) {
  size_t previous = 0;
  bool trailing = false;
  for (size_t at = 0; at < text.size(); at = end_of_token(text, at) + 1) {
    const char letter = text[at];
    if (letter == '/' || std::isspace(static_cast<unsigned char>(letter)) != 0) continue;
    if (trailing && (letter == ']' || letter == '}')) text[previous] = ' ';
    trailing = letter == ',' && text[previous] != '[' && text[previous] != '{';
    previous = at;
  }
}

}  // namespace

std::string lower_case(std::string text) {
  std::transform(text.begin(), text.end(), text.begin(),
                 [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
  return text;
}

std::string canonical_key(const std::string& key) {
  std::string canonical = lower_case(key);
  if (canonical.ends_with("thermalization")) canonical[canonical.size() - 6] = 's';
  return canonical;
}

namespace {

Json with_canonical_keys(Json value) {
  if (value.is_array()) {
    for (Json& element : value) element = with_canonical_keys(std::move(element));
  }
  if (!value.is_object()) return value;
  Json renamed = Json::object();
  for (const auto& [key, element] : value.items()) {
    renamed[canonical_key(key)] = with_canonical_keys(std::move(element));
  }
  return renamed;
}

}  // namespace

Json parse_json(std::string_view bytes) {
  std::string text = as_utf8(bytes);
  blank_trailing_commas(text);
  std::vector<std::set<std::string>> open_objects;
  const auto inspect = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > max_nesting) {
      throw InputError(fmt::format("brackets are nested more than {} deep", max_nesting));
    }
    if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) open_objects.pop_back();
    if (event != Json::parse_event_t::key) return true;
    if (!open_objects.back().insert(canonical_key(parsed.get<std::string>())).second) {
      throw InputError(fmt::format("the key {} is given twice; remove one", parsed.dump()));
    }
    if (open_objects.back().size() > max_keys) {
      throw InputError(fmt::format("an object has more than {} keys", max_keys));
    }
    return true;
  };
  try {
    return with_canonical_keys(Json::parse(text, inspect, true, true));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw InputError(
        fmt::format("not valid JSON: {:.300}", message.substr(message.find("] ") + 2)));
  }
}

std::string read_run_text(const std::filesystem::path& file) {
  std::error_code ignored;
  if (std::filesystem::is_directory(file, ignored)) throw InputError("is a folder, not a run file");
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw InputError(fmt::format("cannot be read: {}", std::strerror(errno)));
  std::string bytes(max_file_bytes + 1, '\0');
  stream.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  bytes.resize(stream.gcount());
  if (bytes.size() > max_file_bytes) {
    throw InputError("is larger than 1 MiB, the limit for a run file; use ranges in `scan`");
  }
  return bytes;
}

}  // namespace phisweep
