#include "parallel/transfer.hpp"

namespace phisweep {

Transfer::Transfer(TransferBuffers& buffers, const SendLists& lists, PatchCopy::Kind arrival)
    : buffers_(buffers),
      arrival_(arrival),
      out_(lay_out(lists.out, 0)),
      in_(lay_out(lists.in, out_.end)) {}

Transfer::End Transfer::lay_out(SendList list, int64_t first_free) const {
  const int own = buffers_.communicator.rank;
  std::stable_sort(
      list.routes.begin(), list.routes.end(), [&](const Route& one, const Route& other) {
        return std::pair(one.peer != own, one.peer) < std::pair(other.peer != own, other.peer);
      });
  End end;
  end.strides = list.strides;
  end.begin = end.end = first_free;
  std::vector<Patch> patches;
  int64_t staying = 0;
  for (const auto& [peer, listed] : list.routes) {
    if (listed.empty()) continue;
    if (peer != own && (end.messages.empty() || end.messages.back().peer != peer)) {
      end.messages.push_back({peer, end.end, 0});
    }
    for (Patch patch : listed) {
      int64_t& next = peer == own ? staying : end.end;
      patch.place = next;
      next += patch.volume();
      if (peer != own) end.messages.back().count += patch.volume();
      end.largest_volume = std::max(end.largest_volume, patch.volume());
      patches.push_back(patch);
    }
    if (peer == own) end.begin = end.end = std::max(first_free, staying);
    end.route_starts.push_back(std::ssize(patches));
  }
  if (patches.empty()) return end;
  const auto bytes = std::as_bytes(std::span(patches));
  end.patches = buffers_.subdomain.allocate(std::ssize(bytes));
  buffers_.subdomain.copy(end.patches.get(), bytes.data(), std::ssize(bytes));
  return end;
}

void Transfer::move(PatchCopy::Kind kind, const End& end, int64_t first, int64_t count,
                    std::byte* array) const {
  if (count == 0) return;
  buffers_.subdomain.move({kind, reinterpret_cast<const Patch*>(end.patches.get()) + first, count,
                           end.largest_volume, end.strides, planes_, array, buffer_});
}

void Transfer::pack(std::byte* source, int planes) {
  planes_ = planes;
  buffer_ = buffers_.buffer.reserve(bytes_of(in_.end));
  move(PatchCopy::pack, out_, 0, out_.route_starts.back(), source);
}

void Transfer::send() {
  if (out_.messages.empty() && in_.messages.empty()) return;
  buffers_.subdomain.await_moves();
  on_wire_ = is_staged() ? buffers_.staging.reserve(bytes_of(in_.end)) : buffer_;
  if (const int64_t at = bytes_of(out_.begin); is_staged()) {
    buffers_.subdomain.copy(on_wire_ + at, buffer_ + at, bytes_of(out_.end) - at);
  }
  const auto messages_of = [&](const End& end) {
    std::vector<PeerBytes> messages;
    messages.reserve(end.messages.size());
    for (const auto& [peer, first, count] : end.messages) {
      messages.push_back(
          {peer, {on_wire_ + bytes_of(first), static_cast<size_t>(bytes_of(count))}});
    }
    return messages;
  };
  request_ = buffers_.communicator.start(Channel::values, messages_of(out_), messages_of(in_));
  request_->done();  // Some communicators move nothing until they are asked.
}

void Transfer::unpack(std::byte* target) {
  if (request_) {
    request_->wait();
    request_.reset();
    if (const int64_t at = bytes_of(in_.begin); is_staged()) {
      buffers_.subdomain.copy(buffer_ + at, on_wire_ + at, bytes_of(in_.end) - at);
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
