#include "base/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <system_error>

namespace phisweep {
namespace {

constexpr std::array open_flags{O_RDONLY, O_RDWR | O_CREAT, O_RDWR | O_CREAT | O_TRUNC};

struct flock whole_file_lock() {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  return lock;
}

}  // namespace

File::File(fs::path path, Mode mode)
    : path_(std::move(path)),
      descriptor_(::open(path_.c_str(), open_flags[static_cast<int>(mode)] | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail(mode == Mode::read ? "read" : "write");
}

File::~File() { ::close(descriptor_); }

void File::fail(const char* doing) const {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(),
                          fmt::format("cannot {} {}", doing, path_.string()));
}

uint64_t File::size() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) fail("read");
  return status.st_size;
}

void File::read(uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t done =
        ::pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) fail("read");
    if (done == 0) throw DamagedFile(path_, "cut short");
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void File::write(uint64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t done =
        ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) fail("write");
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void File::truncate(uint64_t size) {
  if (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail("write");
}

void File::sync() {
  // Some file systems cannot sync a folder, and say so with EINVAL.
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail("write");
}

void File::start_sync() const {
  // It is only a hint, and sync() reports what failed.
  ::sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
}

File::Lock File::try_lock() const {
  struct flock lock = whole_file_lock();
  while (::fcntl(descriptor_, F_OFD_SETLK, &lock) != 0) {
    if (errno == EAGAIN || errno == EACCES) return Lock::held_by_another;
    if (errno != EINTR) return Lock::unsupported;
  }
  return Lock::taken;
}

void File::share_lock() const {
  struct flock lock = whole_file_lock();
  lock.l_type = F_RDLCK;
  ::fcntl(descriptor_, F_OFD_SETLK, &lock);
}

bool File::is_locked() const {
  struct flock lock = whole_file_lock();
  return ::fcntl(descriptor_, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

AtomicFile::AtomicFile(const fs::path& path)
    : path_(path), temporary_(path.string() + ".tmp"), file_(temporary_, File::Mode::replace) {}

AtomicFile::~AtomicFile() {
  std::error_code ignored;
  fs::remove(temporary_, ignored);
}

void AtomicFile::append(std::span<const std::byte> bytes) {
  file_.write(end_, bytes);
  end_ += bytes.size();
}

void AtomicFile::commit(Durability durability, const fs::path& previous) {
  if (durability == Durability::survives_power_loss) file_.sync();
  if (!previous.empty() && fs::exists(path_)) fs::rename(path_, previous);
  fs::rename(temporary_, path_);
}

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "phisweep-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot create " + name);
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void sync_folder(const fs::path& folder) { File(folder, File::Mode::read).sync(); }

std::string read_text(const fs::path& path) {
  // NFS does not keep a replaced file for those who have it open. Its name leads to the new one.
  for (int retries = 5;; --retries) {
    try {
      const File file(path, File::Mode::read);
      std::string text(file.size(), '\0');
      file.read(0, std::as_writable_bytes(std::span(text)));
      return text;
    } catch (const std::system_error& error) {
      if (error.code().value() != ESTALE || retries == 0) throw;
    }
  }
}

}  // namespace phisweep
