#include "storage/codec.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>

#include "patrec/model.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "storage/envelope.hpp"

namespace patrec::storage {
namespace {

using Json = nlohmann::json;

// Safetensors' names, indexed by DType.
constexpr std::string_view kTypeNames[] = {"F64", "F32", "I8",  "I16", "I32", "I64",
                                           "U8",  "U16", "U32", "U64", "BOOL"};

// These keep the time and memory of reading a file in proportion to its size.
constexpr int kDeepestNesting = 48;
constexpr std::size_t kMostEntries = 256;
constexpr std::size_t kLongestKey = 64;
constexpr std::size_t kMostAxes = 64;

std::string_view bytes_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data.get()),
          static_cast<std::size_t>(element_count(tensor.shape) * size_of(tensor.dtype))};
}

class Writer {
 public:
  // An array is named by its path in the state, such as "fitted.means".
  Json tree(const State& state, const std::string& path, int depth) {
    require(depth < kDeepestNesting, "the model is nested too deeply to be saved");
    switch (state.type()) {
      case State::Type::null: return nullptr;
      case State::Type::boolean: return state.boolean();
      case State::Type::integer: return state.integer();
      case State::Type::real: return number(state.real());
      case State::Type::text: return state.text();
      case State::Type::tensor:
        tensors_.emplace_back(path, &state.tensor());
        return Json::object({{"$array", path}});
      case State::Type::model:
        fail("the model holds a ", state.model()->kind(),
             ", which is code and not data, so it cannot go in a model file; use pickle instead");
      default: return branch(state, path.empty() ? path : path + ".", depth);
    }
  }

  // Wide elements go first, so that every array is aligned without padding.
  Json place_arrays(std::vector<std::string_view>& arrays) {
    std::sort(tensors_.begin(), tensors_.end(), [](const auto& a, const auto& b) {
      const Index wider = size_of(a.second->dtype) - size_of(b.second->dtype);
      return wider != 0 ? wider > 0 : a.first < b.first;
    });
    Json table = Json::object();
    std::size_t offset = 0;
    for (const auto& [name, tensor] : tensors_) {
      arrays.push_back(bytes_of(*tensor));
      const std::size_t end = offset + arrays.back().size();
      table[name] = {{"dtype", kTypeNames[static_cast<int>(tensor->dtype)]},
                     {"shape", tensor->shape},
                     {"data_offsets", {offset, end}}};
      offset = end;
    }
    return table;
  }

 private:
  static Json number(double value) {
    if (std::isfinite(value)) return value;
    return Json::object({{"$number", std::isnan(value) ? "nan" : (value > 0 ? "inf" : "-inf")}});
  }

  Json branch(const State& state, const std::string& prefix, int depth) {
    const bool is_list = state.type() == State::Type::list;
    Json node = is_list ? Json::array() : Json::object();
    for (const State& item : state.items()) {
      if (is_list) {
        node.push_back(tree(item, concat(prefix, node.size()), depth + 1));
        continue;
      }
      const std::string& key = item.name();
      require(key.size() <= kLongestKey && key.find_first_of("$.") == std::string::npos &&
                  node.size() < kMostEntries,
              "the entry '", key, "' cannot be saved");
      node[key] = tree(item, prefix + key, depth + 1);
    }
    return node;
  }

  std::vector<std::pair<std::string, const Tensor*>> tensors_;
};

Index whole_number(const Json& node) {
  require(node.is_number_integer(), "a size or offset is not an integer");
  const auto value = node.get<Index>();
  require(value >= 0, "a size or offset is out of range");
  return value;
}

class Reader {
 public:
  Reader(Json table, std::string_view arrays)
      : table_(std::move(table)), arrays_(arrays), unread_(length(arrays)) {}

