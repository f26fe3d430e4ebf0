// Stands in for MPI in a build without it.
#include "parallel/communicator.hpp"
#include "phisweep/errors.hpp"

namespace phisweep {

std::unique_ptr<Communicator> join_launched_ranks() {
  throw InputError(
      "this build has no MPI support, so it cannot run on several ranks; install MPI and build it "
      "again, or start it without mpirun");
}

}  // namespace phisweep
