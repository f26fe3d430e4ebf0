// The only file that calls MPI. All calls hold one lock, so MPI_THREAD_SERIALIZED is enough.
#include "parallel/communicator.hpp"

#include "base/host.hpp"

#include <mpi.h>
#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <cstdio>
#include <mutex>
#include <stdexcept>

namespace phisweep {
namespace {

constexpr size_t most_bytes = 1 << 30;  // MPI counts in int.

std::mutex mpi_mutex;

bool is_cuda_aware() {
  if (const auto forced = number_in_environment("PHISWEEP_CUDA_AWARE_MPI")) return *forced != 0;
    // Before version 5, the query only tells how Open MPI was built, not what its transports can
    // do.
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT && OMPI_MAJOR_VERSION >= 5
  return MPIX_Query_cuda_support() != 0;
#else
  return false;
#endif
}

class MpiRequests final : public Request {
 public:
  MpiRequests(Channel channel, const std::vector<PeerBytes>& sends,
              const std::vector<PeerBytes>& receives) {
    const std::lock_guard lock(mpi_mutex);
    for (const PeerBytes& message : receives) add(MPI_Irecv, channel, message);
    for (const PeerBytes& message : sends) add(MPI_Isend, channel, message);
  }
  MpiRequests(const MpiRequests&) = delete;
  MpiRequests& operator=(const MpiRequests&) = delete;

  // Requests are left only after a failure. They are cancelled, as their buffers will be freed.
  ~MpiRequests() override {
    const std::lock_guard lock(mpi_mutex);
    for (MPI_Request& request : requests_) {
      if (request == MPI_REQUEST_NULL) continue;
      MPI_Cancel(&request);
      MPI_Request_free(&request);
    }
  }

  bool done() override {
    const std::lock_guard lock(mpi_mutex);
    int all = 0;
    MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &all, MPI_STATUSES_IGNORE);
    return all != 0;
  }

 private:
  template <class Begin>
  void add(const Begin& begin, Channel channel, const PeerBytes& message) {
    for (size_t at = 0; at < message.bytes.size(); at += most_bytes) {
      begin(message.bytes.data() + at,
            static_cast<int>(std::min(most_bytes, message.bytes.size() - at)), MPI_BYTE,
            message.peer, static_cast<int>(channel), MPI_COMM_WORLD, &requests_.emplace_back());
    }
  }

  std::vector<MPI_Request> requests_;
};

// MPI's own errors end the job, as they do by default.
class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (provided < MPI_THREAD_SERIALIZED)
      finalize_and_throw("this MPI does not offer MPI_THREAD_SERIALIZED; use one that does");
    const Launch launch = launched();
    const char* const unsuited =
        "the launcher does not suit the MPI that this was built with; use that MPI's mpirun, or "
        "srun --mpi=pmix";
    // Told of no size, rank 0 cannot notice, so the others must speak.
    if (!launch.ranks && launch.rank != rank) abort(unsuited);
    if (ranks != launch.ranks.value_or(ranks)) finalize_and_throw(unsuited);
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local_rank);
    MPI_Comm_size(node, &local_ranks);
    MPI_Comm_free(&node);
    reaches_device_memory = is_cuda_aware();
  }
  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;
  ~MpiCommunicator() override { MPI_Finalize(); }

  std::unique_ptr<Request> start(Channel channel, const std::vector<PeerBytes>& sends,
                                 const std::vector<PeerBytes>& receives) override {
    return std::make_unique<MpiRequests>(channel, sends, receives);
  }

  std::optional<int> probe(Channel channel, int from) override {
    const std::lock_guard lock(mpi_mutex);
    int found = 0;
    MPI_Status status{};
    // The first probe may only make MPI take in the message that the second one then finds.
    for (int attempt = 0; attempt < 2 && found == 0; ++attempt) {
      MPI_Iprobe(from == any_rank ? MPI_ANY_SOURCE : from, static_cast<int>(channel),
                 MPI_COMM_WORLD, &found, &status);
    }
    return found != 0 ? std::optional(status.MPI_SOURCE) : std::nullopt;
  }

  [[noreturn]] void abort(const std::string& message) override {
    const std::lock_guard lock(mpi_mutex);
    std::fprintf(stderr, "error: %s\n", message.c_str());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    std::_Exit(EXIT_FAILURE);
  }

 private:
  [[noreturn]] static void finalize_and_throw(const char* reason) {
    MPI_Finalize();
    throw std::runtime_error(reason);
  }
};

}  // namespace

std::unique_ptr<Communicator> join_launched_ranks() { return std::make_unique<MpiCommunicator>(); }

}  // namespace phisweep
