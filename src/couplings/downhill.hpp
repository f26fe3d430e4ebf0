// A small force does not make a minimum: the field may lie on a saddle, or far along a soft mode.
// These tests use the second derivatives of H, on the host, and share out their work to threads.
#pragma once

#include "phisweep/point.hpp"

namespace phisweep {

// Each returns a field whose H is lower by more than the point's tolerance, or nothing if it finds
// none. The descent made `steps` steps, which bounds their effort.
using FieldValues = std::vector<double>;
std::optional<FieldValues> along_soft_modes(const Point& point, const FieldValues& field,
                                            uint64_t steps);
std::optional<FieldValues> off_saddle(const Point& point, const FieldValues& field, uint64_t steps);

}  // namespace phisweep
