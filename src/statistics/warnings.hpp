// What may be wrong with a point's results.
#pragma once

#include <optional>

#include "phisweep/summary.hpp"

namespace phisweep {

// A warning that casts doubt on all results begins with one of these, and a colon.
namespace doubt {
inline constexpr std::string_view not_thermalised = "not thermalised";
inline constexpr std::string_view metastable = "may be metastable";
inline constexpr std::string_view replicas_disagree = "replicas disagree";
inline constexpr std::string_view short_series = "short series";
inline constexpr std::string_view virial = "virial";
inline constexpr std::string_view acceptance = "acceptance";
inline constexpr std::string_view target_missed = "target missed";
inline constexpr std::string_view not_equilibrium = "not equilibrium";
inline constexpr std::string_view not_converged = "not converged";
inline constexpr std::string_view start = "start";
}  // namespace doubt

// The doubts that a summary's warnings raise, each once.
std::vector<std::string_view> doubts_of(const Summary& summary);

// Adds a warning, unless it is there already.
void warn(Summary& summary, const std::string& warning);
void warn(Summary& summary, std::string_view doubt, std::string_view reason);

// Whether each replica is at least 50 autocorrelation times long.
bool is_long_enough(const Summary& summary);
// The first of the point's targets that is not met.
std::optional<std::string> missed_target(const Point& point, const Summary& summary);

// These add the warnings that apply.
void check_equilibrium(Summary& summary, const Point& point, const Series& series);
void check_acceptances(Summary& summary, const Point& point);
void check_rounding(Summary& summary, const Point& point, double phi2_variance);

}  // namespace phisweep
