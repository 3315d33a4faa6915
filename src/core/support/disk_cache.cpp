#include "core/support/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <memory>
#include <optional>

#include "core/settings.h"
#include "core/support/hash.h"
#include "core/trace/activity.h"

namespace lazyfire::detail::jit {
namespace {

constexpr std::int64_t most_cached_bytes = std::int64_t{256} << 20;
constexpr std::int64_t largest_entry = std::int64_t{64} << 20;
constexpr std::string_view entry_suffix = ".kernel";
constexpr std::size_t checksum_length = 32;

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

  // Entries are machine code, so only what no other user can have written is believed.
  std::optional<std::int64_t> size_if_private() const {
    struct stat status{};
    if (number_ < 0 || fstat(number_, &status) != 0 || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
      return std::nullopt;
    }
    return status.st_size;
  }

 private:
  int number_;
};

int open_directory(const std::string& path) {
  constexpr int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
  if (const int number = open(path.c_str(), flags); number >= 0) return number;
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
  return open(path.c_str(), flags);
}

// An entry is its checksum and then its bytes. The checksum covers the name too.
std::optional<std::string> read_entry(const Descriptor& directory, const std::string& name) {
  const Descriptor file(
      openat(directory.number(), name.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  const std::int64_t size = file.size_if_private().value_or(0);
  if (size <= std::int64_t{checksum_length} || size > largest_entry) return std::nullopt;
  std::string entry(size, '\0');
  if (read(file.number(), entry.data(), entry.size()) != size) return std::nullopt;
  std::string bytes = entry.substr(checksum_length);
  if (!entry.starts_with(digest(name + bytes))) return std::nullopt;
  futimens(file.number(), nullptr);  // pruning drops what was used longest ago
  return bytes;
}

void write_entry(const Descriptor& directory, const std::string& name, const std::string& bytes) {
  static std::atomic<int> serial = 0;
  const std::string draft = fmt::format("{}-{}-{}", getpid(), serial++, name);
  const std::string entry = digest(name + bytes) + bytes;
  const int folder = directory.number();
  const Descriptor file(
      openat(folder, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (file.number() < 0) return;
  if (write(file.number(), entry.data(), entry.size()) != std::ssize(entry) ||
      renameat(folder, draft.c_str(), folder, name.c_str()) != 0) {
    unlinkat(folder, draft.c_str(), 0);
  }
}

// Visits only files with our suffix, which includes the drafts of processes that were killed.
void for_each_entry(
    const Descriptor& directory,
    FunctionRef<void(const char* name, std::int64_t last_use, std::int64_t bytes)> visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(
      fdopendir(openat(directory.number(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)), closedir);
  if (listing == nullptr) return;
  while (const dirent* item = readdir(listing.get())) {
    struct stat status{};
    if (std::string_view(item->d_name).ends_with(entry_suffix) &&
        fstatat(directory.number(), item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      visit(item->d_name, status.st_mtime, std::max(status.st_size, status.st_blocks * 512));
    }
  }
}

// Lists the folder twice instead of keeping the names, which would take megabytes.
void prune(const Descriptor& directory) {
  std::map<std::int64_t, std::int64_t> bytes_by_last_use;
  std::int64_t total = 0;
  for_each_entry(directory, [&](const char* /*name*/, std::int64_t last_use, std::int64_t bytes) {
    bytes_by_last_use[last_use] += bytes;
    total += bytes;
  });
  if (total <= most_cached_bytes) return;
  std::int64_t newest_dropped = 0;
  for (const auto& [last_use, bytes] : bytes_by_last_use) {
    if (total <= most_cached_bytes / 2) break;
    newest_dropped = last_use;
    total -= bytes;
  }
  for_each_entry(directory, [&](const char* name, std::int64_t last_use, std::int64_t /*bytes*/) {
    if (last_use <= newest_dropped) unlinkat(directory.number(), name, 0);
  });
}

}  // namespace

std::string find_or_compile(std::string_view kernel_name, Device device, std::string_view source,
                            const std::string& key, FunctionRef<std::string()> compile) {
  const Settings& options = settings();
  const Descriptor directory(options.cache_dir.empty() ? -1 : open_directory(options.cache_dir));
  const bool is_usable = directory.size_if_private().has_value();
  if (!is_usable && !options.cache_dir.empty()) {
    log(LogLevel::Info, fmt::format("not using the kernel cache in {}: it must be a directory that "
                                    "only its owner, this user, can write",
                                    options.cache_dir));
  }
  const std::string name = key + std::string(entry_suffix);
  // `print_ir` promises to show every kernel that is new to this process.
  if (is_usable && !options.print_ir) {
    if (auto bytes = read_entry(directory, name)) return std::move(*bytes);
  }
  const Compilation compilation(kernel_name, device, source);
  std::string bytes = compile();
  if (!is_usable) return bytes;
  write_entry(directory, name, bytes);
  // Listing the directory is slow, so only one new entry in 256 pays for it.
  if (key.ends_with("00")) prune(directory);
  return bytes;
}

}  // namespace lazyfire::detail::jit
