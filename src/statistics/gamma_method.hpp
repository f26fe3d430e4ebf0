// Errors of autocorrelated data: U. Wolff, Comput. Phys. Commun. 156 (2004) 143.
#pragma once

#include <span>

namespace phisweep {

struct MeanError {
  double variance;  // of the mean
  double tau;
  bool replicas_disagree = false;  // their means scatter far more than their own errors allow
  double window = 0;               // the last lag that was summed
};

// `deviations` are from the mean over all replicas, as [replica][time], and are overwritten.
// Replicas that disagree lengthen tau and widen the error. Needs two values or more.
MeanError gamma_method(std::span<double> deviations, int replicas);

}  // namespace phisweep
