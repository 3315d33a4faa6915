#include "loops/run/frame.h"

#include <algorithm>
#include <cstring>

#include "core/backend.h"
#include "core/blas.h"
#include "core/support/hash.h"
#include "jit/eval/product_choice.h"
#include "loops/run/replay.h"

namespace lazyfire::detail::loops {
namespace {

void make_room(std::vector<std::complex<double>>& memory, std::int64_t bytes) {
  const std::size_t count = bytes / sizeof memory[0] + 1;
  if (memory.size() < count) memory.resize(count);
}

}  // namespace

struct Frame::ServiceState {
  std::unordered_map<std::uint64_t, std::unique_ptr<Replay>> replays;  // by their layouts' hash
  Replay* latest = nullptr;
  std::vector<std::int64_t> temporaries;
};

Frame::Frame(const Translation& translation)
    : words(translation.slot_count),
      translation_(translation),
      states_(translation.services.size()) {
  for (const Translation::Variable& variable : translation.variables) {
    if (variable.slot == ir::none) continue;
    tag_slots_.push_back(variable.slot);
    if (variable.may_be_array) array_slots_.push_back(variable.slot);
  }
  for (const auto& [slot, word] : translation.constants) words[slot] = word;
}

Frame::~Frame() = default;

void Frame::reset() {
  work = 0;
  for (const int slot : tag_slots_) words[slot] = 0;
  for (const auto& [slot, facts] : translation_.handovers) words[slot] = facts->handover;
}

int Frame::run(const NestProgram& program, Host& host, std::int64_t first, std::int64_t end) {
  const ir::Nest::Service service = &serve;
  host_ = &host;
  words[ir::Nest::ServiceFunction] = reinterpret_cast<std::uintptr_t>(service);
  words[ir::Nest::ServiceContext] = reinterpret_cast<std::uintptr_t>(this);
  words[First] = first;
  words[End] = end;
  const int exit = program.run(words.data());
  work += ir::Nest::work_between_pauses - static_cast<std::int64_t>(words[ir::Nest::WorkLeft]);
  return exit;
}

// No exception may pass through the nest. The interpreter meets the same trouble, and reports it.
bool Frame::serve(void* frame, std::int64_t number) noexcept {
  Frame& self = *static_cast<Frame*>(frame);
  const Translation::Service& service = self.translation_.services[number];
  try {
    if (const auto* recipe = std::get_if<Recipe>(&service)) {
      return (recipe->is_dot && self.try_dot(*recipe)) || self.cook(*recipe, self.states_[number]);
    }
    if (const auto* wanted = std::get_if<Translation::Allocate>(&service)) {
      const auto size = static_cast<std::int64_t>(self.words[wanted->slot]);
      if (size > most_statement_elements) return false;
      self.allocate(self.states_[number], wanted->dtype, size, wanted->slot);
      return true;
    }
  } catch (const std::exception&) {
    return false;
  }
  if (const auto* call = std::get_if<Translation::Foreign>(&service)) {
    return self.host_->call(self, *call);
  }
  self.work += ir::Nest::work_between_pauses;
  return self.host_->pause(self);
}

// The lengths in a triangular loop are too many to keep a replay for each.
bool Frame::try_dot(const Recipe& recipe) {
  const auto* layouts = reinterpret_cast<const std::int64_t*>(&words[recipe.layouts]);
  const DType dtype = recipe.leaves[0].dtype;
  if (layouts[0] != layouts[2]) return false;
  words[recipe.result] = words[recipe.result + 1] = 0;
  if (layouts[0] == 0) return true;
  if (!jit::is_immediate_dot(layouts[0], layouts[1], layouts[3], dtype, cpu)) return false;
  const auto vector = [&](int i) {
    return BlasVector{pointer_in(words[recipe.leaves[i].slot]), layouts[2 * i + 1]};
  };
  static Blas& blas = backend(cpu).blas();
  blas.dot({dtype, layouts[0], vector(0), vector(1), &words[recipe.result]});
  return true;
}

Replay& Frame::replay_for(const Recipe& recipe, ServiceState& state) {
  constexpr std::size_t most_replays = 1024;
  const std::span layouts(words.data() + recipe.layouts, recipe.layout_words);
  const auto fits = [&](const Replay* replay) {
    return replay != nullptr && std::ranges::equal(replay->layouts(), layouts);
  };
  if (fits(state.latest)) return *state.latest;
  state.latest = nullptr;
  if (state.replays.size() >= most_replays) state.replays.erase(state.replays.begin());
  std::unique_ptr<Replay>& replay = state.replays[hash_bytes(layouts.data(), layouts.size_bytes())];
  if (!fits(replay.get())) replay = std::make_unique<Replay>(recipe, layouts);
  return *(state.latest = replay.get());
}

bool Frame::cook(const Recipe& recipe, ServiceState& state) {
  const std::size_t count = recipe.leaves.size();
  if (places_.size() <= count) places_.resize(count + 1);
  for (std::size_t i = 0; i < count; ++i) {
    std::uint64_t& word = words[recipe.leaves[i].slot];
    places_[i] = recipe.leaves[i].is_number ? reinterpret_cast<char*>(&word) : pointer_in(word);
  }
  const std::span leaves(places_.data(), count);
  Replay* replay = &replay_for(recipe, state);
  const bool stores = recipe.outcome <= Recipe::Outcome::Rehearse;
  const bool is_separated = stores && replay->overlaps(leaves);
  if (is_separated) {
    if (replay->separated == nullptr)
      replay->separated = std::make_unique<Replay>(recipe, replay->layouts());
    replay = replay->separated.get();
  }
  if (!replay->prepare(recipe, leaves, is_separated)) return false;
  if (recipe.outcome == Recipe::Outcome::Rehearse) return true;

  std::uint64_t* const result = &words[recipe.result];
  if (recipe.outcome == Recipe::Outcome::Number) {
    places_[count] = reinterpret_cast<char*>(result);
    if (replay->constant) std::copy_n(words_of(*replay->constant), 2, result);
  } else if (!stores) {
    const Layout& layout = replay->result;
    places_[count] = allocate(state, replay->result_dtype, replay->result_size, recipe.result);
    std::ranges::copy(layout.strides, std::ranges::copy(layout.shape, result + Extents).out);
  }
  make_room(scratch_, replay->scratch_bytes);
  replay->run(places_, reinterpret_cast<char*>(scratch_.data()));
  return true;
}

// Between two runs of one service, its earlier results live on only in variables.
char* Frame::allocate(ServiceState& state, DType dtype, std::int64_t size, int slot) {
  auto free =
      std::ranges::find_if_not(state.temporaries, [&](auto owner) { return is_held(owner); });
  if (free == state.temporaries.end()) {
    temporaries_.emplace_back();
    free = state.temporaries.insert(free, first_temporary + std::ssize(temporaries_) - 1);
  }
  Temporary& chosen = temporary(*free);
  make_room(chosen.memory, size * itemsize(dtype));
  chosen.size = size;
  chosen.dtype = dtype;
  words[slot + Address] = reinterpret_cast<std::uintptr_t>(chosen.data());
  words[slot + Owner] = 2 * *free + 1;
  return chosen.data();
}

bool Frame::is_held(std::int64_t owner) const {
  return std::ranges::any_of(array_slots_, [&](int slot) {
    return std::cmp_equal(words[slot + 1 + Owner] / 2, owner) &&
           translation_.types[words[slot]].kind == Type::Kind::Array;
  });
}

}  // namespace lazyfire::detail::loops
