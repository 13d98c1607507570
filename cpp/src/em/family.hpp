#pragma once

#include <string>

#include "em/merit.hpp"
#include "em/table.hpp"

namespace patrec::em {

/// Densities, its members, that EM fits to the same rows. It is immutable. A new one has no parameters, and
/// can only be refitted.
class Family {
 public:
  virtual ~Family() = default;

  virtual void score(Table& log_densities) const = 0;
  /// The M step. A member without weight stays as it is.
  virtual std::shared_ptr<const Family> refitted(const Table& weights) const = 0;

  virtual Densities members() const = 0;
  virtual std::optional<Index> n_parameters() const = 0;
  /// What a log-likelihood, in nats a row, is worth if these members reach it.
  virtual Merit merit(double log_likelihood) const { return {0, log_likelihood}; }
  /// What their fits noticed. `noun` is what the user calls a member.
  virtual std::vector<Note> notes(const std::string& noun) const;
};

/// The density's own family if it has one, and otherwise copies of it, each with a weighted fit. With `given`
/// members it scores by those until it is refitted. The context must outlive it.
std::shared_ptr<const Family> family_of(const std::shared_ptr<const Density>& density, const DataView& x,
                                        const FitContext& context, Index count, Densities given = {});

/// Nothing if one of them cannot tell.
std::optional<Index> free_parameters_of(const Densities& densities);

/// A share of a row, or of them all, that counts as none.
inline constexpr double kNoShare = 1e-12;

}  // namespace patrec::em
