#include "storage/stored_tables.hpp"

#include <fmt/core.h>

#include "storage/checksum.hpp"
#include "storage/field_file.hpp"

namespace phisweep {
namespace {

Tables load_or_make(const fs::path& folder, const Couplings& couplings, const Lattice& lattice) {
  struct Stored {
    fs::path path;
    std::vector<double> Tables::*table;
    std::vector<int64_t> leading;
  };
  std::vector<Stored> files;
  if (couplings.kinds.mass2) files.push_back({folder / "mass2.npy", &Tables::mass2, {}});
  if (couplings.kinds.field) files.push_back({folder / "field.npy", &Tables::field, {}});
  if (couplings.kinds.links)
    files.push_back({folder / "links.npy", &Tables::links, {lattice.dimensions}});

  Tables tables;
  if (std::all_of(files.begin(), files.end(),
                  [](const Stored& file) { return fs::exists(file.path); })) {
    for (const auto& [path, table, leading] : files) {
      (tables.*table).resize(lattice.volume * (leading.empty() ? 1 : leading[0]));
      FieldFile(path).read(0, tables.*table);
    }
    return tables;
  }
  tables = couplings.make(0);
  fs::create_directories(folder);
  for (const auto& [path, table, leading] : files)
    save_array(path, site_shape(lattice, leading), tables.*table);
  sync_folder(folder);
  return tables;
}

}  // namespace

std::string tables_folder(const Couplings& couplings) {
  return fmt::format("couplings/{:016x}", checksum(couplings.identity));
}

void keep_tables_in(const fs::path& run_folder, std::vector<Point>& points) {
  std::map<std::string, std::shared_ptr<const Couplings>> kept;
  const auto keep = [&](Point& point) {
    if (!point.couplings) return;
    auto& shared = kept[point.couplings->identity];
    if (!shared) {
      const auto make = [given = point.couplings, run_folder,
                         lattice = point.lattice()](double time) {
        return time == 0 ? load_or_make(run_folder / tables_folder(*given), *given, lattice)
                         : given->make(time);
      };
      shared = std::make_shared<const Couplings>(*point.couplings, make);
    }
    point.couplings = shared;
  };
  for (Point& point : points) {
    keep(point);
    if (!point.start.before) continue;
    Point before = *point.start.before;
    keep(before);
    point.start.before = std::make_shared<const Point>(std::move(before));
  }
}

}  // namespace phisweep
