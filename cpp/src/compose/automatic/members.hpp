#pragma once

#include "compose/automatic/encoder.hpp"
#include "patrec/classifier.hpp"

namespace patrec::automatic {

struct Size {
  double rows;
  double cols;  ///< of the member's view
  double classes;
};

struct Training {
  const DataView& x;  ///< in the member's view
  const Labels& y;
  Span<const std::int32_t> groups;
  const Schema& schema;
};

/// How to make one member.
struct Recipe {
  const char* name;
  View view;
  bool (*suits)(const Size& size);
  /// Fits it, with whatever it chooses for itself then fixed, so that folds need not choose again.
  std::unique_ptr<Classifier> (*fit)(const Training& rows);
};

/// The first, if it is there, also tells how novel a row is.
Span<const Recipe> recipes();

/// A fitted member, or why it refused the rows, or neither if it does not suit their size.
struct Attempt {
  std::shared_ptr<const Classifier> classifier;
  std::string refusal;
};

/// One for each recipe, on its view of the raw `rows`. They are the first of `steps` in the progress.
std::vector<Attempt> fit_members(const Encoder& encoder, const Training& rows, Index steps);

}  // namespace patrec::automatic
