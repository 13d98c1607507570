#include "boundary.hpp"

#include <algorithm>
#include <limits>

#include "patrec/runtime.hpp"
#include "patrec/storage.hpp"
#include "runtime/constants.hpp"

namespace patrec::capi {
namespace {

// Of fixed size, so that it can report a lack of memory.
thread_local char last_error[2048] = "";
thread_local int thread_limit = 0;

patrec_status reported(patrec_status status, const char* message) {
  std::size_t size = std::min(std::char_traits<char>::length(message), sizeof last_error - 1);
  // A long message ends between two characters.
  while (size > 0 && (static_cast<unsigned char>(message[size]) & 0xC0U) == 0x80) --size;
  *std::copy_n(message, size, last_error) = '\0';
  return status;
}

std::vector<std::string> spelled(const std::vector<Value>& values) {
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const Value& value : values) texts.push_back(to_string(value));
  return texts;
}

std::string column_name(const Model& model, Index column) {
  const std::vector<std::string>& names = model.schema().columns;
  return names.empty() ? concat("column ", column) : concat("column ", column, " ('", names[column], "')");
}

}  // namespace

Texts::Texts(std::vector<std::string> texts) : texts_(std::move(texts)) {
  pointers_.reserve(texts_.size());
  for (const std::string& text : texts_) pointers_.push_back(text.c_str());
}

Texts::Texts(const std::vector<Value>& values) : Texts(spelled(values)) {}

patrec_status guarded(FunctionRef<void()> call) noexcept {
  try {
    std::optional<ScopedThreads> limit;
    if (thread_limit != 0) limit.emplace(thread_limit);
    call();
    return PATREC_OK;
  } catch (const ImpossibleEvidence& error) {
    return reported(PATREC_IMPOSSIBLE_EVIDENCE, error.what());
  } catch (const MemoryLimitExceeded& error) {
    return reported(PATREC_OUT_OF_MEMORY, error.what());
  } catch (const InvalidArgument& error) {
    return reported(PATREC_INVALID_ARGUMENT, error.what());
  } catch (const WrongModel& error) {
    return reported(PATREC_WRONG_MODEL, error.what());
  } catch (const NotFitted& error) {
    return reported(PATREC_WRONG_MODEL, error.what());
  } catch (const ModelFileError& error) {
    return reported(PATREC_BAD_MODEL_FILE, error.what());
  } catch (const FileError& error) {
    return reported(PATREC_FILE_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return reported(PATREC_OUT_OF_MEMORY, "memory ran out");
  } catch (const std::length_error&) {
    return reported(PATREC_OUT_OF_MEMORY, "memory ran out");
  } catch (const std::exception& error) {
    return reported(PATREC_INTERNAL_ERROR, error.what());
  } catch (...) {
    return reported(PATREC_INTERNAL_ERROR, "an unknown error");
  }
}

void fail_without(const Model& model, const char* result) {
  throw WrongModel(concat("a model of kind '", model.kind(), "' has no ", result));
}

void require_column(const Model& model, Index column) {
  require(column >= 0 && column < model.n_features(), "there is no column ", column, "; the model has ",
          model.n_features(), ", numbered from 0");
}

double encoded(const Model& model, Index column, const char* text) {
  const std::string tidy = text == nullptr ? "" : tidied(text);
  const Schema& schema = model.schema();
  const bool has_categories = !schema.categories.empty() && !schema.categories[column].empty();
  if (has_categories) {
    if (const std::optional<Index> code = schema.categories[column].find(tidy); code && !tidy.empty())
      return static_cast<double>(*code);
  }
  if (tidy.empty() || tidy == "nan" || (!has_categories && tidy == "NaN")) return kNaN;
  if (has_categories) {
    // A network's states are declared, so another one is a mistake, and it names the nearest.
    const auto* network = dynamic_cast<const BayesianNetwork*>(&model);
    return network != nullptr ? static_cast<double>(network->state_of(column, tidy)) : unseen_category();
  }
  return std::visit(
      [&](const auto& meaning) -> double {
        if constexpr (std::is_arithmetic_v<std::decay_t<decltype(meaning)>>) {
          return static_cast<double>(meaning);
        } else {
          fail(column_name(model, column), " holds numbers, but was given '", tidy,
               "'; a gap is blank, or NULL");
        }
      },
      meaning_of(tidy));
}

DataView Cells::view(const Model& model, Vector& storage) const {
  if (!model.is_fitted()) throw NotFitted("the model was saved before it was fitted");
  require(cols == model.n_features(), "n_columns is ", cols, ", but the model was fitted on ",
          model.n_features());
  require(rows >= 0 && rows <= std::numeric_limits<std::ptrdiff_t>::max() / Index{sizeof(double)} / cols,
          "n_rows cannot be ", rows);
  require(data != nullptr || rows == 0, "cells is null");
  if (type == PATREC_DOUBLE) return {static_cast<const double*>(data), rows, cols};
  if (type == PATREC_FLOAT) return {static_cast<const float*>(data), rows, cols};
  require(type == PATREC_TEXT, "type must be PATREC_DOUBLE, PATREC_FLOAT or PATREC_TEXT; got ", type);
  storage.resize(rows * cols);
  for (Index at = 0; at < rows * cols; ++at) {
    try {
      storage[at] = encoded(model, at % cols, static_cast<const char* const*>(data)[at]);
    } catch (const InvalidArgument& error) {
      fail("row ", at / cols, ": ", error.what());
    }
  }
  return {storage.data(), rows, cols};
}

}  // namespace patrec::capi

const char* patrec_version() { return PATREC_VERSION; }

const char* patrec_last_error() { return patrec::capi::last_error; }

patrec_status patrec_set_threads(int threads) {
  patrec::capi::thread_limit = threads;
  return PATREC_OK;
}
