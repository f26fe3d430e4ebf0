#pragma once

#include "couplings/coupling.hpp"

namespace phisweep {

// Reads the `couplings` of run files. Points with the same ones share them.
class CouplingReader {
 public:
  // Null for an empty list. Every value of the tables is tested once.
  std::shared_ptr<const Couplings> read(const Value& list, const CouplingContext& context);

 private:
  std::map<std::string, std::shared_ptr<const Couplings>> known_;
};

}  // namespace phisweep
