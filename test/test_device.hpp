// The CPU, made to look like a small device that counts its work and may fail.
#pragma once

#include <functional>

#include "base/file.hpp"
#include "support.hpp"

namespace support {

class TestDevice final : public phisweep::Backend {
 public:
  using Chains = std::span<const phisweep::Chain>;

  explicit TestDevice(int chains) : chains_(chains) {}

  int64_t memory = int64_t{1} << 32;
  // All include pilots.
  mutable uint64_t chain_steps = 0, measurements = 0;
  std::function<void(uint64_t steps_done, phisweep::Samples&)> after_sampling = [](auto, auto&) {};

  [[nodiscard]] std::string name() const override { return cpu_->name(); }
  [[nodiscard]] std::string kernel_for(const phisweep::Shape& shape) const override {
    return cpu_->kernel_for(shape);
  }
  [[nodiscard]] std::string memory_name() const override {
    return fmt::format("{}", fmt::ptr(this));
  }
  [[nodiscard]] int64_t free_bytes() const override { return memory; }
  [[nodiscard]] int chains_to_fill(const phisweep::Shape& /*shape*/) const override {
    return chains_;
  }
  [[nodiscard]] double copy_bytes_per_second() const override { return 0; }
  [[nodiscard]] double register_hits_per_second() const override { return 0; }
  [[nodiscard]] double transform_pair_seconds(const phisweep::Shape& /*shape*/) const override {
    return 0;
  }
  void lens_maps(std::span<const phisweep::Halo> halos, const phisweep::LensGrid& grid,
                 std::span<double> maps) const override {
    cpu_->lens_maps(halos, grid, maps);
  }
  [[nodiscard]] std::unique_ptr<phisweep::Ensemble> create(const phisweep::Shape& shape,
                                                           Chains chains) const override {
    return std::make_unique<Watched>(*this, cpu_->create(shape, chains));
  }

  [[nodiscard]] std::unique_ptr<phisweep::Subdomain> create_block(
      const phisweep::SubdomainPlan& plan) const override {
    return cpu_->create_block(plan);
  }

 private:
  struct Watched final : phisweep::Ensemble {
    Watched(const TestDevice& owner, std::unique_ptr<Ensemble> real)
        : device(owner), inner(std::move(real)) {}

    void set_chains(Chains chains) override { inner->set_chains(chains); }
    void keep(std::span<const int> chains) override { inner->keep(chains); }
    void fill(int chain, const phisweep::Fill& fill) override { inner->fill(chain, fill); }
    void write_field(int chain, int64_t offset, std::span<const std::byte> bytes) override {
      inner->write_field(chain, offset, bytes);
    }
    void read_field(int chain, int64_t offset, std::span<std::byte> bytes) const override {
      inner->read_field(chain, offset, bytes);
    }
    void swap_fields(std::span<const std::array<int, 2>> pairs) override {
      inner->swap_fields(pairs);
    }
    void undo_steps(std::span<const int> chains) override { inner->undo_steps(chains); }
    phisweep::Samples sample(uint64_t steps_done, int rows, uint64_t interval) override {
      phisweep::Samples samples = inner->sample(steps_done, rows, interval);
      device.chain_steps += samples.accepted.size() * interval;
      device.measurements += samples.accepted.size();
      device.after_sampling(steps_done, samples);
      return samples;
    }
    phisweep::Samples advance(uint64_t steps_done, uint64_t steps) override {
      phisweep::Samples samples = inner->advance(steps_done, steps);
      device.chain_steps += samples.accepted.size() * steps;
      return samples;
    }

    const TestDevice& device;
    std::unique_ptr<Ensemble> inner;
  };

  std::unique_ptr<Backend> cpu_ = phisweep::cpu_backend(1);
  int chains_;
};

// By path. Those that tell the time or the device are left out.
inline std::map<std::string, std::string> files_in(const std::filesystem::path& folder) {
  std::map<std::string, std::string> all;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const std::string path = entry.path().lexically_relative(folder);
    if (entry.is_regular_file() && path != "progress.json" && path != "run.json") {
      all[path] = phisweep::read_text(entry.path());
    }
  }
  return all;
}

inline void expect_same_files(const std::filesystem::path& one, const std::filesystem::path& other,
                              const std::string& context) {
  auto expected = files_in(other);
  for (const auto& [path, bytes] : files_in(one)) {
    BOOST_TEST((expected.contains(path) && expected[path] == bytes),
               path << " differs: " << context);
    expected.erase(path);
  }
  for (const auto& file : expected) BOOST_ERROR(file.first << " is missing: " << context);
}

}  // namespace support
