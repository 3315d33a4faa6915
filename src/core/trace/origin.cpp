#include "core/trace/origin.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "core/fail.h"
#include "core/support/fork_safe.h"

namespace lazyfire::detail {

SourceLine (*source_line_hook)() = nullptr;

namespace {

// Pending arrays refer to these tables, so nothing can be removed. A program that keeps inventing
// scopes or files gets no new entries beyond this many; its work goes to the scope around it.
constexpr std::size_t most_places = 1 << 15;

// A scope is its parent and a name. A source line is a scope, a file and a line.
struct PlaceKey {
  ScopePath scope = 0;
  int line = 0;
  std::string_view text;

  friend bool operator==(const PlaceKey&, const PlaceKey&) = default;
};

struct PlaceHash {
  std::size_t operator()(const PlaceKey& key) const {
    const std::uint64_t numbers = std::uint64_t{key.scope} << 32 | static_cast<unsigned>(key.line);
    return std::hash<std::string_view>()(key.text) ^ (numbers * 0x9E3779B97F4A7C15);
  }
};

class PlaceTable {
 public:
  struct Entry {
    ScopePath scope = 0;
    int line = 0;
    std::string text;
    std::string function;
    bool entered = false;
  };

  /// Numbers start at 1. Zero means that the table is full.
  std::uint32_t intern(const PlaceKey& key, std::string_view function, std::size_t limit) {
    if (const auto found = numbers_.find(key); found != numbers_.end()) return found->second;
    if (entries_.size() >= limit) return 0;
    entries_.push_back({key.scope, key.line, std::string(key.text), std::string(function)});
    const auto number = static_cast<std::uint32_t>(entries_.size());
    numbers_.emplace(PlaceKey{key.scope, key.line, entries_.back().text}, number);
    return number;
  }

  Entry* find(std::uint32_t number) {
    return number == 0 || number > entries_.size() ? nullptr : &entries_[number - 1];
  }
  std::deque<Entry>& entries() { return entries_; }

 private:
  std::deque<Entry> entries_;  // the keys view these strings, and a deque does not move them
  std::unordered_map<PlaceKey, std::uint32_t, PlaceHash> numbers_;
};

struct Places {
  PlaceTable scopes;
  PlaceTable lines;
};

constinit thread_local ScopePath current_scope = 0;

}  // namespace

Origin current_origin() {
  const ScopePath scope = current_scope;
  const SourceLine source = source_line_hook != nullptr ? source_line_hook() : SourceLine{};
  if (scope == 0 && source.file.empty()) return 0;
  const Locked<Places> places;
  Origin origin =
      places->lines.intern({scope, source.line, source.file}, source.function, most_places);
  if (origin == 0) origin = places->lines.intern({scope, 0, {}}, {}, 2 * most_places + 1);
  return scope != 0 ? origin | scoped_origin : origin;
}

ScopePath enter_scope(std::string_view name) {
  if (name.empty()) fail<ValueError>("profiler.scope: the name is empty");
  const Locked<Places> places;
  const ScopePath inner = places->scopes.intern({current_scope, 0, name}, {}, most_places);
  if (auto* scope = places->scopes.find(inner)) {
    scope->entered = true;
    current_scope = inner;
  }
  return inner;
}

void leave_scope(ScopePath path) noexcept {
  const Locked<Places> places;
  ScopePath around = current_scope;
  while (const auto* scope = places->scopes.find(around)) {
    if (around == path) current_scope = scope->scope;
    around = scope->scope;
  }
}

std::vector<std::string> entered_scopes() {
  std::vector<std::string> names;
  const Locked<Places> places;
  for (const auto& scope : places->scopes.entries()) {
    if (scope.entered) names.push_back(scope.text);
  }
  return names;
}

void forget_entered_scopes() {
  const Locked<Places> places;
  for (auto& scope : places->scopes.entries()) scope.entered = false;
}

Place place_of(Origin origin) {
  const Locked<Places> places;
  const auto* source = places->lines.find(origin & ~scoped_origin);
  if (source == nullptr) return {};
  Place place{{}, source->text, source->function, source->line};
  for (const auto* scope = places->scopes.find(source->scope); scope != nullptr;
       scope = places->scopes.find(scope->scope)) {
    place.scopes.push_back(scope->text);
  }
  std::reverse(place.scopes.begin(), place.scopes.end());
  return place;
}

}  // namespace lazyfire::detail
