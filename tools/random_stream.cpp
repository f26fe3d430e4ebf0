// Writes to stdout, without end, the random bits that sweeps of a 64^3 lattice consume.
//
// The order is that of a sweep: step, pass, tile, colour, cell. For each site come the hits of two
// replicas of two neighbouring seeds, so that a test battery sees any correlation between them
// at a short lag.
#include <cstdio>
#include <iostream>

#include "phisweep/point.hpp"

namespace phisweep {
namespace {

constexpr int lanes = 32;
constexpr int seeds = 2;
constexpr int replicas = 2;
constexpr int chains = seeds * replicas;
constexpr Update update{.overrelaxation = 1};

// One site of each of `lanes` cells. No update uses bit 0 of a word, so the 31 used bits of the
// last cell's words take its place in the other cells. Every other bit stays where it was drawn.
template <class Streams>
void append_sites(std::span<Streams> streams, size_t draws, std::vector<uint32_t>& output) {
  const size_t per_site = chains * draws;
  const size_t start = output.size();
  output.resize(start + (lanes - 1) * per_site);
  for (size_t place = 0; place < per_site; ++place) {
    Words<lanes> words;
    streams[place / draws].draw(words);
    for (int lane = 0; lane < lanes - 1; ++lane) {
      output[start + lane * per_site + place] =
          (words[lane] & ~1U) | (words.back() >> (lane + 1) & 1);
    }
  }
}

template <class Streams>
std::vector<uint32_t> words_of_visit(const Shape& shape, const SweepOrder& order,
                                     const std::vector<Key>& keys, const Pass& pass, int tile) {
  const TileCells cells(shape.stencil(), bytes_of(shape.precision), order.tiles()[tile].extent);
  std::vector<Streams> streams;
  for (int first = 0; first < cells.count(); first += lanes) {
    const PhiloxWords counter = counter_at(uint64_t{max_cells} * tile + first, pass, 0);
    for (const Key& key : keys) streams.emplace_back(StreamOrigin{key, counter, 1});
  }
  const int draws = pass.purpose == Purpose::metropolis ? update.hits : 1;
  std::vector<uint32_t> output;
  output.reserve(streams.size() * lanes * draws * colours_of(shape.stencil()));
  for (int colour = 0; colour < colours_of(shape.stencil()); ++colour) {
    for (size_t group = 0; group < streams.size(); group += chains) {
      append_sites(std::span(streams).subspan(group, chains), draws, output);
    }
  }
  return output;
}

template <class Streams>
void write_sweeps(uint64_t first_seed) {
  Point point;
  point.shape.sums.lattice = Lattice({64, 64, 64}, 1);
  point.shape.wide = true;
  point.action = {.mass2 = -0.79, .gamma = 24, .lambda = 1};
  std::vector<Key> keys;
  for (int chain = 0; chain < chains; ++chain) {
    point.seed = first_seed + chain / replicas;
    keys.push_back(chain_key(point, chain % replicas));
  }
  const SweepOrder order(point.lattice(), point.shape.stencil(), point.shape.precision);
  for (uint64_t step = 0; std::ferror(stdout) == 0; ++step) {
    for_each_phase(order, update, step, [&](const Pass& pass, int phase) {
      for (int tile = order.first_tile(phase); tile < order.first_tile(phase + 1); ++tile) {
        const auto words = words_of_visit<Streams>(point.shape, order, keys, pass, tile);
        std::fwrite(words.data(), sizeof(uint32_t), words.size(), stdout);
      }
    });
  }
}

}  // namespace
}  // namespace phisweep

int main(int count, char** words) {
  using namespace phisweep;
  const std::string generator = count == 3 ? words[1] : "";
  char* after_seed = nullptr;
  const uint64_t seed = count == 3 ? std::strtoull(words[2], &after_seed, 10) : 0;
  if ((generator != "hybrid_taus" && generator != "philox") || *after_seed != '\0') {
    std::cerr << "usage: random_stream hybrid_taus|philox FIRST_SEED | dieharder -g 200 ...\n";
    return 2;
  }
  generator == "philox" ? write_sweeps<Philox<lanes>>(seed) : write_sweeps<HybridTaus<lanes>>(seed);
}
