// A libFuzzer target. Whatever the bytes, loading gives a ModelFileError or a model that can be used.
// Most mutants are given a right checksum, so that they reach the checks behind it.
#include <algorithm>
#include <cstring>

#include "any_model.hpp"
#include "patrec/c_api.h"
#include "runtime/constants.hpp"
#include "runtime/random.hpp"
#include "storage/codec.hpp"
#include "storage/envelope.hpp"

using namespace patrec;

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

namespace {

template <class T, std::size_t kCount>
T one_of(Random& random, const T (&choices)[kCount]) {
  return choices[random.below(kCount)];
}

std::int64_t awkward_integer(Random& random) {
  constexpr std::int64_t kChoices[] = {
      -2, -1, 0, 1, 2, 3, 4, 5, 8, 97, 255, 70'000, INT32_MAX, INT32_MIN, Index{1} << 40, INT64_MAX};
  return one_of(random, kChoices);
}

double awkward_real(Random& random) {
  constexpr double kChoices[] = {kNaN, kInfinity, -kInfinity, 0,    -1,    0.5,   1,
                                 3,    1e-320,    1e-200,     1e18, 1e308, -1e308};
  return one_of(random, kChoices);
}

Tensor mutated(const Tensor& tensor, Random& random) {
  Shape shape = tensor.shape;
  const Index action = random.below(6);
  if (action == 0 && !shape.empty()) shape[random.below(length(shape))] = random.below(9);
  if (action == 1) shape.resize(random.below(4), 1);
  const Index count = element_count(shape);
  return visit_dtype(tensor.dtype, [&](auto type) {
    using T = decltype(type);
    std::vector<T> values(count);
    std::copy_n(static_cast<const T*>(tensor.data.get()), std::min(count, element_count(tensor.shape)),
                values.begin());
    const T awkward = std::is_floating_point_v<T> ? static_cast<T>(awkward_real(random))
                                                  : static_cast<T>(awkward_integer(random));
    if (action == 2) std::fill(values.begin(), values.end(), awkward);
    if (action > 2 && count > 0) values[random.below(count)] = awkward;
    return Tensor::copy_of(values.data(), tensor.dtype, shape);
  });
}

Index count_nodes(const State& state) {
  Index count = 1;
  if (state.type() != State::Type::list && state.type() != State::Type::map) return count;
  for (const State& item : state.items()) count += count_nodes(item);
  return count;
}

State mutated_node(const State& state, Random& random) {
  if (random.below(10) == 0) return {};
  switch (state.type()) {
    case State::Type::boolean: return !state.boolean();
    case State::Type::real: return awkward_real(random);
    case State::Type::tensor: return mutated(state.tensor(), random);
    case State::Type::text: {
      constexpr const char* kWords[] = {"full",    "tied",  "diag",        "spherical", "auto",
                                        "linear",  "poly",  "precomputed", "cosine",    "mahalanobis",
                                        "kd_tree", "brute", "tophat",      "ovr",       ""};
      return one_of(random, kWords);
    }
    case State::Type::list: {
      State list = State::list();
      for (const State& item : state.items()) {
        for (Index copies = random.below(4) == 0 ? 2 * random.below(2) : 1; copies > 0; --copies)
          list.push(item);
      }
      return list;
    }
    default: return awkward_integer(random);
  }
}

// Changes the node that is `place` steps on in a walk of the tree.
State mutated(const State& state, Index& place, Random& random) {
  if (place-- == 0) return mutated_node(state, random);
  if (state.type() != State::Type::list && state.type() != State::Type::map) return state;
  const bool is_list = state.type() == State::Type::list;
  State copy = is_list ? State::list() : State::map();
  for (const State& item : state.items()) {
    is_list ? copy.push(mutated(item, place, random)) : copy.set(item.name(), mutated(item, place, random));
  }
  return copy;
}

std::string joined(std::string file, const std::vector<std::string_view>& arrays) {
  for (const std::string_view array : arrays) file += array;
  return file;
}

std::string with_changed_state(std::string_view file, Random& random) {
  State state = storage::decode(file);
  state.set("python", {});
  Index place = 1 + random.below(count_nodes(state) - 1);
  const State changed = mutated(state, place, random);
  const storage::Encoded encoded = storage::encode(changed);
  return joined(encoded.start, encoded.arrays);
}

std::string with_changed_header(std::string_view file) {
  const storage::Contents contents = storage::unseal(file);
  std::string entries(
      contents.header.substr(std::min<std::size_t>(contents.header.size(), storage::kPreambleSize - 8)));
  const std::size_t size = entries.size();
  entries.resize(size + 32);
  entries.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(entries.data()), size, entries.size()));
  return joined(storage::seal(entries, {contents.arrays}), {contents.arrays});
}

