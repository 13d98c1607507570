#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>

#include "patrec/categories.hpp"

namespace patrec {
namespace {

struct Decomposition {
  char32_t whole;
  char32_t first;
  char32_t second;  ///< 0 where `whole` is another name for `first`
};

/// The combining class of the characters from `first` up to the next run.
struct CombiningRun {
  char32_t first;
  std::uint8_t rank;
};

// kCompositions lists the entries of kDecompositions that compose again, in the order of their parts.
#include "model/unicode_tables.inc"

// Hangul syllables are composed by arithmetic: a lead, a vowel, and perhaps a tail.
constexpr char32_t kFirstSyllable = 0xAC00;
constexpr char32_t kFirstLead = 0x1100;
constexpr char32_t kFirstVowel = 0x1161;
constexpr char32_t kNoTail = 0x11A7;
constexpr char32_t kLeads = 19;
constexpr char32_t kVowels = 21;
constexpr char32_t kTails = 28;
// A byte that is not UTF-8 travels as this plus its value.
constexpr char32_t kStrayByte = 0x110000;

bool is_white_space(char32_t c) {
  constexpr std::u32string_view kOthers = U"\x85\xA0\x1680\x2028\x2029\x202F\x205F\x3000";
  return (c >= 0x09 && c <= 0x0D) || (c >= 0x1C && c <= 0x20) || (c >= 0x2000 && c <= 0x200A) ||
         kOthers.find(c) != std::u32string_view::npos;
}

int combining_rank(char32_t c) {
  const auto is_before = [](char32_t code, const CombiningRun& run) { return code < run.first; };
  return std::upper_bound(std::begin(kCombiningRuns), std::end(kCombiningRuns), c, is_before)[-1].rank;
}

char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t size = lead < 0xC2 || lead > 0xF4 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  char32_t code = size == 1 ? lead : lead & (0x7FU >> size);
  bool is_valid = size <= text.size() && (size > 1 || lead < 0x80);
  for (std::size_t i = 1; is_valid && i < size; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    is_valid = (next & 0xC0U) == 0x80;
    code = code << 6U | (next & 0x3FU);
  }
  is_valid = is_valid && code < kStrayByte;
  text.remove_prefix(is_valid ? size : 1);
  return is_valid ? code : kStrayByte + lead;
}

void append_utf8(char32_t c, std::string& text) {
  if (c < 0x80 || c >= kStrayByte) {
    text.push_back(static_cast<char>(c & 0xFFU));
    return;
  }
  const unsigned more = c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
  text.push_back(static_cast<char>((0xFF80U >> more & 0xFFU) | c >> 6 * more));
  for (unsigned i = more; i-- > 0;) text.push_back(static_cast<char>(0x80U | (c >> 6 * i & 0x3FU)));
}

void append_decomposed(char32_t c, std::u32string& text) {
  const auto is_before = [](const Decomposition& entry, char32_t code) { return entry.whole < code; };
  const auto* found = std::lower_bound(std::begin(kDecompositions), std::end(kDecompositions), c, is_before);
  if (found == std::end(kDecompositions) || found->whole != c) {
    text.push_back(c);
    return;
  }
  append_decomposed(found->first, text);
  if (found->second != 0) append_decomposed(found->second, text);
}

void order_marks(std::u32string& text) {
  const auto is_mark = [](char32_t c) { return combining_rank(c) > 0; };
  for (auto begin = text.begin(); begin != text.end();) {
    begin = std::find_if(begin, text.end(), is_mark);
    const auto end = std::find_if_not(begin, text.end(), is_mark);
    const auto is_inner = [](char32_t a, char32_t b) { return combining_rank(a) < combining_rank(b); };
    for (auto mark = begin; mark != end; ++mark)
      std::rotate(std::upper_bound(begin, mark, *mark, is_inner), mark, mark + 1);
    begin = end;
  }
}

/// 0 if the two do not compose.
char32_t composite_of(char32_t first, char32_t second) {
  if (first - kFirstLead < kLeads && second - kFirstVowel < kVowels)
    return kFirstSyllable + ((first - kFirstLead) * kVowels + second - kFirstVowel) * kTails;
  const char32_t syllable = first - kFirstSyllable;
  if (syllable < kLeads * kVowels * kTails && syllable % kTails == 0 && second - kNoTail - 1 < kTails - 1)
    return first + second - kNoTail;
  const auto is_before = [](std::uint16_t entry, std::pair<char32_t, char32_t> parts) {
    return std::pair(kDecompositions[entry].first, kDecompositions[entry].second) < parts;
  };
  const auto* found = std::lower_bound(std::begin(kCompositions), std::end(kCompositions),
                                       std::pair(first, second), is_before);
  if (found == std::end(kCompositions)) return 0;
  const Decomposition& entry = kDecompositions[*found];
  return entry.first == first && entry.second == second ? entry.whole : 0;
}

std::u32string composed(const std::u32string& text) {
  std::u32string result;
  std::size_t starter = std::u32string::npos;
  for (const char32_t c : text) {
    const int rank = combining_rank(c);
    const bool reaches_starter = starter != std::u32string::npos &&
                                 (starter + 1 == result.size() || combining_rank(result.back()) < rank);
    if (const char32_t whole = reaches_starter ? composite_of(result[starter], c) : 0) {
      result[starter] = whole;
      continue;
    }
    if (rank == 0) starter = result.size();
    result.push_back(c);
  }
  return result;
}

}  // namespace

std::string tidied(std::string_view text) {
  const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80; };
  const auto trimmed = [](auto view) {
    while (!view.empty() && is_white_space(view.front())) view.remove_prefix(1);
    while (!view.empty() && is_white_space(view.back())) view.remove_suffix(1);
    return view;
  };
  if (std::all_of(text.begin(), text.end(), is_ascii)) return std::string(trimmed(text));
  std::u32string characters;
  while (!text.empty()) append_decomposed(take_character(text), characters);
  characters = std::u32string(trimmed(std::u32string_view(characters)));
  order_marks(characters);
  std::string result;
  for (const char32_t c : composed(characters)) append_utf8(c, result);
  return result;
}

}  // namespace patrec
