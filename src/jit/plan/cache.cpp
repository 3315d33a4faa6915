#include "jit/plan/cache.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "core/support/hash.h"
#include "jit/plan/plan_family.h"

namespace lazyfire::detail::jit {
namespace {

constexpr std::size_t most_plans = 8192;
constexpr std::size_t most_kernels = 2048;

// A statement that meets more shapes than this is unlikely to meet them again.
constexpr int most_plans_per_family = 32;

struct CachedFamily {
  std::vector<std::uint64_t> key;
  PlanFamily family;
  std::shared_ptr<const CachedPlan> model;
  int plans = 1;
};

struct Caches {
  std::unordered_map<std::uint64_t, CachedFamily> families;
  VectorRegion vectors;
  std::shared_ptr<const CachedPlan> passing;  // the latest plan that was not worth keeping
  std::unordered_map<std::uint64_t, std::shared_ptr<const CachedPlan>> plans;
  std::unordered_map<std::string, std::shared_ptr<CachedKernel>> kernels;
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
        stage.lanes_outside, stage.scatters, stage.may_park, stage.streams, stage.reads_columns);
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
  all.plans.clear();
  all.families.clear();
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

const std::shared_ptr<const CachedPlan>& keep(std::shared_ptr<CachedPlan> entry,
                                              const Region& region) {
  Caches& all = caches();
  entry->key.assign(region.key.words().begin(), region.key.words().end());
  if (all.plans.size() >= most_plans) all.plans.clear();
  return all.plans[hash_of(region.key.words())] = std::move(entry);
}

const std::shared_ptr<const CachedPlan>& adapt_plan(CachedFamily& cached, const Region& region) {
  Caches& all = caches();
  const bool is_kept = cached.plans < most_plans_per_family;
  // Overwriting the last one saves allocations, unless a running kernel still has it.
  auto entry = !is_kept && all.passing.use_count() == 1
                   ? std::const_pointer_cast<CachedPlan>(all.passing)
                   : std::make_shared<CachedPlan>();
  entry->plan = cached.model->plan;
  entry->kernel = cached.model->kernel;
  cached.family.adapt(entry->plan, all.vectors);
  if (!is_kept) return all.passing = std::move(entry);
  ++cached.plans;
  return keep(std::move(entry), region);
}

[[gnu::noinline]] const std::shared_ptr<const CachedPlan>& add_plan(Region& region, Device device) {
  Caches& all = caches();
  Compiler& compiler = backend(device).compiler();
  const bool has_family = all.vectors.describe(region, compiler);
  const std::uint64_t family_hash = has_family ? hash_of(all.vectors.key) : 0;
  if (const auto found = all.families.find(family_hash);
      has_family && found != all.families.end() && found->second.key == all.vectors.key) {
    return adapt_plan(found->second, region);
  }

  auto entry = std::make_shared<CachedPlan>();
  entry->plan = make_plan(region, compiler);
  std::optional<PlanFamily> family;
  if (has_family) family.emplace(entry->plan, all.vectors);
  if (!entry->plan.kernel.stages.empty()) {
    entry->kernel = find_kernel(std::exchange(entry->plan.kernel, {}), device, compiler);
  }
  if (family) {
    if (all.families.size() >= most_plans) all.families.clear();
    all.families.insert_or_assign(family_hash,
                                  CachedFamily{all.vectors.key, std::move(*family), entry});
  }
  return keep(std::move(entry), region);
}

}  // namespace

const std::shared_ptr<const CachedPlan>& find_plan(Region& region, Device device) {
  Caches& all = caches();
  const std::span<const std::uint64_t> key = region.key.words();
  const auto found = all.plans.find(hash_of(key));
  const bool is_known = found != all.plans.end() && std::ranges::equal(key, found->second->key);
  const auto& cached = is_known ? found->second : add_plan(region, device);
  if (cached->kernel != nullptr) cached->kernel->last_use = ++all.clock;
  return cached;
}

}  // namespace lazyfire::detail::jit
