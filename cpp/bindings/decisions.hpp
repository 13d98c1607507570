#pragma once

#include <tuple>

#include "patrec/decision.hpp"

namespace patrec::bindings {

inline auto fields_of(Decisions decisions) {
  return std::make_tuple(std::move(decisions.class_number), std::move(decisions.action),
                         std::move(decisions.rejected), std::move(decisions.novel), std::move(decisions.risk),
                         std::move(decisions.posterior), std::move(decisions.log_density),
                         std::move(decisions.typicality), std::move(decisions.candidates));
}

}  // namespace patrec::bindings
