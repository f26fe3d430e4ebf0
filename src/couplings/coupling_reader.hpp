#pragma once

#include "couplings/coupling.hpp"

namespace phisweep {

// Reads the `couplings` of run files. Points with equal couplings share one object.
class CouplingReader {
 public:
  // Null for an empty list. Throws InputError if a value at any site is not finite, or too large.
  std::shared_ptr<const Couplings> read(const Value& list, const CouplingContext& context);

 private:
  std::map<std::string, std::shared_ptr<const Couplings>> known_;
};

}  // namespace phisweep
