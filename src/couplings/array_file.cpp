// A coupling whose values, site by site, come from a .npy file.
#include <fmt/format.h>

#include "base/npy.hpp"
#include "couplings/coupling.hpp"

namespace phisweep {

Coupling make_file(const Section& options, const CouplingContext& context) {
  const Target target = read_target(options, context);
  const Value given = options["path"];
  const fs::path path = context.directory / given.text();
  std::string found;
  try {
    const NpyFile file(path);
    if (const auto needed = site_shape(context.lattice); file.shape() != needed) {
      throw std::runtime_error(
          fmt::format("{} has the shape {}, and the lattice needs {}. The last axis is x",
                      path.string(), shape_text(file.shape()), shape_text(needed)));
    }
    found = fmt::format("{:016x}", file.checksum());
  } catch (const std::runtime_error& error) {
    given.fail(error.what());
  }
  if (options.get("checksum", found).text() != found) {
    given.fail("holds other values than when the run began; restore it, or give another --out");
  }
  const auto values = [path](int64_t first, double, std::span<double> out) {
    NpyFile(path).read(first, out);
  };
  return {{{target, values}}};
}

}  // namespace phisweep
