// Results that fill the caller's table.

#include <algorithm>

#include "boundary.hpp"
#include "model/row_map.hpp"
#include "patrec/classifier.hpp"
#include "patrec/latent.hpp"
#include "patrec/mixture.hpp"
#include "patrec/neighbors.hpp"
#include "patrec/outlier_detector.hpp"

using namespace patrec;
using namespace patrec::capi;

namespace {

patrec_status answer(const patrec_model* handle, const Cells& cells,
                     FunctionRef<void(const Model& model, const DataView& rows)> query) {
  return guarded([&] {
    const Model& model = *given(handle, "model").model;
    Vector storage;
    const DataView rows = cells.view(model, storage);
    if (rows.rows() > 0) query(model, rows);
  });
}

template <class T>
Span<T> room_for(Index count, T* out, Index room) {
  require(room >= count, "the output has room for ", room, " values, but there are ", count);
  return {&given(out, "the output"), count};
}

template <class Values, class T>
void deliver(const Values& values, T* out, Index room) {
  std::transform(values.begin(), values.end(), room_for(length(values), out, room).begin(),
                 [](auto value) { return static_cast<T>(value); });
}

/// Calls `use` if the model assigns rows to components or states.
template <class Use>
bool as_mixture(const Model& model, const Use& use) {
  const auto tried = [&](const auto* mixture) {
    if (mixture != nullptr) use(*mixture);
    return mixture != nullptr;
  };
  return tried(dynamic_cast<const GaussianMixtureBase*>(&model)) ||
         tried(dynamic_cast<const Mixture*>(&model)) || tried(dynamic_cast<const HiddenMarkovModel*>(&model));
}

}  // namespace

patrec_status patrec_predict(const patrec_model* model, const void* cells, patrec_cell_type type,
                             int64_t n_rows, int64_t n_columns, int32_t* out, int64_t room) {
  return answer(model, {cells, type, n_rows, n_columns}, [&](const Model& own, const DataView& rows) {
    if (const auto* detector = dynamic_cast<const OutlierDetector*>(&own))
      return deliver(detector->predict(rows), out, room);
    if (as_mixture(own, [&](const auto& mixture) { deliver(mixture.predict(rows), out, room); })) return;
    having<Classifier>(own, "predict").predict(rows, room_for(n_rows, out, room));
  });
}

patrec_status patrec_predict_proba(const patrec_model* model, const void* cells, patrec_cell_type type,
                                   int64_t n_rows, int64_t n_columns, double* out, int64_t room) {
  return answer(model, {cells, type, n_rows, n_columns}, [&](const Model& own, const DataView& rows) {
    if (as_mixture(own, [&](const auto& mixture) { deliver(mixture.predict_proba(rows), out, room); }))
      return;
    const auto& classifier = having<Classifier>(own, "classes");
    classifier.predict_proba(rows, room_for(n_rows * classifier.n_classes(), out, room));
  });
}

patrec_status patrec_score_samples(const patrec_model* model, const void* cells, patrec_cell_type type,
                                   int64_t n_rows, int64_t n_columns, double* out, int64_t room) {
  return answer(model, {cells, type, n_rows, n_columns}, [&](const Model& own, const DataView& rows) {
    if (const auto* detector = dynamic_cast<const OutlierDetector*>(&own))
      return deliver(detector->score_samples(rows), out, room);
    having<Density>(own, "score_samples").score_samples(rows, room_for(n_rows, out, room));
  });
}

patrec_status patrec_score_sequences(const patrec_model* model, const void* cells, patrec_cell_type type,
                                     int64_t n_rows, int64_t n_columns, double* out, int64_t room) {
  return answer(model, {cells, type, n_rows, n_columns}, [&](const Model& own, const DataView& rows) {
    deliver(having<HiddenMarkovModel>(own, "score_sequences").score_sequences(rows), out, room);
  });
}

patrec_status patrec_transform(const patrec_model* model, const void* cells, patrec_cell_type type,
                               int64_t n_rows, int64_t n_columns, double* out, int64_t room) {
  return answer(model, {cells, type, n_rows, n_columns}, [&](const Model& own, const DataView& rows) {
    if (!own.step_traits()) fail_without(own, "transform");
    const RowChain chain(n_columns, {own.row_map()});
    chain.apply_in_parallel(rows, own.traits().missing, room_for(n_rows * chain.outputs(), out, room).data());
  });
}

patrec_status patrec_neighbors(const patrec_model* model, const void* cells, patrec_cell_type type,
                               int64_t n_rows, int64_t n_columns, int64_t* neighbors, double* distances,
                               int64_t room) {
  return answer(model, {cells, type, n_rows, n_columns}, [&](const Model& own, const DataView& rows) {
    const Neighbors found = having<NearestNeighbors>(own, "neighbours to list").kneighbors(rows);
    deliver(found.rows, neighbors, room);
    deliver(found.distances, distances, room);
  });
}

patrec_status patrec_marginals(const patrec_model* model, const void* cells, patrec_cell_type type,
                               int64_t n_rows, int64_t n_columns, int64_t variable, double* out,
                               int64_t room) {
  return answer(model, {cells, type, n_rows, n_columns}, [&](const Model& own, const DataView& rows) {
    const auto& network = having<BayesianNetwork>(own, "marginals");
    require_column(network, variable);
    deliver(network.marginals_batch(rows, {variable})[0], out, room);
  });
}

patrec_status patrec_most_probable(const patrec_model* model, const void* cells, patrec_cell_type type,
                                   int64_t n_rows, int64_t n_columns, double* out, int64_t room) {
  return answer(model, {cells, type, n_rows, n_columns}, [&](const Model& own, const DataView& rows) {
    const auto& network = having<BayesianNetwork>(own, "most probable states");
    const NetworkCases cases = network.most_probable_cases(rows);
    deliver(cases.states, out, room);
    for (Index at = 0; at < cases.values.size(); ++at) {
      if (network.variable_kind(at % n_columns) != VariableKind::discrete) out[at] = cases.values[at];
    }
  });
}
