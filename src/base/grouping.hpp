#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace phisweep {

// Pairs of a key and the items that have it, both in order of first appearance.
template <class Item, class KeyOf>
auto group_by(const std::vector<Item>& items, const KeyOf& key_of) {
  std::vector<std::pair<decltype(key_of(items[0])), std::vector<Item>>> groups;
  for (const Item& item : items) {
    const auto key = key_of(item);
    // Neighbouring items mostly share their key.
    const auto found = std::find_if(groups.rbegin(), groups.rend(),
                                    [&](const auto& group) { return group.first == key; });
    (found == groups.rend() ? groups.emplace_back(key, std::vector<Item>{}) : *found)
        .second.push_back(item);
  }
  return groups;
}

}  // namespace phisweep
