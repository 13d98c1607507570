#pragma once

#include <string>
#include <vector>

namespace patrec::network {

/// "; the nearest names are 'a', 'b'", or nothing if there is no name at all.
std::string suggest(const std::string& name, const std::vector<std::string>& known);

}  // namespace patrec::network
