#include "jit/plan/cache.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/support/hash.h"

namespace lazyfire::detail::jit {
namespace {

constexpr std::size_t most_plans = 8192;
constexpr std::size_t most_kernels = 2048;

constexpr std::size_t most_plans_per_structure = 32;

// A statement that meets more shapes than this is unlikely to meet them again.
constexpr int most_kept_fittings = 32;

// The plans for regions that differ only in their numbers, most recently used first.
struct Alternatives {
  std::vector<std::uint64_t> structure;
  std::vector<std::shared_ptr<CachedPlan>> plans;
};

// A structure that has no plan yet, and the time that doing without one has cost.
struct Candidate {
  std::uint64_t hash = 0;
  std::int64_t lost = 0;
};

// A loop asks for its plans in the same order every time, so each foretells the next.
struct Known {
  std::shared_ptr<const FittedPlan> fitted;
  Known* successor = nullptr;
};

struct Caches {
  void forget_plans() {
    latest = nullptr;
    by_key.clear();
    by_structure.clear();
  }

  std::array<Candidate, 4096> candidates;
  std::unordered_map<std::uint64_t, Known> by_key;
  Known* latest = nullptr;
  std::unordered_map<std::uint64_t, Alternatives> by_structure;
  std::vector<std::uint64_t> structure;
  std::shared_ptr<const FittedPlan> passing;  // the latest fitting that was not worth keeping
  std::unordered_map<std::string, std::shared_ptr<CachedKernel>> kernels;
  const std::shared_ptr<const FittedPlan> none;
  std::uint64_t clock = 0;
};

Caches& caches() {
  static auto* const instance = new Caches;
  return *instance;
}

std::string structure_key(const ir::Kernel& kernel, Device device) {
  std::string key;
  const auto put = [&](auto... fields) {
    const std::int32_t words[] = {static_cast<std::int32_t>(fields)...};
    key.append(reinterpret_cast<const char*>(words), sizeof words);
  };
  put(device.kind, device.index);
  for (const ir::Stage& stage : kernel.stages) {
    put(stage.loops.size(), stage.accesses.size(), stage.code.size(), stage.parallel,
        stage.lanes_outside, stage.scatters, stage.may_park, stage.tuning);
    for (const ir::Loop& loop : stage.loops) put(loop.parent, loop.extent, loop.chunk);
    for (const ir::Access& access : stage.accesses) {
      put(access.base, access.terms.size());
      for (const ir::Term& term : access.terms) put(term.loop, term.slot, term.factor);
    }
    for (const ir::Instruction& i : stage.code) {
      put(i.op, i.dtype, i.combine, i.operands[0], i.operands[1], i.operands[2], i.access,
          i.immediate, i.loop, i.inner);
    }
  }
  return key;
}

void evict_older_half(Caches& all) {
  std::vector<std::uint64_t> uses;
  uses.reserve(all.kernels.size());
  for (const auto& entry : all.kernels) uses.push_back(entry.second->last_use);
  const auto median = uses.begin() + std::ssize(uses) / 2;
  std::nth_element(uses.begin(), median, uses.end());
  all.forget_plans();
  std::erase_if(all.kernels, [&](const auto& entry) { return entry.second->last_use <= *median; });
}

std::shared_ptr<CachedKernel> find_kernel(ir::Kernel kernel, Device device, Compiler& compiler) {
  Caches& all = caches();
  std::string key = structure_key(kernel, device);
  if (const auto found = all.kernels.find(key); found != all.kernels.end()) return found->second;
  if (all.kernels.size() >= most_kernels) evict_older_half(all);
  auto finished = std::make_shared<const ir::Kernel>(finish_kernel(std::move(kernel)));
  auto entry = std::make_shared<CachedKernel>();
  entry->name = finished->name;
  entry->program = compiler.load(std::move(finished));
  return all.kernels[std::move(key)] = std::move(entry);
}

std::uint64_t hash_of(std::span<const std::uint64_t> key) {
  return hash_bytes(key.data(), key.size_bytes());
}

// Leaves the structure in `Caches::structure`.
std::uint64_t hash_of_structure(std::span<const std::uint64_t> key) {
  std::vector<std::uint64_t>& structure = caches().structure;
  structure.assign(key.begin(), key.end());
  for (std::uint64_t& word : structure) word = RegionKey::is_structure(word) ? word : 0;
  return hash_of(structure);
}

// The figures are nanoseconds. A new kernel costs at least this much before it is ever compiled.
bool repays_planning(const Region& region, std::uint64_t hash) {
  constexpr std::int64_t to_plan = 20'000;
  constexpr std::int64_t to_plan_a_member = 4'000;
  constexpr std::int64_t to_launch = 400;
  std::int64_t members = 0;
  std::int64_t elements = 0;
  for (const Region::Member& member : region.members) {
    if (member.is_leaf) continue;
    ++members;
    const Node& node = *member.node;
    elements += std::min<std::int64_t>(
        node.op == Op::Reduce ? node.edges[0]->layout.size() : node.size, INT32_MAX);
  }
  if (members == 1 || settings().compile != Compile::Auto || settings().print_ir) return true;
  Candidate& candidate = caches().candidates[hash % caches().candidates.size()];
  if (candidate.hash != hash) candidate = {hash, 0};
  candidate.lost += to_launch * (members - 1) + elements;
  return candidate.lost >= to_plan + to_plan_a_member * members;
}

Alternatives& alternatives_for(std::uint64_t hash) {
  Caches& all = caches();
  if (all.by_structure.size() >= most_plans) all.by_structure.clear();
  Alternatives& known = all.by_structure[hash];
  if (known.structure != all.structure) known = {all.structure, {}};
  return known;
}

void fit(const Region& region, Device device, std::uint64_t hash, FittedPlan& fitted) {
  const std::span<const std::uint64_t> key = region.key.words();
  auto& known = alternatives_for(hash).plans;
  const auto found = std::ranges::find_if(
      known, [&](const auto& cached) { return cached->guards.replay(key, fitted.numbers); });
  if (found != known.end()) {
    std::rotate(known.begin(), found, found + 1);
    if (fitted.cached != known.front()) fitted.cached = known.front();
    return;
  }
  Compiler& compiler = backend(device).compiler();
  TracedPlan traced = make_plan(region, compiler);
  std::shared_ptr<CachedKernel> kernel;
  if (!traced.plan.kernel.stages.empty()) {
    kernel = find_kernel(std::exchange(traced.plan.kernel, {}), device, compiler);
  }
  fitted.cached = std::make_shared<CachedPlan>(
      CachedPlan{std::move(traced.plan), std::move(traced.guards), std::move(kernel)});
  fitted.numbers = std::move(traced.numbers);
  auto& plans = alternatives_for(hash).plans;  // finding a kernel may have emptied the caches
  if (plans.size() == most_plans_per_structure) plans.pop_back();
  plans.insert(plans.begin(), fitted.cached);
}

[[gnu::noinline]] const std::shared_ptr<const FittedPlan>& add_fitting(const Region& region,
                                                                       Device device,
                                                                       bool will_repeat) {
  Caches& all = caches();
  const std::uint64_t hash = hash_of_structure(region.key.words());
  if (!will_repeat && !all.by_structure.contains(hash) && !repays_planning(region, hash))
    return all.none;
  // Overwriting the last one saves allocations, unless a running kernel still has it.
  if (all.passing.use_count() != 1) all.passing = std::make_shared<FittedPlan>();
  auto& fitted = const_cast<FittedPlan&>(*all.passing);
  fit(region, device, hash, fitted);
  if (fitted.cached->fittings == most_kept_fittings) return all.passing;
  ++fitted.cached->fittings;
  fitted.key.assign(region.key.words().begin(), region.key.words().end());
  if (all.by_key.size() >= most_plans) all.forget_plans();
  return all.by_key[hash_of(fitted.key)].fitted = std::move(all.passing);
}

const Known* find_known(std::span<const std::uint64_t> key) {
  Caches& all = caches();
  const auto matches = [&](const Known& known) {
    return std::ranges::equal(key, known.fitted->key);
  };
  Known* const foretold = all.latest != nullptr ? all.latest->successor : nullptr;
  if (foretold != nullptr && matches(*foretold)) return all.latest = foretold;
  const auto found = all.by_key.find(hash_of(key));
  if (found == all.by_key.end() || !matches(found->second)) return nullptr;
  if (all.latest != nullptr) all.latest->successor = &found->second;
  return all.latest = &found->second;
}

}  // namespace

const std::shared_ptr<const FittedPlan>& find_plan(const Region& region, Device device,
                                                   bool will_repeat) {
  Caches& all = caches();
  const Known* const known = find_known(region.key.words());
  const auto& fitted = known != nullptr ? known->fitted : add_fitting(region, device, will_repeat);
  if (fitted != nullptr && fitted->cached->kernel != nullptr)
    fitted->kernel().last_use = ++all.clock;
  return fitted;
}

}  // namespace lazyfire::detail::jit
