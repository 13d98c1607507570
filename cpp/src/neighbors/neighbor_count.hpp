#pragma once

#include "neighbors/index.hpp"
#include "neighbors/row_classes.hpp"

namespace patrec {

/// A classifier's choice of k: the smallest of least error on rows that are left out.
class NeighborCount {
 public:
  struct Choice {
    explicit Choice(Vector errors_of_each);

    Vector errors;  ///< of k = 1, 2, ...
    Index k;
  };

  /// One search of all the rows makes the choice, when it is first wanted.
  NeighborCount() = default;
  NeighborCount(Vector errors, bool is_by_groups);

  /// The errors when the rows of a group are left out together; empty if no group can be. The index holds
  /// just the rows of `x`.
  static Vector errors_by_groups(const KNeighborsClassifier& classifier, const NeighborIndex& index,
                                 const DataView& x, Span<const std::int32_t> classes,
                                 Span<const std::int32_t> groups);

  /// Every call must give the same arguments.
  const Choice& choice(const KNeighborsClassifier& classifier, const NeighborIndex& index,
                       const RowClasses& codes) const;
  /// Groups are not kept, so such a choice cannot be made again.
  bool is_by_groups() const { return is_by_groups_; }

 private:
  Lazy<Choice> choice_;
  bool is_by_groups_ = false;
};

}  // namespace patrec
