#include "core/support/quota.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace lazyfire::detail {
namespace {

// Empty if the file cannot be read.
std::string read_kernel_file(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return {};
  std::string text(16384, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file));
  std::fclose(file);
  return text;
}

// Reads "quota period". No limit is "max" in version 2 and -1 in version 1.
double quota_in_cores(const std::string& text) {
  char* rest = nullptr;
  const double quota = std::strtod(text.c_str(), &rest);
  const double period = std::strtod(rest, nullptr);
  return quota > 0 && period > 0 ? quota / period : INFINITY;
}

using Limit = double (*)(const std::string& folder, bool unified);

// Inside a container the path may name groups that are not mounted; the mount's root is then ours.
double tightest_above(const std::string& mount, std::string_view group, bool unified, Limit limit) {
  const double here = limit(mount + std::string(group), unified);
  const std::size_t slash = group.rfind('/');
  if (slash == std::string_view::npos) return here;
  return std::min(here, tightest_above(mount, group.substr(0, slash), unified, limit));
}

double tightest_limit(const std::string& root, const std::string& controller, Limit limit) {
  const std::string membership = read_kernel_file(root + "/proc/self/cgroup");
  const std::string mounts = root + "/sys/fs/cgroup";
  const std::string listed = "," + controller + ",";
  const std::string own_mount = mounts + "/" + controller;
  double tightest = INFINITY;
  // Each line is "id:controllers:path"; version 2 lists no controllers.
  for (std::string_view rest = membership; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string controllers(line.substr(first + 1, second - first - 1));
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(listed) == std::string::npos) continue;
    tightest = std::min(tightest, tightest_above(unified ? mounts : own_mount,
                                                 line.substr(second + 1), unified, limit));
  }
  return tightest;
}

double cores_in(const std::string& folder, bool unified) {
  return quota_in_cores(unified ? read_kernel_file(folder + "/cpu.max")
                                : read_kernel_file(folder + "/cpu.cfs_quota_us") + " " +
                                      read_kernel_file(folder + "/cpu.cfs_period_us"));
}

double bytes_in(const std::string& folder, bool unified) {
  const std::string text =
      read_kernel_file(folder + (unified ? "/memory.max" : "/memory.limit_in_bytes"));
  const double bytes = std::strtod(text.c_str(), nullptr);
  return bytes > 0 ? bytes : INFINITY;
}

int affinity_cores() {
  cpu_set_t sets[8];  // one holds 1024 CPUs, and the call fails if the machine has more
  if (sched_getaffinity(0, sizeof sets, sets) == 0) return CPU_COUNT_S(sizeof sets, sets);
  return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
}

}  // namespace

std::optional<int> cgroup_cores(const std::string& root) {
  const double cores = tightest_limit(root, "cpu", cores_in);
  if (cores > INT_MAX) return std::nullopt;
  return static_cast<int>(std::ceil(cores));
}

std::size_t allowed_memory(const std::string& root) {
  const long installed = std::max(sysconf(_SC_PHYS_PAGES), 0L) * sysconf(_SC_PAGESIZE);
  return static_cast<std::size_t>(
      std::min(static_cast<double>(installed), tightest_limit(root, "memory", bytes_in)));
}

int allowed_threads() {
  long threads = std::min(affinity_cores(), cgroup_cores().value_or(INT_MAX));
  // The variable is OpenMP's, so a value that we cannot read is not ours to refuse. In a list, the
  // first number is for the outermost level.
  if (const char* text = std::getenv("OMP_NUM_THREADS")) {
    const long limit = std::strtol(text, nullptr, 10);
    if (limit > 0) threads = std::min(threads, limit);
  }
  return static_cast<int>(std::max(threads, 1L));
}

}  // namespace lazyfire::detail
