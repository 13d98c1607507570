#pragma once

#include <optional>
#include <string>

// How much of the machine this process may use.
namespace patrec {

/// The cores that affinity and a container's CPU quota leave. The quota is read once.
int usable_cores();

/// The least quota, in whole cores, of this process's Linux control group and those above it.
/// `root` stands for "/" in tests.
std::optional<int> quota_cores(const std::string& root = "");

}  // namespace patrec
