#include "storage/stored_tables.hpp"

#include <fmt/core.h>

#include "base/checksum.hpp"
#include "model/table_files.hpp"
#include "storage/field_source.hpp"

namespace phisweep {
namespace {

// Writes those of the tables that are not stored yet.
void store_tables(const fs::path& folder, const Couplings& couplings) {
  const Lattice& lattice = couplings.lattice;
  for (const Table table : couplings.kinds.listed()) {
    if (fs::exists(file_of(folder, table))) continue;
    fs::create_directories(folder);
    AtomicFile file(file_of(folder, table));
    file.append(npy_header(npy_float(8), table == Table::links
                                             ? site_shape(lattice, {lattice.dimensions})
                                             : site_shape(lattice)));
    in_pieces<double>(size_of(table, lattice), 1 << 20, [&](int64_t first, auto values) {
      couplings.read(table, first, 0, values);
      file.append(std::as_bytes(values));
    });
    file.commit();
    sync_folder(folder);
  }
}

}  // namespace

std::string tables_folder(const Couplings& couplings) {
  return fmt::format("couplings/{:016x}", checksum(couplings.identity));
}

// Reading no values is enough to count as a first use.
void store_now(const Couplings& kept) { kept.read(kept.kinds.listed()[0], 0, 0, {}); }

void keep_tables_in(const fs::path& run_folder, std::vector<Point>& points) {
  std::map<std::string, std::shared_ptr<const Couplings>> kept;
  const auto keep = [&](Point& point) {
    if (!point.couplings) return;
    auto& shared = kept[point.couplings->identity];
    if (!shared) {
      const auto read = [given = point.couplings, run_folder](
                            Table table, int64_t first, double time, std::span<double> values) {
        if (time != 0) return given->read(table, first, time, values);
        const fs::path folder = run_folder / tables_folder(*given);
        store_tables(folder, *given);
        NpyFile(file_of(folder, table)).read(first, values);
      };
      shared = std::make_shared<const Couplings>(*point.couplings, read);
    }
    point.couplings = shared;
  };
  for (Point& point : points) for_point_and_start(point, keep);
}

std::shared_ptr<const Couplings> left_on_disk(const fs::path& run_folder,
                                              const Couplings& couplings) {
  return std::make_shared<const Couplings>(couplings, couplings.read,
                                           fs::absolute(run_folder / tables_folder(couplings)));
}

Tables tables_of_subdomain(const Tables& on_disk, TableKinds kinds,
                           const SubdomainLayout& subdomain) {
  const Lattice& padded = subdomain.padded;
  Tables tables;
  for (const Table table : kinds.listed()) {
    const NpyFile file(file_of(on_disk.folder, table));
    std::vector<double>& values = tables[table];
    values.resize(size_of(table, padded));
    for (int64_t row = 0; row < std::ssize(values); row += padded.side[0]) {
      // Where the whole lattice's line along x begins. The halo may wrap around within it.
      const int64_t line = row / padded.volume * subdomain.whole.volume +
                           subdomain.site_in_whole(row % padded.volume) - subdomain.box.origin[0];
      file.read(line + subdomain.box.origin[0],
                std::span(values).subspan(row, subdomain.box.extent[0]));
      for (int x = subdomain.box.extent[0]; x < padded.side[0]; ++x) {
        file.read(line + subdomain.in_whole(0, x), {&values[row + x], 1});
      }
    }
  }
  return tables;
}

}  // namespace phisweep
