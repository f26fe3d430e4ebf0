#include "base/mounts.hpp"

#include <fstream>

#include "support.hpp"

using namespace phisweep;

BOOST_AUTO_TEST_SUITE(mounts)

BOOST_AUTO_TEST_CASE(the_innermost_mount_says_whether_locks_are_local) {
  const TemporaryFolder folder;
  const fs::path table = folder.path() / "mounts";
  std::ofstream(table) << "server:/a /net/a/shared nfs4 rw,local_lock=none 0 0\n"
                          "/dev/sda / ext4 rw 0 0\n"
                          "server:/a /net/a nfs rw,nolock,vers=3 0 0\n"
                          "server:/b /net/b nfs4 rw,local_lock=posix 0 0\n"
                          "server:/c /net/c nfs4 rw,local_lock=flock 0 0\n"
                          "mds:/d /net/my\\040work lustre rw,localflock 0 0\n";
  for (const char* path : {"/net/a", "/net/a/run", "/net/b/run", "/net/my work/run"})
    BOOST_TEST(has_local_locks(path, table), path);
  for (const char* path : {"/net/a/shared/run", "/net/ab/run", "/net/c/run", "/net"})
    BOOST_TEST(!has_local_locks(path, table), path);
}

BOOST_AUTO_TEST_SUITE_END()
