// From seeds to states.
#include <sys/random.h>

#include <atomic>
#include <cerrno>
#include <cstring>

#include "core/fail.h"
#include "core/variates.h"
#include "lazyfire/random.h"

namespace lazyfire::random {
namespace {

// Philox permutes its counter under each key, so words can be absorbed as keys, one by one. The
// length goes in first, which keeps seeds that differ by trailing zeros apart.
Generator::State absorb(std::span<const std::uint64_t> words, std::uint64_t purpose) {
  std::array<std::uint64_t, 2> pool = {words.size(), purpose};
  for (const std::uint64_t word : words) pool = detail::variates::philox(pool[0], pool[1], word);
  return {.key = pool[0], .counter = pool[1]};
}

constexpr std::uint64_t for_seeding = 1;
constexpr std::uint64_t for_spawning = 2;

// Draws leave these bits of the counter as the seed made them.
constexpr std::uint64_t fixed_counter_bits = 0xFFFF;

}  // namespace

Generator::Generator(std::uint64_t seed, std::optional<Device> device)
    : Generator(std::span(&seed, 1), device) {}

Generator::Generator(std::span<const std::uint64_t> seed, std::optional<Device> device)
    : state_(absorb(seed, for_seeding)), device_(device) {}

Generator Generator::unpredictable(std::optional<Device> device) {
  std::uint64_t entropy[2] = {};
  if (getentropy(entropy, sizeof entropy) != 0) {
    detail::fail<Error>("the system gave no random seed: {}", std::strerror(errno));
  }
  return Generator(entropy, device);
}

std::vector<Generator> Generator::spawn(std::int64_t count) {
  if (count < 0) detail::fail<ValueError>("spawn: the number of children is {}", count);
  std::vector<Generator> children;
  children.reserve(count);
  const std::uint64_t first = std::atomic_ref(state_.children).fetch_add(count);
  const std::uint64_t lineage = std::atomic_ref(state_.counter).load() & fixed_counter_bits;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::uint64_t words[] = {state_.key, lineage, first + i};
    children.emplace_back(absorb(words, for_spawning), device_);
  }
  return children;
}

}  // namespace lazyfire::random
