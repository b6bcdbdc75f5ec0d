#include "level/import/gltf/accessor.hpp"

#include "core/check.hpp"

#include <algorithm>
#include <limits>

namespace lpl::import {
namespace {

/// Zero for a type that glTF does not have.
size_t component_bytes(int type) {
    switch (type) {
    case TINYGLTF_COMPONENT_TYPE_BYTE:
    case TINYGLTF_COMPONENT_TYPE_UNSIGNED_BYTE:
        return 1;
    case TINYGLTF_COMPONENT_TYPE_SHORT:
    case TINYGLTF_COMPONENT_TYPE_UNSIGNED_SHORT:
        return 2;
    case TINYGLTF_COMPONENT_TYPE_UNSIGNED_INT:
    case TINYGLTF_COMPONENT_TYPE_FLOAT:
        return 4;
    default:
        return 0;
    }
}

bool is_unsigned_type(int type) {
    return type == TINYGLTF_COMPONENT_TYPE_UNSIGNED_BYTE || type == TINYGLTF_COMPONENT_TYPE_UNSIGNED_SHORT ||
           type == TINYGLTF_COMPONENT_TYPE_UNSIGNED_INT;
}

template <class Stored>
double load_component(const uint8_t* at, bool normalized) {
    Stored stored;
    std::memcpy(&stored, at, sizeof stored);
    const auto value = static_cast<double>(stored);
    return normalized ? std::max(value / std::numeric_limits<Stored>::max(), -1.0) : value;
}

double read_component(const uint8_t* at, int type, bool normalized) {
    switch (type) {
    case TINYGLTF_COMPONENT_TYPE_BYTE:
        return load_component<int8_t>(at, normalized);
    case TINYGLTF_COMPONENT_TYPE_UNSIGNED_BYTE:
        return load_component<uint8_t>(at, normalized);
    case TINYGLTF_COMPONENT_TYPE_SHORT:
        return load_component<int16_t>(at, normalized);
    case TINYGLTF_COMPONENT_TYPE_UNSIGNED_SHORT:
        return load_component<uint16_t>(at, normalized);
    case TINYGLTF_COMPONENT_TYPE_UNSIGNED_INT:
        return load_component<uint32_t>(at, normalized);
    default:
        return load_component<float>(at, false);
    }
}

} // namespace

Result<Accessor::Run> Accessor::open_run(const tinygltf::Model& model, int view, size_t offset, size_t count,
                                         int component_type, int components) {
    if (static_cast<size_t>(view) >= model.bufferViews.size()) {
        return fail("names bufferViews[{}], which is not there", view);
    }
    const tinygltf::BufferView& within = model.bufferViews[static_cast<size_t>(view)];
    const auto buffer = static_cast<size_t>(within.buffer);
    // Each number is under 2^32, so these cannot overflow.
    if (buffer >= model.buffers.size() ||
        within.byteOffset + within.byteLength > model.buffers[buffer].data.size()) {
        return fail("is in bufferViews[{}], which reaches outside its buffer", view);
    }
    const size_t element_bytes = component_bytes(component_type) * static_cast<size_t>(components);
    const size_t stride = within.byteStride != 0 ? within.byteStride : element_bytes;
    if (stride < element_bytes ||
        offset + (count == 0 ? 0 : (count - 1) * stride + element_bytes) > within.byteLength) {
        return fail("does not fit in bufferViews[{}]", view);
    }
    return Run{model.buffers[buffer].data.data() + within.byteOffset + offset, stride, component_type};
}

Result<> Accessor::open_sparse(const tinygltf::Model& model, const tinygltf::Accessor& accessor) {
    const auto& sparse = accessor.sparse;
    if (!is_unsigned_type(sparse.indices.componentType)) {
        return fail("has sparse indices that are not unsigned integers");
    }
    replaced_ = static_cast<size_t>(sparse.count);
    const Result<Run> indices =
        open_run(model, sparse.indices.bufferView, static_cast<size_t>(sparse.indices.byteOffset), replaced_,
                 sparse.indices.componentType, 1);
    const Result<Run> values =
        open_run(model, sparse.values.bufferView, static_cast<size_t>(sparse.values.byteOffset), replaced_,
                 accessor.componentType, static_cast<int>(components_));
    if (!indices || !values) {
        return std::unexpected((indices ? values : indices).error());
    }
    sparse_indices_ = *indices;
    sparse_values_ = *values;
    for (size_t place = 0; place < replaced_; ++place) {
        if (replaced_element(place) >= size_ ||
            (place != 0 && replaced_element(place) <= replaced_element(place - 1))) {
            return fail("has a sparse index that is out of range or out of order");
        }
    }
    return {};
}

Result<Accessor> Accessor::open(const tinygltf::Model& model, int index, int components) {
    const auto refuse = [&](std::string_view fault) {
        return fail("accessors[{}] {} (export the model again)", index, fault);
    };
    if (static_cast<size_t>(index) >= model.accessors.size()) {
        return refuse("is named, and is not there");
    }
    const tinygltf::Accessor& accessor = model.accessors[static_cast<size_t>(index)];
    if (accessor.type != (components == 1 ? TINYGLTF_TYPE_SCALAR : components) ||
        component_bytes(accessor.componentType) == 0) {
        return refuse("is of the wrong type for its use");
    }
    if (accessor.bufferView < 0 && !accessor.sparse.isSparse) {
        return fail("accessors[{}] has no data, as when geometry is compressed (export the model without "
                    "compression)",
                    index);
    }
    Accessor opened;
    opened.size_ = accessor.count;
    opened.components_ = static_cast<size_t>(components);
    opened.normalized_ = accessor.normalized;
    opened.elements_.component_type = accessor.componentType;
    if (accessor.bufferView >= 0) {
        const Result<Run> elements = open_run(model, accessor.bufferView, accessor.byteOffset, accessor.count,
                                              accessor.componentType, components);
        if (!elements) {
            return refuse(elements.error().message);
        }
        opened.elements_ = *elements;
    }
    if (const Result<> sparse = accessor.sparse.isSparse ? opened.open_sparse(model, accessor) : Result<>();
        !sparse) {
        return refuse(sparse.error().message);
    }
    return opened;
}

bool Accessor::is_unsigned() const {
    return is_unsigned_type(elements_.component_type) && !normalized_;
}

size_t Accessor::replaced_element(size_t place) const {
    return static_cast<size_t>(read_component(sparse_indices_.start + place * sparse_indices_.stride,
                                              sparse_indices_.component_type, false));
}

std::array<double, 4> Accessor::operator[](size_t element) const {
    LPL_CHECK(element < size_);
    size_t place = 0;
    for (size_t end = replaced_; place < end;) {
        if (const size_t middle = (place + end) / 2; replaced_element(middle) < element) {
            place = middle + 1;
        } else {
            end = middle;
        }
    }
    const bool is_replaced = place < replaced_ && replaced_element(place) == element;
    const Run& run = is_replaced ? sparse_values_ : elements_;
    std::array<double, 4> values{};
    if (run.start != nullptr) {
        const uint8_t* at = run.start + (is_replaced ? place : element) * run.stride;
        for (size_t component = 0; component < components_; ++component) {
            values[component] = read_component(at, run.component_type, normalized_);
            at += component_bytes(run.component_type);
        }
    }
    return values;
}

} // namespace lpl::import
