#include "network/graph/suggest.hpp"

#include <algorithm>
#include <numeric>
#include <string_view>
#include <utility>

#include "runtime/fail.hpp"

namespace patrec::network {
namespace {

/// Only this much of a name is compared when looking for similar ones.
constexpr std::size_t kComparedLetters = 40;
constexpr Index kSuggestions = 3;

Index edit_distance(std::string_view first, std::string_view second) {
  const auto folded = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  };
  std::vector<Index> row(second.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : first) {
    Index diagonal = row[0]++;
    for (Index j = 1; j < length(row); ++j) {
      const Index replaced = diagonal + (folded(letter) == folded(second[j - 1]) ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string suggest(const std::string& name, const std::vector<std::string>& known) {
  std::vector<std::pair<Index, Index>> ranked;
  ranked.reserve(known.size());
  for (const std::string_view other : known) {
    const Index distance = edit_distance(name.substr(0, kComparedLetters), other.substr(0, kComparedLetters));
    ranked.emplace_back(distance, length(ranked));
  }
  const Index shown = std::min(kSuggestions, length(ranked));
  std::partial_sort(ranked.begin(), ranked.begin() + shown, ranked.end());
  std::string text;
  for (Index i = 0; i < shown; ++i) {
    text += concat(i == 0 ? "; the nearest names are '" : ", '", known[ranked[i].second], "'");
  }
  return text;
}

}  // namespace patrec::network
