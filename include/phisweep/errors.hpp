#pragma once

#include <stdexcept>

namespace phisweep {

// A mistake that the user can mend. The message names the key and says how. Any other exception
// is a failure of the machine or of the program.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace phisweep
