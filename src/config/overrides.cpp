#include <fmt/format.h>

#include "config/scan.hpp"

namespace phisweep {
namespace {

void require_utf8(const std::string& text) {
  try {
    (void)Json(text).dump();
  } catch (const Json::type_error&) {
    throw InputError("is not valid UTF-8");
  }
}

// An override's value is JSON, or else text that the shell has stripped of its quotes.
Json override_value(const std::string& text) {
  try {
    return parse_json(text);
  } catch (const InputError&) {
    if (text.find_first_of("[{\"") == 0) throw;
    return text;
  }
}

// A value that is set is no longer scanned, or the scan would silently undo it.
void stop_scanning(Json& run, const std::string& path) {
  if (!run.contains("scan")) return;
  const auto erase_from = [&](Json& product) {
    if (!product.is_object()) return;
    for (auto axis = product.begin(); axis != product.end();) {
      const std::string scanned = full_path(axis.key());
      if (path.starts_with(scanned + '.')) {
        throw InputError(fmt::format("the scan replaces all of {0}; set {0} as a whole", scanned));
      }
      axis = scanned == path ? product.erase(axis) : std::next(axis);
    }
  };
  Json& scan = run["scan"];
  erase_from(scan);
  if (scan.is_array()) std::for_each(scan.begin(), scan.end(), erase_from);
}

// A scan's keys hold dots themselves, so `path` is one key, or one key and a part of its range.
Json& in_scan(Json& product, const std::string& path) {
  const size_t dot = path.rfind('.');
  for (const auto& [key, axis] : product.items()) {
    if (full_path(key) == full_path(path)) return axis;
    if (dot != std::string::npos && axis.is_object() &&
        full_path(key) == full_path(path.substr(0, dot))) {
      return axis[path.substr(dot + 1)];
    }
  }
  return product[path];
}

}  // namespace

void apply_override(Json& run, const std::string& assignment) {
  try {
    require_utf8(assignment);
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos || equals == 0) throw InputError("write it as path=value");
    const std::string path = full_path(canonical_key(assignment.substr(0, equals)));
    Json value = override_value(assignment.substr(equals + 1));
    if (path.starts_with("scan.") && (!run.contains("scan") || run["scan"].is_object())) {
      in_scan(run["scan"], path.substr(5)) = std::move(value);
      return;
    }
    stop_scanning(run, path);
    at_path(run, path) = std::move(value);
  } catch (const InputError& error) {
    throw InputError(fmt::format("--set {:.120}: {}", assignment, error.what()));
  }
}

}  // namespace phisweep