  State tree(const Json& node, int depth) {
    require(depth < kDeepestNesting, "its entries are nested too deeply");
    if (node.is_null()) return {};
    if (node.is_boolean()) return node.get<bool>();
    if (node.is_number_unsigned()) return whole_number(node);
    if (node.is_number_integer()) return node.get<std::int64_t>();
    if (node.is_number()) return node.get<double>();
    if (node.is_string()) return node.get<std::string>();
    if (node.is_array()) {
      State list = State::list();
      for (const Json& item : node) list.push(tree(item, depth + 1));
      return list;
    }
    if (node.contains("$array")) return tensor(node["$array"].get<std::string>());
    if (node.contains("$number")) {
      constexpr double kValues[] = {kNaN, kInfinity, -kInfinity};
      return kValues[State(node["$number"].get<std::string>()).choice({"nan", "inf", "-inf"})];
    }
    require(node.size() <= kMostEntries, "a mapping has too many entries");
    State map = State::map();
    for (const auto& entry : node.items()) {
      require(entry.key().size() <= kLongestKey, "the name of an entry is too long");
      map.set(entry.key(), tree(entry.value(), depth + 1));
    }
    return map;
  }

 private:
  Tensor tensor(const std::string& name) {
    const Json& entry = table_.at(name);
    const auto* type_name =
        std::find(std::begin(kTypeNames), std::end(kTypeNames), entry.at("dtype").get<std::string>());
    require(type_name != std::end(kTypeNames), "the array '", name, "' has an unknown type");
    const auto dtype = static_cast<DType>(type_name - std::begin(kTypeNames));
    require(entry.at("shape").is_array() && entry["shape"].size() <= kMostAxes, "the array '", name,
            "' has no valid shape");
    Shape shape;
    // An empty array may not claim a vast extent on another axis either.
    auto bytes_if_not_empty = static_cast<double>(size_of(dtype));
    for (const Json& extent : entry["shape"]) {
      shape.push_back(whole_number(extent));
      bytes_if_not_empty *= static_cast<double>(std::max<Index>(shape.back(), 1));
    }
    require(bytes_if_not_empty <= 8.0 * static_cast<double>(arrays_.size()) + 0x1p20, "the array '", name,
            "' is larger than the file");
    const Index bytes = element_count(shape) * size_of(dtype);
    const Index begin = whole_number(entry.at("data_offsets").at(0));
    const Index end = whole_number(entry["data_offsets"].at(1));
    require(end - begin == bytes && end <= length(arrays_) && bytes <= unread_, "the array '", name,
            "' does not fit its place in the file");
    unread_ -= bytes;
    table_.erase(name);
    return Tensor::copy_of(arrays_.data() + begin, dtype, std::move(shape));
  }

  Json table_;
  std::string_view arrays_;
  Index unread_;
};

}  // namespace

Encoded encode(const State& state) {
  Writer writer;
  Encoded encoded;
  try {
    const Json tree = writer.tree(state, "", 0);
    const std::string table = writer.place_arrays(encoded.arrays).dump();
    // Safetensors allows only strings as metadata, so the tree is JSON inside a JSON string.
    const std::string metadata =
        concat(R"("library":")", PATREC_VERSION, R"(","state":)", Json(tree.dump()).dump(), "}");
    encoded.start =
        seal(concat(metadata, encoded.arrays.empty() ? "" : ",", table.substr(1)), encoded.arrays);
  } catch (const Json::exception& error) {
    fail("labels, column names and categories must be UTF-8 to be saved: ", error.what());
  }
  return encoded;
}

State decode(std::string_view file) {
  const Contents contents = unseal(file);
  try {
    Json header = Json::parse(contents.header);
    const Json tree = Json::parse(header.at("__metadata__").at("state").get_ref<const std::string&>());
    return Reader(std::move(header), contents.arrays).tree(tree, 0);
  } catch (const Json::exception& error) {
    fail("its header is malformed: ", error.what());
  }
}

State from_json(std::string_view text) {
  try {
    return Reader(Json::object(), {}).tree(Json::parse(text), 0);
  } catch (const Json::exception& error) {
    fail("the text is not valid JSON: ", error.what());
  }
}

}  // namespace patrec::storage
