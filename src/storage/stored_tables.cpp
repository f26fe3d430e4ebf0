#include "storage/stored_tables.hpp"

#include <fmt/format.h>

#include <set>

#include "base/checksum.hpp"
#include "base/file_checksum.hpp"
#include "model/table_files.hpp"
#include "phisweep/errors.hpp"
#include "storage/field_source.hpp"
#include "storage/point_folder.hpp"

namespace phisweep {
namespace {

void store_table(const fs::path& folder, const Couplings& couplings, Table table) {
  const Lattice& lattice = couplings.lattice;
  const fs::path path = file_of(folder, table);
  fs::create_directories(folder);
  AtomicFile file(path);
  file.append(npy_header(npy_float(8), table == Table::links
                                           ? site_shape(lattice, {lattice.dimensions})
                                           : site_shape(lattice)));
  in_pieces<double>(size_of(table, lattice), 1 << 20, [&](int64_t first, auto values) {
    couplings.read(table, first, 0, values);
    file.append(std::as_bytes(values));
  });
  if (!matches_checksum_beside(path, file.file())) {
    throw InputError(fmt::format(
        "{} is lost, and the table that is computed here does not match {}; copy both back, or "
        "remove both to go on with the new table",
        path.string(), checksum_path(path).filename().string()));
  }
  file.commit();
  write_checksum_beside(path, file.file());
  sync_folder(folder);
}

// Writes those of the tables that are not stored yet.
void store_tables(const fs::path& folder, const Couplings& couplings) {
  for (const Table table : couplings.kinds.listed()) {
    if (!fs::exists(file_of(folder, table))) store_table(folder, couplings, table);
  }
}

bool is_whole_table(const fs::path& path, int64_t values) {
  if (!fs::exists(path)) return false;
  const File file(path, File::Mode::read);
  return file.size() > values * sizeof(double) && matches_checksum_beside(path, file);
}

}  // namespace

std::string tables_folder(const Couplings& couplings) {
  return fmt::format("couplings/{:016x}", checksum(couplings.identity));
}

// Reading no values is enough to count as a first use.
void store_now(const Couplings& kept) { kept.read(kept.kinds.listed()[0], 0, 0, {}); }

std::vector<std::string> mend_stored_tables(const fs::path& run_folder,
                                            const std::vector<Point>& points) {
  std::vector<std::string> notices;
  std::set<fs::path> seen;
  const auto mend = [&](const Point& point, const fs::path& own_folder) {
    if (!point.couplings) return;
    const fs::path folder = run_folder / tables_folder(*point.couplings);
    for (const Table table : point.couplings->kinds.listed()) {
      const fs::path path = file_of(folder, table);
      const bool was_stored = fs::exists(path) || fs::exists(checksum_path(path)) ||
                              fs::exists(own_folder / summary_name);
      if (!was_stored || !seen.insert(path).second) continue;
      if (is_whole_table(path, size_of(table, point.lattice()))) continue;
      notices.push_back(fmt::format("{}, so it is computed again", DamagedFile::lost(path).what()));
      store_table(folder, *point.couplings, table);
    }
  };
  for (const Point& point : points) {
    const fs::path folder = point_folder(run_folder, point.id);
    mend(point, folder);
    if (point.start.before) mend(*point.start.before, start_folder_in(folder));
  }
  return notices;
}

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
