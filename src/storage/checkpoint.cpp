#include "storage/checkpoint.hpp"

#include <fmt/format.h>

#include <cstring>

#include "base/checksum.hpp"
#include "phisweep/errors.hpp"
#include "storage/update_json.hpp"

namespace phisweep {
namespace {

constexpr std::string_view magic = "phisweep";
constexpr uint64_t checkpoint_format = 2;

// The sections that this version knows, in the order of the file. A change to what one holds raises
// its version, and decode() must go on reading the old one.
struct SectionKind {
  std::string_view tag;
  uint64_t version;
};
constexpr std::array section_kinds{SectionKind{"progress", 1}, SectionKind{"update", 1},
                                   SectionKind{"chains", 1},   SectionKind{"bins", 1},
                                   SectionKind{"archives", 1}, SectionKind{"work", 1},
                                   SectionKind{"fields", 1}};

struct DirectoryEntry {
  std::array<char, 16> tag;
  uint64_t version, bytes;
};

using Numbers = std::vector<uint64_t>;
constexpr size_t numbers_of_progress = 5;
constexpr size_t numbers_of_chain = 5;

template <class Value>
std::string packed(const std::vector<Value>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

template <class Value>
std::vector<Value> unpacked(std::string_view bytes) {
  std::vector<Value> values(bytes.size() / sizeof(Value));
  std::copy_n(bytes.begin(), values.size() * sizeof(Value), reinterpret_cast<char*>(values.data()));
  return values;
}

// All sections but the fields, which are too large to hold.
std::map<std::string, std::string> encode(const PointState& state, uint64_t log_bytes) {
  const StoppingDecisions& made = state.decisions;
  Numbers chains;
  std::vector<double> work;
  for (const ChainState& chain : state.chains) {
    work.push_back(chain.work);
    chains.insert(chains.end(), {chain.position.steps, chain.position.rows, chain.accepted.hits,
                                 chain.accepted.trajectories, chain.field_dropped});
  }
  std::map<std::string, std::string> sections{
      {"progress", packed(Numbers{log_bytes, made.checked_rows, made.thermalisation, made.gave_up,
                                  made.measurements})},
      {"update", to_json(state.update).dump()},
      {"chains", packed(chains)},
      {"bins", packed(state.open_bins)},
      {"archives", Json(state.archived).dump()}};
  if (std::ranges::count(work, 0.0) < std::ssize(work)) sections["work"] = packed(work);
  return sections;
}

// Calls visit(bytes) for each piece of the stored fields.
template <class Visit>
void for_each_stored_piece(const PointState& state, const Shape& shape, const FieldSource& fields,
                           const Visit& visit) {
  for (int replica = 0; replica < static_cast<int>(state.chains.size()); ++replica) {
    if (!state.chains[replica].has_field()) continue;
    for_each_piece(shape, [&](int64_t offset, std::span<std::byte> bytes) {
      fields(replica, offset, bytes);
      visit(bytes);
    });
  }
}

}  // namespace

void Checkpoint::write(AtomicFile& file, const PointState& state, uint64_t log_bytes,
                       const Shape& shape, const FieldSource& fields) {
  Sections sections = encode(state, log_bytes);
  const uint64_t field_bytes =
      std::ranges::count_if(state.chains, &ChainState::has_field) * shape.state_bytes();
  std::vector<DirectoryEntry> directory;
  for (const auto& [tag, version] : section_kinds) {
    if (tag != "fields" && !sections.contains(std::string(tag))) continue;
    directory.push_back(
        {{}, version, tag == "fields" ? field_bytes : sections[std::string(tag)].size()});
    std::ranges::copy(tag, directory.back().tag.begin());
  }
  uint64_t sum = 0;
  const auto append = [&](const auto& bytes) {
    file.append(bytes);
    sum = checksum(bytes, sum);
  };
  append(std::string(magic) + packed(Numbers{checkpoint_format, directory.size()}));
  append(packed(directory));
  for (const SectionKind& kind : section_kinds) {
    if (const auto found = sections.find(std::string(kind.tag)); found != sections.end())
      append(found->second);
  }
  append(packed(Numbers{sum}));
  for_each_stored_piece(state, shape, fields, append);
  file.append(bytes_in(sum));
}

Checkpoint::Checkpoint(fs::path path, int most_replicas, const Shape& shape, int64_t bin_width)
    : path_(std::move(path)), shape_(shape) {
  const File file(path_, File::Mode::read);
  const auto format = file.read_value<uint64_t>(magic.size());
  if (std::string_view(file.read_value<std::array<char, 8>>(0).data(), 8) != magic)
    throw DamagedFile(path_);
  if (format == 0 || format > checkpoint_format) refuse(fmt::format("format {}", format));
  decode(format == 1 ? read_format_1(file, most_replicas, bin_width) : read_sections(file));
  state_offsets_ = {fields_start_};
  for (const ChainState& chain : state.chains)
    state_offsets_.push_back(state_offsets_.back() + (chain.has_field() ? shape.state_bytes() : 0));
  if (std::ssize(state.chains) > most_replicas ||
      std::ssize(state.open_bins) != std::ssize(state.chains) * bin_width ||
      state_offsets_.back() + sizeof(uint64_t) != file.size()) {
    throw DamagedFile(path_);
  }
}

std::string Checkpoint::read_next(const File& file, uint64_t bytes) {
  if (bytes > file.size()) throw DamagedFile(path_);
  std::string text(bytes, '\0');
  file.read(fields_start_, std::as_writable_bytes(std::span(text)));
  fields_start_ += bytes;
  sum_before_fields_ = checksum(text, sum_before_fields_);
  return text;
}

// All that precedes the fields has a checksum of its own, so that damage is never taken for a
// section of a later version.
Checkpoint::Sections Checkpoint::read_sections(const File& file) {
  const uint64_t count = unpacked<uint64_t>(read_next(file, 24))[2];
  Sections sections;
  std::string unknown;
  for (const DirectoryEntry& entry :
       unpacked<DirectoryEntry>(read_next(file, count * sizeof(DirectoryEntry)))) {
    const std::string tag(entry.tag.data(), strnlen(entry.tag.data(), entry.tag.size()));
    const auto* kind = std::ranges::find(section_kinds, tag, &SectionKind::tag);
    if (kind == section_kinds.end() || entry.version > kind->version)
      unknown = fmt::format(R"(version {} of the section "{}")", entry.version, tag);
    if (tag != "fields") sections[tag] = read_next(file, entry.bytes);
  }
  const uint64_t expected = sum_before_fields_;
  if (unpacked<uint64_t>(read_next(file, 8))[0] != expected) throw DamagedFile(path_);
  if (!unknown.empty()) refuse(unknown);
  return sections;
}

// It had one header in place of the directory and the first two sections.
Checkpoint::Sections Checkpoint::read_format_1(const File& file, int most_replicas,
                                               int64_t bin_width) {
  struct Header {
    uint64_t magic, format, replicas, state_bytes, log_bytes;
    int32_t hits, local_sweeps;
    double step;
    int32_t overrelaxation, cluster, hmc, hmc_steps;
    double hmc_mass2;
    std::array<uint64_t, 4> decisions;
  };
  const Header old = unpacked<Header>(read_next(file, sizeof(Header)))[0];
  if (old.replicas > static_cast<uint64_t>(most_replicas)) throw DamagedFile(path_);
  const auto& [checked_rows, thermalisation, gave_up, measurements] = old.decisions;
  const Update update{old.hits,    old.local_sweeps, old.step,      old.overrelaxation,
                      old.cluster, old.hmc,          old.hmc_steps, old.hmc_mass2};
  return {{"progress",
           packed(Numbers{old.log_bytes, checked_rows, thermalisation, gave_up, measurements})},
          {"update", to_json(update).dump()},
          {"chains", read_next(file, old.replicas * numbers_of_chain * sizeof(uint64_t))},
          {"bins", read_next(file, old.replicas * bin_width * sizeof(double))}};
}

void Checkpoint::decode(Sections sections) {
  const Numbers progress = unpacked<uint64_t>(sections["progress"]);
  Json options = Json::parse(sections["update"], nullptr, false);
  const auto is_number = [](const Json& value) { return value.is_number(); };
  if (progress.size() != numbers_of_progress || !options.is_object() ||
      !std::all_of(options.begin(), options.end(), is_number))
    throw DamagedFile(path_);
  log_bytes = progress[0];
  state.decisions = {progress[1], progress[2], progress[3], progress[4]};
  state.update = take_update(options);
  if (!options.empty()) refuse("the option update." + options.begin().key());
  const Numbers chains = unpacked<uint64_t>(sections["chains"]);
  for (size_t at = 0; at + numbers_of_chain <= chains.size(); at += numbers_of_chain)
    state.chains.push_back(
        {{chains[at], chains[at + 1]}, {chains[at + 2], chains[at + 3]}, chains[at + 4]});
  const std::vector<double> work = unpacked<double>(sections["work"]);
  if (!work.empty() && work.size() != state.chains.size()) throw DamagedFile(path_);
  for (size_t chain = 0; chain < work.size(); ++chain) state.chains[chain].work = work[chain];
  state.open_bins = unpacked<double>(sections["bins"]);
  if (!sections.contains("archives")) return;
  try {
    Json::parse(sections["archives"]).get_to(state.archived);
  } catch (const Json::exception&) {
    throw DamagedFile(path_);
  }
}

void Checkpoint::refuse(const std::string& unknown) const {
  throw InputError(fmt::format(
      "{} has {}, which this phisweep does not know; resume the run with the version that wrote it",
      path_.string(), unknown));
}

void Checkpoint::verify() const {
  uint64_t sum = sum_before_fields_;
  for_each_stored_piece(
      state, shape_,
      [&](int replica, int64_t offset, auto bytes) { read_field(replica, offset, bytes); },
      [&](std::span<const std::byte> bytes) { sum = checksum(bytes, sum); });
  if (File(path_, File::Mode::read).read_value<uint64_t>(state_offsets_.back()) != sum)
    throw DamagedFile(path_);
}

void Checkpoint::read_field(int replica, int64_t offset, std::span<std::byte> bytes) const {
  // It is opened each time, since a run can have more points than it may keep files open.
  File(path_, File::Mode::read).read(state_offsets_[replica] + offset, bytes);
}

}  // namespace phisweep
