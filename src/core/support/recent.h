// A small cache of shared objects, bounded in number and in bytes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

namespace lazyfire::detail {

/// Drops the least recently used first. It does no locking.
template <class Key, class Value>
class Recent {
 public:
  Recent(std::size_t most_entries, std::size_t most_bytes)
      : most_entries_(most_entries), most_bytes_(most_bytes) {}

  /// Null if it is not there.
  std::shared_ptr<Value> find(const Key& key) {
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    if (found == entries_.end()) return nullptr;
    std::rotate(found, found + 1, entries_.end());
    return entries_.back().value;
  }

  void add(const Key& key, std::shared_ptr<Value> value, std::size_t bytes) {
    if (bytes > most_bytes_) return;
    entries_.push_back({key, std::move(value), bytes});
    bytes_ += bytes;
    while (entries_.size() > most_entries_ || bytes_ > most_bytes_) {
      bytes_ -= entries_.front().bytes;
      entries_.erase(entries_.begin());
    }
  }

  void clear() {
    entries_.clear();
    bytes_ = 0;
  }

 private:
  struct Entry {
    Key key;
    std::shared_ptr<Value> value;
    std::size_t bytes;
  };

  std::size_t most_entries_;
  std::size_t most_bytes_;
  std::size_t bytes_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace lazyfire::detail
