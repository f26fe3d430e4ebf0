#include "base/json_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <iconv.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>

#include "phisweep/errors.hpp"

namespace phisweep {
namespace {

constexpr size_t max_file_bytes = 1 << 20;
constexpr size_t max_nesting = 32;
constexpr size_t max_keys = 1000;

// JSON begins with an ASCII character, so without a byte-order mark a zero byte gives UTF-16 away.
const char* utf16_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) return "UTF-16";
  if (bytes.size() < 2 || (bytes[0] == 0) == (bytes[1] == 0)) return nullptr;
  return bytes[0] == 0 ? "UTF-16BE" : "UTF-16LE";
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

// As an editor counts it, with any kind of line end.
size_t line_at(std::string_view text, size_t place) {
  size_t line = 1;
  for (size_t at = 0; at < std::min(place, text.size()); ++at) {
    if (text[at] == '\n' || (text[at] == '\r' && !text.substr(at).starts_with("\r\n"))) ++line;
  }
  return line;
}

// For habits from other languages and from word processors. `rest` begins where parsing failed.
std::string_view syntax_hint(std::string_view rest) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 11> hints{
      {{"#", "a comment begins with //"},
       {"'", "text stands in double quotes"},
       {"“", "use straight double quotes"},
       {"”", "use straight double quotes"},
       {"−", "use a hyphen for the minus sign"},
       {"\u00A0", "replace the non-breaking space by a plain one"},
       {"```", "remove the lines with ```"},
       {".", "a number needs a digit before its point"},
       {"+", "a number has no + before it"},
       {"NaN", "numbers must be finite"},
       {"Infinity", "numbers must be finite"}}};
  for (const auto& [start, hint] : hints) {
    if (rest.starts_with(start)) return hint;
  }
  return {};
}

// As in {"gamma": 0,5}, where parsing fails at the 5.
bool is_after_decimal_comma(std::string_view text, size_t place) {
  constexpr std::string_view digits = "0123456789";
  const size_t comma = text.find_last_not_of(digits, place);
  return comma > 0 && comma < place && text[comma] == ',' &&
         digits.find(text[comma - 1]) != std::string_view::npos;
}

// Builds the value from the library's parsing events. Its own builder keeps the last of two equal
// keys, and with a callback it takes quadratic time.
class Builder final : public Json::json_sax_t {
 public:
  explicit Builder(const std::string& text) : text_(text), stream_(text) {}

  Json build() {
    Json::sax_parse(stream_, this, Json::input_format_t::json, true, true);
    return std::move(open_[0].values.at(0));
  }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string&) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(Json::binary_t&) override { return false; }
  bool start_array(size_t) override { return open(); }
  bool start_object(size_t) override { return open(); }
  bool end_array() override { return close(std::move(open_.back().values)); }

  bool key(std::string& written) override {
    Bracket& object = open_.back();
    if (!object.distinct.insert(object.keys.emplace_back(canonical_key(written))).second) {
      fail(fmt::format("{:.120} is given twice; remove one", path()));
    }
    if (object.keys.size() > max_keys) {
      fail(fmt::format("an object has more than {} keys", max_keys));
    }
    return true;
  }

  bool end_object() override {
    Bracket& object = open_.back();
    Json::object_t members;
    members.reserve(object.keys.size());
    for (size_t index = 0; index < object.keys.size(); ++index) {
      members.emplace_back(std::move(object.keys[index]), std::move(object.values[index]));
    }
    return close(std::move(members));
  }

  bool parse_error(size_t read, const std::string&, const Json::exception& error) override {
    const size_t place = std::min(read - 1, text_.size());
    std::string_view cause = syntax_hint(std::string_view(text_).substr(place));
    if (!open_.back().keys.empty() && is_after_decimal_comma(text_, place)) {
      cause = "write a number without commas, as in 0.5 or 1000";
    } else if (cause.empty()) {
      // The library begins with its error code and, for syntax, its own count of lines.
      cause = error.what();
      const size_t syntax = cause.find(" - ");
      cause.remove_prefix(syntax == std::string::npos ? cause.find("] ") + 2 : syntax + 3);
    }
    throw InputError(fmt::format("line {}: not valid JSON{}{:.120}: {:.200}", line_at(text_, place),
                                 path().empty() ? "" : " at or after ", path(), cause));
  }

 private:
  struct Bracket {
    std::vector<std::string> keys;  // none in a list
    std::set<std::string> distinct;
    Json::array_t values;
  };

  bool add(Json value) {
    open_.back().values.push_back(std::move(value));
    return true;
  }

  bool open() {
    if (open_.size() > max_nesting) {
      fail(fmt::format("brackets are nested more than {} deep", max_nesting));
    }
    open_.emplace_back();
    return true;
  }

  bool close(Json value) {
    open_.pop_back();
    return add(std::move(value));
  }

  [[nodiscard]] std::string path() const {
    std::vector<std::string_view> keys;
    for (const Bracket& bracket : open_) {
      if (!bracket.keys.empty()) keys.emplace_back(bracket.keys.back());
    }
    return fmt::format("{}", fmt::join(keys, "."));
  }

  [[noreturn]] void fail(const std::string& problem) {
    throw InputError(fmt::format("line {}: {}", line_at(text_, stream_.tellg()), problem));
  }

  const std::string& text_;
  std::istringstream stream_;
  std::vector<Bracket> open_{1};  // the first takes the whole value
};

}  // namespace

std::string as_utf8(std::string_view bytes) {
  std::string input(bytes);
  const char* encoding = utf16_encoding(bytes);
  if (encoding == nullptr) return input;
  std::string text(2 * bytes.size(), '\0');
  char* from = input.data();
  char* to = text.data();
  size_t from_left = input.size();
  size_t to_left = text.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    throw InputError("this machine cannot convert UTF-16; save the file as UTF-8");
  }
  iconv(converter, &from, &from_left, &to, &to_left);
  iconv_close(converter);
  if (from_left > 0) throw InputError("the text is not valid UTF-16; save it as UTF-8");
  text.resize(text.size() - to_left);
  return text;
}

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

Json parse_json(std::string_view bytes) {
  std::string text = as_utf8(bytes);
  // The library would take a zero byte for the end, and ignore what follows.
  if (const size_t zero = text.find('\0'); zero != std::string::npos) {
    throw InputError(fmt::format("line {}: holds a zero byte; save the file as plain text in UTF-8",
                                 line_at(text, zero)));
  }
  blank_trailing_commas(text);
  return Builder(text).build();
}

std::string read_run_text(const std::filesystem::path& file) {
  std::error_code ignored;
  if (std::filesystem::is_directory(file, ignored)) throw InputError("is a folder, not a run file");
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw InputError(fmt::format("cannot be read: {}", std::strerror(errno)));
  std::string bytes(max_file_bytes + 1, '\0');
  stream.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  bytes.resize(stream.gcount());
  if (bytes.empty()) throw InputError("is empty");
  if (bytes.size() > max_file_bytes) {
    throw InputError("is larger than 1 MiB, the limit for a run file; use ranges in `scan`");
  }
  return bytes;
}

}  // namespace phisweep
