#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "patrec/state.hpp"

// A State as the bytes of a model file, and back.
namespace patrec::storage {

/// A file is `start` followed by `arrays`, which point into the state that was encoded.
struct Encoded {
  std::string start;
  std::vector<std::string_view> arrays;
};

Encoded encode(const State& state);

/// Throws ModelFileError if the file is damaged, and InvalidArgument if it is intact but malformed.
State decode(std::string_view file);

/// Plain JSON, such as a C caller's options.
State from_json(std::string_view text);

}  // namespace patrec::storage
