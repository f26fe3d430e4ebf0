#include "parallel/transfer.hpp"

namespace phisweep {

// Gives each patch its place in the buffer, so that all values for one peer form one message.
Transfer::Side Transfer::lay_out(SendList list, int64_t first_free) const {
  const int own = buffers_.communicator.rank;
  std::stable_sort(
      list.routes.begin(), list.routes.end(), [&](const Route& one, const Route& other) {
        return std::pair(one.peer != own, one.peer) < std::pair(other.peer != own, other.peer);
      });
  Side side;
  side.strides = list.strides;
  side.begin = side.end = first_free;
  std::vector<Patch> patches;
  int64_t staying = 0;
  for (const auto& [peer, listed] : list.routes) {
    if (listed.empty()) continue;
    if (peer != own && (side.messages.empty() || side.messages.back().peer != peer)) {
      side.messages.push_back({peer, side.end, 0});
    }
    for (Patch patch : listed) {
      int64_t& next = peer == own ? staying : side.end;
      patch.place = next;
      next += patch.volume();
      if (peer != own) side.messages.back().count += patch.volume();
      side.largest_volume = std::max(side.largest_volume, patch.volume());
      patches.push_back(patch);
    }
    if (peer == own) side.begin = side.end = std::max(first_free, staying);
    side.route_starts.push_back(std::ssize(patches));
  }
  if (patches.empty()) return side;
  const auto bytes = std::as_bytes(std::span(patches));
  side.patches = buffers_.subdomain.allocate(std::ssize(bytes));
  buffers_.subdomain.copy(side.patches.get(), bytes.data(), std::ssize(bytes));
  return side;
}

void Transfer::move(PatchCopy::Kind kind, const Side& side, int64_t first, int64_t count,
                    std::byte* array) const {
  if (count == 0) return;
  buffers_.subdomain.move({kind, reinterpret_cast<const Patch*>(side.patches.get()) + first, count,
                           side.largest_volume, side.strides, planes_, array, buffer_});
}

void Transfer::pack(std::byte* source, int planes) {
  planes_ = planes;
  buffer_ = buffers_.buffer.reserve(bytes_of(in_.end));
  move(PatchCopy::pack, out_, 0, out_.route_starts.back(), source);
}

void Transfer::send() {
  if (out_.messages.empty() && in_.messages.empty()) return;
  buffers_.subdomain.await_moves();
  message_buffer_ = is_staged() ? buffers_.staging.reserve(bytes_of(in_.end)) : buffer_;
  if (const int64_t at = bytes_of(out_.begin); is_staged()) {
    buffers_.subdomain.copy(message_buffer_ + at, buffer_ + at, bytes_of(out_.end) - at);
  }
  const auto messages_of = [&](const Side& side) {
    std::vector<PeerBytes> messages;
    messages.reserve(side.messages.size());
    for (const auto& [peer, first, count] : side.messages) {
      messages.push_back(
          {peer, {message_buffer_ + bytes_of(first), static_cast<size_t>(bytes_of(count))}});
    }
    return messages;
  };
  request_ = buffers_.communicator.start(Channel::values, messages_of(out_), messages_of(in_));
  request_->done();  // Some MPI libraries start sending only once a request is tested.
}

void Transfer::unpack(std::byte* target) {
  if (request_) {
    request_->wait();
    request_.reset();
    if (const int64_t at = bytes_of(in_.begin); is_staged()) {
      buffers_.subdomain.copy(buffer_ + at, message_buffer_ + at, bytes_of(in_.end) - at);
    }
  }
  const std::vector<int64_t>& starts = in_.route_starts;
  if (arrival_ == PatchCopy::unpack) return move(arrival_, in_, 0, starts.back(), target);
  // Routes may end on the same sites, so they are added one after another.
  for (size_t route = 0; route + 1 < starts.size(); ++route) {
    move(arrival_, in_, starts[route], starts[route + 1] - starts[route], target);
  }
}

}  // namespace phisweep
