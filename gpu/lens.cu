#include "for_each.cuh"
#include "kernels.cuh"

namespace phisweep::gpu {

void lens_maps(std::span<const Halo> halos, const LensGrid& grid, std::span<double> maps) {
  const DeviceArray<Halo> device_halos(halos);
  const DeviceArray<double> device_maps(maps.size());
  const std::span<const Halo> all(device_halos.data(), halos.size());
  double* const out = device_maps.data();
  for_each(1, grid.points(),
           [all, grid, out] __device__(int64_t, int64_t point) { grid.evaluate(all, point, out); });
  device_maps.read(0, maps);
}

}  // namespace phisweep::gpu
