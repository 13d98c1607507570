#pragma once

#include "patrec/model.hpp"

namespace patrec {

/// A kind or an option that this release lacks.
class UnknownName : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

bool is_known_kind(std::string_view kind);

/// An unfitted model of the named kind.
std::unique_ptr<Model> make_model(const std::string& kind, const State& options);

/// Throws if `stored` sets an option that is not in `known`, the same options as the model reports them.
void require_known_options(const State& stored, const State& known);

}  // namespace patrec
