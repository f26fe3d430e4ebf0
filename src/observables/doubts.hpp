// A warning is a reason to doubt a point's results, and reads "code: reason". The codes are listed
// here alone: the Python package reads them from the warnings. All else that a reader of the
// results should know is a remark.
#pragma once

#include "phisweep/summary.hpp"

namespace phisweep {

// docs/results.md says when each is given.
namespace doubt {
inline constexpr std::string_view unfinished = "unfinished";
inline constexpr std::string_view not_thermalised = "not thermalised";
inline constexpr std::string_view metastable = "may be metastable";
inline constexpr std::string_view replicas_disagree = "replicas disagree";
inline constexpr std::string_view axes_disagree = "axes disagree";
inline constexpr std::string_view short_series = "short series";
inline constexpr std::string_view round_trips = "round trips";
inline constexpr std::string_view virial = "virial";
inline constexpr std::string_view acceptance = "acceptance";
inline constexpr std::string_view target_missed = "target missed";
inline constexpr std::string_view not_equilibrium = "not equilibrium";
inline constexpr std::string_view rounding = "rounding";
inline constexpr std::string_view particles = "particles";
inline constexpr std::string_view edge = "edge";
inline constexpr std::string_view not_converged = "not converged";
inline constexpr std::string_view not_conserved = "not conserved";
inline constexpr std::string_view saddle = "saddle";
inline constexpr std::string_view time_step = "time step";
inline constexpr std::string_view aliased = "aliased";
inline constexpr std::string_view damaged = "damaged";
inline constexpr std::string_view start = "start";
// Of a caveat from a user's observable that names no code.
inline constexpr std::string_view other = "other";
}  // namespace doubt

inline std::string warning_text(std::string_view code, std::string_view reason) {
  return std::string(code).append(": ").append(reason);
}

inline std::string warning_of_cap() {
  return warning_text(doubt::not_thermalised,
                      "it reached schedule.max_thermalisation before the chains had settled; raise "
                      "that, or use a faster update");
}

// These add a text unless it is there already.
void warn(Summary& summary, const std::string& warning);
void warn(Summary& summary, std::string_view code, std::string_view reason);
void remark(Summary& summary, const std::string& text);

// The codes of a summary's warnings, each once.
std::vector<std::string> doubts_of(const Summary& summary);

// Sorts the warnings of release 0.1.0, which had no remarks, into warnings and remarks.
void sort_released_warnings(Summary& summary);

}  // namespace phisweep
