// Errors of autocorrelated data, by the method of U. Wolff, Comput. Phys. Commun. 156 (2004) 143.
// Lags are summed in pairs, after C. Geyer, Statist. Sci. 7 (1992) 473, and the tail of the slowest
// mode is added, after S. Schaefer, R. Sommer and F. Virotta, Nucl. Phys. B 845 (2011) 93.
#pragma once

#include <span>

namespace phisweep {

struct MeanError {
  double variance;                 // of the mean
  double tau;                      // below 0.5 for anticorrelated values
  bool replicas_disagree = false;  // their means scatter far more than their own errors allow
  double window = 0;               // the number of lags that were summed
};

struct ErrorMethod {
  // The longest tau of any column, or 0. That mode may have a faint share in all the others.
  double slowest_tau = 0;
  // Wolff's method alone, by which the stopping rules of chain version 1 must go on deciding.
  bool plain = false;
};

// `deviations` are from the mean over all replicas, as [replica][time], and are overwritten.
// Replicas that scatter too much lengthen tau and widen the error. Needs two values or more.
MeanError gamma_method(std::span<double> deviations, int replicas, ErrorMethod method = {});

}  // namespace phisweep
