#pragma once

#include "patrec/density.hpp"

// The stored form of a list of densities, any of which may be null.
namespace patrec {

inline State states_of(const Densities& densities) {
  State list = State::list();
  for (const auto& density : densities) list.push(density ? density->state() : State());
  return list;
}

inline Densities densities_from(const State& list) {
  Densities densities;
  for (const State& item : list.items())
    densities.push_back(item.is_null() ? nullptr : model_cast<Density>(restore(item)));
  return densities;
}

}  // namespace patrec
