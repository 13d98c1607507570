#pragma once

#include "compose/automatic/encoder.hpp"
#include "patrec/classifier.hpp"

namespace patrec::automatic {

struct Size {
  double rows;
  double cols;  ///< of the member's view
  double classes;
};

/// How to make one member.
struct Recipe {
  const char* name;
  View view;
  bool (*suits)(const Size& size);
  /// Fits it, with whatever it chooses for itself then fixed, so that folds need not choose again.
  std::unique_ptr<Classifier> (*fit)(const DataView& x, const Labels& y, const Schema& schema);
};

/// The first, if it is there, also tells how novel a row is.
Span<const Recipe> recipes();

}  // namespace patrec::automatic
