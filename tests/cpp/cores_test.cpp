#include "runtime/cores.hpp"

#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "testing.hpp"

using namespace patrec;

namespace {

// `files` lie under /sys/fs/cgroup.
std::optional<int> quota_with(const std::string& groups, const std::map<std::string, std::string>& files) {
  const auto root =
      std::filesystem::temp_directory_path() / ("patrec-" + std::to_string(std::random_device()()));
  const auto write = [](const std::filesystem::path& path, const std::string& text) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << text << '\n';
  };
  write(root / "proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write(root / "sys/fs/cgroup" / name, text);
  const std::optional<int> quota = quota_cores(root.string());
  std::filesystem::remove_all(root);
  return quota;
}

}  // namespace

TEST(a_quota_is_rounded_up_to_whole_cores) {
  CHECK(quota_with("0::/", {{"cpu.max", "200000 100000"}}) == 2);
  CHECK(quota_with("0::/", {{"cpu.max", "250000 100000"}}) == 3);
  CHECK(quota_with("0::/", {{"cpu.max", "1000 100000"}}) == 1);
}

TEST(the_least_quota_on_the_way_to_the_root_holds) {
  CHECK(quota_with("0::/pods/a:b/job",
                   {{"pods/cpu.max", "800000 100000"}, {"pods/other/cpu.max", "100000 100000"}}) == 8);
  CHECK(quota_with("0::/pods/mine/job", {{"pods/cpu.max", "800000 100000"},
                                         {"pods/mine/cpu.max", "150000 50000"},
                                         {"pods/mine/job/cpu.max", "max 100000"}}) == 3);
}

TEST(version_1_is_read_from_the_cpu_controller_alone) {
  const std::map<std::string, std::string> files{{"cpu/job/cpu.cfs_quota_us", "400000"},
                                                 {"cpu/job/cpu.cfs_period_us", "100000"},
                                                 {"cpu/other/cpu.cfs_quota_us", "100000"},
                                                 {"cpu/other/cpu.cfs_period_us", "100000"}};
  CHECK(quota_with("5:cpuset:/other\n4:cpu,cpuacct:/job\n1:name=systemd:/other\n0::/", files) == 4);
  CHECK(quota_with("4:cpuacct,cpu:/job", files) == 4);
  CHECK(!quota_with("5:cpuset:/job\n4:cpuacct:/job", files));
}

TEST(a_container_that_is_told_its_hosts_path_finds_its_quota_at_the_root) {
  CHECK(quota_with("3:cpu:/docker/f00d",
                   {{"cpu/cpu.cfs_quota_us", "150000"}, {"cpu/cpu.cfs_period_us", "100000"}}) == 2);
}

TEST(no_limit_or_an_unreadable_one_gives_no_quota) {
  CHECK(!quota_with("3:cpu:/", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}}));
  for (const char* limit : {"max 100000", "", "100000", "100000 0", "plenty"}) {
    CHECK(!quota_with("0::/", {{"cpu.max", limit}}));
  }
  CHECK(!quota_with("0::/", {}) && !quota_with("", {}) && !quota_cores("no such folder"));
}
