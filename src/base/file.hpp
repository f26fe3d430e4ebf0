// Files whose every failure is an exception that names them.
#pragma once

#include <bit>
#include <cstddef>
#include <filesystem>
#include <span>
#include <stdexcept>
#include <string>

namespace phisweep {

static_assert(std::endian::native == std::endian::little, "stored data is little-endian");

namespace fs = std::filesystem;

template <class T>
std::span<const std::byte> bytes_in(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

// A file that is known not to be whole, unlike one that cannot be read just now.
class DamagedFile : public std::runtime_error {
 public:
  explicit DamagedFile(const fs::path& path, const char* how = "damaged")
      : std::runtime_error(path.string() + " is " + how) {}

  // Says whether it is damaged or missing.
  static DamagedFile lost(const fs::path& path) {
    return DamagedFile(path, fs::exists(path) ? "damaged" : "missing");
  }
};

class File {
 public:
  enum class Mode { read, update, replace };  // `update` creates the file if need be

  File(fs::path path, Mode mode);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] uint64_t size() const;
  void read(uint64_t offset, std::span<std::byte> bytes) const;
  void write(uint64_t offset, std::span<const std::byte> bytes);
  void truncate(uint64_t size);
  void sync();
  // Has the disk begin on what was written, so that sync() has less to wait for.
  void start_sync() const;

  template <class T>
  [[nodiscard]] T read_value(uint64_t offset) const {
    T value{};
    read(offset, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  // The lock lasts until the file is closed, which the system does when a process dies.
  enum class Lock { taken, held_by_another, unsupported };
  [[nodiscard]] Lock try_lock() const;
  // Takes a lock that others may share, and that fails try_lock() while any of them holds it.
  void share_lock() const;
  [[nodiscard]] bool is_locked() const;

  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  [[noreturn]] void fail(const char* doing) const;

  fs::path path_;
  int descriptor_;
};

// Takes the place of a file all at once, so that readers, and a run that is killed, see either the
// old or the new one. Without commit() nothing changes.
class AtomicFile {
 public:
  explicit AtomicFile(const fs::path& path);
  ~AtomicFile();

  void append(std::span<const std::byte> bytes);
  void append(std::string_view text) { append(std::as_bytes(std::span(text))); }
  File& file() { return file_; }

  enum class Durability { survives_power_loss, survives_kill };
  // What stood there before is kept as `previous`, if that is given.
  void commit(Durability durability = Durability::survives_power_loss,
              const fs::path& previous = {});

 private:
  fs::path path_, temporary_;
  File file_;
  uint64_t end_ = 0;
};

// A new folder in the system's temporary one, removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// Makes the folder's renames survive a power loss.
void sync_folder(const fs::path& folder);

// Also of a file that another node of a network file system replaces meanwhile.
std::string read_text(const fs::path& path);

}  // namespace phisweep
