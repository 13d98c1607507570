#pragma once

#include <filesystem>

#include "patrec/model.hpp"

// Model files as states, for callers that keep entries of their own beside the model's.
namespace patrec::storage {

PATREC_API void save_state(const State& state, const std::filesystem::path& path);
PATREC_API std::vector<char> state_bytes(const State& state);

struct Loaded {
  std::unique_ptr<Model> model;
  State state;
};

PATREC_API Loaded load_with_state(const std::filesystem::path& path);
PATREC_API Loaded load_bytes(std::string_view file);

}  // namespace patrec::storage