// Each use may be refused with an error, but must not crash.
template <class Use>
void attempt(const Use& use) {
  try {
    use();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

void use(const Model& model) {
  attempt([&] { to_bytes(model); });
  if (!model.is_fitted() || model.n_features() > 1000) return;
  Matrix x(9, model.n_features());
  for (Index i = 0; i < x.size(); ++i) x[i] = static_cast<double>(i * 7 % 11 % 2);
  attempt([&] { any_model::outputs(model, x); });
  if (const auto* classifier = dynamic_cast<const Classifier*>(&model)) {
    attempt([&] { classifier->predict(x); });
    attempt([&] { classifier->class_density(0); });
  }
  if (const auto* density = dynamic_cast<const Density*>(&model)) attempt([&] { density->sample(2); });
  x[0] = kNaN;
  attempt([&] { any_model::outputs(model, x); });
}

// One row and then two, the second with a gap, under the model's own rule; then the other queries.
void use_from_c(const std::uint8_t* file, std::size_t size) {
  patrec_model* model = nullptr;
  patrec_decider* decider = nullptr;
  patrec_model_info info{};
  if (patrec_load_bytes(file, size, &model) == PATREC_OK && patrec_describe(model, &info) == PATREC_OK &&
      info.n_columns > 0 && info.n_columns <= 1000 &&
      patrec_decider_new(model, nullptr, &decider) == PATREC_OK) {
    std::vector<const char*> cells(2 * info.n_columns, "1");
    cells.back() = nullptr;
    patrec_decision decisions[2];
    for (const Index rows : {1, 2})
      patrec_decide(decider, static_cast<const void*>(cells.data()), PATREC_TEXT, rows, info.n_columns,
                    decisions);
  }
  patrec_decider_free(decider);
  if (info.n_columns > 0 && info.n_columns <= 1000) {
    const Vector row(info.n_columns, 1);
    double out[64];
    std::int64_t neighbors[64];
    patrec_transform(model, row.data(), PATREC_DOUBLE, 1, info.n_columns, out, 64);
    patrec_neighbors(model, row.data(), PATREC_DOUBLE, 1, info.n_columns, neighbors, out, 64);
    patrec_marginals(model, Vector(info.n_columns, kNaN).data(), PATREC_DOUBLE, 1, info.n_columns, 0, out,
                     64);
    patrec_most_probable(model, row.data(), PATREC_DOUBLE, 1, info.n_columns, out, 64);
  }
  patrec_model_free(model);
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  Random random(seed);
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  const Index action = random.below(20);
  std::string mutant;
  attempt([&] {
    if (action > 0) mutant = action < 4 ? with_changed_header(file) : with_changed_state(file, random);
  });
  if (mutant.empty() || mutant.size() > capacity) return LLVMFuzzerMutate(data, size, capacity);
  std::copy(mutant.begin(), mutant.end(), data);
  return mutant.size();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::unique_ptr<Model> model;
  try {
    model = load(data, size);
  } catch (const ModelFileError&) {
    return 0;
  }
  use(*model);
  use_from_c(data, size);
  return 0;
}
