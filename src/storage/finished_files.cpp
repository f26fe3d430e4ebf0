#include "storage/finished_files.hpp"

#include "base/file_checksum.hpp"
#include "storage/field_archive.hpp"
#include "storage/row_store.hpp"

namespace phisweep {

std::string field_header(const Shape& shape, int replicas) {
  return npy_header(npy_float(bytes_of(shape.precision)),
                    site_shape(shape.lattice(), {replicas, shape.lattice().components}));
}

std::vector<const Observable*> archivers_of(const Point& point) {
  std::vector<const Observable*> found;
  for (const auto& observable : point.observables) {
    if (!observable->archive_name().empty()) found.push_back(observable.get());
  }
  return found;
}

FinishedFiles::FinishedFiles(fs::path folder, const Point& point, MeasurementSchedule done,
                             int replicas)
    : folder_(std::move(folder)), point_(point), done_(std::move(done)), replicas_(replicas) {}

std::vector<std::string> FinishedFiles::standard_names() const {
  std::vector<std::string> names{thermalisation_name, series_name};
  if (point_.save_field) names.emplace_back(field_name);
  for (const Observable* archiver : archivers_of(point_)) names.push_back(archiver->archive_name());
  return names;
}

const Observable* FinishedFiles::archiver_of(const std::string& name) const {
  for (const Observable* archiver : archivers_of(point_)) {
    if (archiver->archive_name() == name) return archiver;
  }
  return nullptr;
}

bool FinishedFiles::has_its_length(const std::string& name) const {
  const fs::path path = folder_ / name;
  if (!fs::exists(path)) return false;
  const uint64_t length = fs::file_size(path);
  if (name == thermalisation_name)
    return length == series_bytes(point_, done_.thermalisation_rows(), replicas_);
  if (name == series_name)
    return length == series_bytes(point_, done_.measurements / done_.bin, replicas_);
  if (name == field_name) {
    return length ==
           field_header(point_.shape, replicas_).size() + replicas_ * point_.shape.field_bytes();
  }
  const Observable* archiver = archiver_of(name);
  return archiver == nullptr ||
         FieldArchive(path, point_)
             .published()
             .holds(archiver->fields_kept(done_, done_.rows()), replicas_ - 1);
}

std::string FinishedFiles::checksum(const std::string& name) const {
  if (!has_its_length(name)) return "";
  const Observable* archiver = archiver_of(name);
  if (archiver == nullptr)
    return checksum_text(checksum_of(File(folder_ / name, File::Mode::read)));
  // An extension appends to an archive, so only the finished fields count.
  const FieldArchive archive = FieldArchive(folder_ / name, point_).published();
  const uint64_t count = archiver->fields_kept(done_, done_.rows());
  std::vector<uint64_t> sums(replicas_);
  for (int replica = 0; replica < replicas_; ++replica)
    sums[replica] = archive.checksum_of(count, replica).value_or(0);
  return checksum_text(archive.joined(sums));
}

Checksums FinishedFiles::checksums() const {
  Checksums found;
  for (const std::string& name : standard_names()) found[name] = checksum(name);
  return found;
}

std::vector<std::string> FinishedFiles::damaged(const Checksums& stored) const {
  std::vector<std::string> names;
  if (stored.empty()) {
    names = standard_names();
    std::erase_if(names, [&](const std::string& name) { return has_its_length(name); });
  }
  for (const auto& [name, sum] : stored) {
    if (sum.empty() || checksum(name) != sum) names.push_back(name);
  }
  return names;
}

}  // namespace phisweep
