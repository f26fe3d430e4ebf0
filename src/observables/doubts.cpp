#include "observables/doubts.hpp"

#include <utility>

namespace phisweep {
namespace {

void add_once(std::vector<std::string>& texts, std::string_view text) {
  if (std::ranges::find(texts, text) == texts.end()) texts.emplace_back(text);
}

std::string_view code_of(std::string_view warning) {
  const size_t end = warning.find(": ");
  return end == std::string_view::npos ? doubt::other : warning.substr(0, end);
}

}  // namespace

void warn(Summary& summary, const std::string& warning) { add_once(summary.warnings, warning); }

void warn(Summary& summary, std::string_view code, std::string_view reason) {
  warn(summary, warning_text(code, reason));
}

void remark(Summary& summary, const std::string& text) { add_once(summary.remarks, text); }

std::vector<std::string> doubts_of(const Summary& summary) {
  std::vector<std::string> codes;
  for (const std::string& warning : summary.warnings) add_once(codes, code_of(warning));
  return codes;
}

void sort_released_warnings(Summary& summary) {
  constexpr std::array remark_phrases{" is null ",           " are null", "can oscillate",
                                      "depends on the step", "the gauge", "under 2 tau"};
  for (const std::string& text : std::exchange(summary.warnings, {})) {
    const auto has = [&](const char* phrase) { return text.find(phrase) != std::string::npos; };
    std::ranges::any_of(remark_phrases, has) ? remark(summary, text) : warn(summary, text);
  }
}

}  // namespace phisweep
