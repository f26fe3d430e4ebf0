// A Simulation that Python's threads share. It works without the GIL, and stops on Ctrl-C.
#pragma once

#include <mutex>

#include "base/host.hpp"
#include "base/stopwatch.hpp"
#include "driver/simulation.hpp"
#include "driver/thread_limit.hpp"
#include "python/arrays.hpp"

namespace phisweep::python {

class SharedSimulation {
 public:
  // `choice` is "auto", "cpu" or "gpu".
  SharedSimulation(const std::string& choice, int threads) : threads_(threads) {
    GpuSearch search = choice == "cpu" ? GpuSearch{} : find_gpu();
    if (!search.backend && choice == "gpu")
      throw InputError("device: " + search.why_not + R"(; use device="cpu")");
    if (!search.backend && choice == "auto" && has_nvidia_card()) {
      warnings_.push_back("this machine has an NVIDIA GPU, but phisweep uses the CPU, since " +
                          search.why_not + R"(. To do so without this warning, give device="cpu")");
    }
    device_.is_gpu = search.backend != nullptr;
    device_.backend = device_.is_gpu ? std::move(search.backend) : cpu_backend(threads);
  }

  [[nodiscard]] const Device& device() const { return device_; }

  // Gives work(simulation), which must not touch Python.
  template <class Work>
  auto read(const Work& work) {
    return locked([&] {
      make_owed_steps();
      return work(*simulation_);
    });
  }

  // The same for work(simulation, poll) that changes it. `progress` is called with the steps that
  // the chains have made, now and then.
  template <class Work>
  auto change(nb::handle progress, const Work& work) {
    return locked([&] {
      if (is_changing_)
        throw InputError("the simulation is at work, so an observable can only read it");
      make_owed_steps();
      const std::shared_ptr<void> ends(nullptr, [&](void*) { is_changing_ = false; });
      is_changing_ = true;
      Stopwatch since_poll;
      return work(simulation_, [&] {
        // Taking the GIL may mean waiting for another thread.
        if (since_poll.seconds() < 0.05) return;
        const nb::gil_scoped_acquire gil;
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        if (!progress.is_none()) progress(simulation_ ? simulation_->steps() : 0);
        since_poll = {};
      });
    });
  }

  // A launch and the wait for its end can cost more than a step. So brief ones are owed, until they
  // add up or anything else is asked.
  void step(uint64_t steps, nb::handle progress) {
    const bool is_owed = locked([&] {
      const bool can_wait = !is_changing_ && owed_steps_ + steps <= simulation_->brief_steps();
      if (can_wait) owed_steps_ += steps;
      return can_wait;
    });
    if (!is_owed) change(progress, [&](auto& held, const Poll& poll) { held->step(steps, poll); });
  }

  uint64_t steps() {
    return locked([&] { return simulation_->steps() + owed_steps_; });
  }

  std::vector<std::string> take_warnings() {
    return read([&](Simulation& simulation) {
      std::ranges::move(std::exchange(simulation.warnings, {}), std::back_inserter(warnings_));
      return std::exchange(warnings_, {});
    });
  }

 private:
  template <class Work>
  auto locked(const Work& work) -> decltype(work()) {
    const nb::gil_scoped_release without_gil;
    const std::lock_guard lock(mutex_);
    const ThreadLimit limit(threads_);
    device_.backend->attach_thread();
    return work();
  }

  void make_owed_steps() {
    if (owed_steps_ > 0) simulation_->step(std::exchange(owed_steps_, 0), [] {});
  }

  int threads_;
  Device device_;
  std::vector<std::string> warnings_;
  std::unique_ptr<Simulation> simulation_;
  std::recursive_mutex mutex_;  // An observable in Python reads the fields during a run.
  bool is_changing_ = false;
  uint64_t owed_steps_ = 0;
};

}  // namespace phisweep::python
