// Any bytes are either refused as a start file, or read within their bounds.
#include "base/npy.hpp"
#include "support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace phisweep;
  const fs::path path = fuzz::scratch() / "start.npy";
  File(path, File::Mode::replace).write(0, std::as_bytes(std::span(data, size)));
  try {
    // The sanitisers cannot see a read past the end of a mapped file.
    const ArrayHeader header = read_array_header(File(path, File::Mode::read));
    fuzz::require(header.data_offset <= size, "the values begin in the file");
    uint64_t room = (size - header.data_offset) / header.value_bytes;
    for (const int64_t side : header.shape) room /= side;
    fuzz::require(room > 0, "the values end in the file");

    (void)NpyFile(path).checksum();
  } catch (const std::runtime_error&) {
    return 0;
  }
  return 0;
}
