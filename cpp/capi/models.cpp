// Loading a model, and asking what it holds.

#include <algorithm>

#include "boundary.hpp"
#include "model/row_map.hpp"
#include "patrec/neighbors.hpp"
#include "patrec/storage.hpp"

using namespace patrec;
using namespace patrec::capi;

namespace {

patrec_status open_model(patrec_model** out, FunctionRef<std::unique_ptr<Model>()> read) {
  return guarded([&] {
    given(out, "model") = nullptr;
    auto handle = std::make_unique<patrec_model>();
    handle->model = read();
    const Schema& schema = handle->model->schema();
    handle->columns = Texts(schema.columns);
    handle->labels = Texts(schema.labels);
    handle->categories.reserve(schema.categories.size());
    for (const Categories& column : schema.categories) handle->categories.emplace_back(column.values());
    *out = handle.release();
  });
}

}  // namespace

patrec_status patrec_load(const char* path, patrec_model** model) {
  return open_model(model, [&] { return load_model(std::filesystem::u8path(&given(path, "path"))); });
}

patrec_status patrec_load_bytes(const void* bytes, size_t size, patrec_model** model) {
  return open_model(model,
                    [&] { return load_model(&given(static_cast<const char*>(bytes), "bytes"), size); });
}

void patrec_model_free(patrec_model* model) { delete model; }

patrec_status patrec_describe(const patrec_model* model, patrec_model_info* info) {
  return guarded([&] {
    const Model& own = *given(model, "model").model;
    const auto* index = dynamic_cast<const NearestNeighbors*>(&own);
    given(info, "info") = {own.kind(),
                           own.n_features(),
                           model->columns.data(),
                           model->labels.size(),
                           model->labels.data(),
                           own.is_fitted() && own.step_traits() ? own.row_map()->outputs() : 0,
                           index != nullptr ? index->options().n_neighbors : 0};
  });
}

patrec_status patrec_find_column(const patrec_model* model, const char* name, int64_t* column) {
  return guarded([&] {
    const std::vector<std::string>& names = given(model, "model").model->schema().columns;
    const auto found = std::find(names.begin(), names.end(), &given(name, "name"));
    require(found != names.end(), "the model has no column named '", name, "'");
    given(column, "column") = found - names.begin();
  });
}

patrec_status patrec_categories(const patrec_model* model, int64_t column, const char* const** names,
                                int64_t* count) {
  return guarded([&] {
    require_column(*given(model, "model").model, column);
    given(names, "names") = model->categories.empty() ? nullptr : model->categories[column].data();
    given(count, "count") = model->categories.empty() ? 0 : model->categories[column].size();
  });
}

patrec_status patrec_encode(const patrec_model* model, int64_t column, const char* text, double* cell) {
  return guarded([&] {
    require_column(*given(model, "model").model, column);
    given(cell, "cell") = encoded(*model->model, column, text);
  });
}
