#pragma once

#include "level/import/gltf/document.hpp"

#include <array>

namespace lpl::import {

/// The elements of a glTF accessor, read where they lie, so that no count in a file decides an allocation.
class Accessor {
public:
    /// Checks that its elements have `components` numbers each and lie in their buffers. The model must
    /// outlive it.
    [[nodiscard]] static Result<Accessor> open(const tinygltf::Model& model, int index, int components);

    [[nodiscard]] size_t size() const { return size_; }
    /// How many elements its sparse part replaces.
    [[nodiscard]] size_t replaced() const { return replaced_; }
    /// Whether it can serve as indices.
    [[nodiscard]] bool is_unsigned() const;
    /// The numbers past the element's components are zero.
    [[nodiscard]] std::array<double, 4> operator[](size_t element) const;

private:
    /// Elements at even distances.
    struct Run {
        const uint8_t* start = nullptr;
        size_t stride = 0;
        int component_type = 0;
    };

    [[nodiscard]] static Result<Run> open_run(const tinygltf::Model& model, int view, size_t offset,
                                              size_t count, int component_type, int components);
    [[nodiscard]] Result<> open_sparse(const tinygltf::Model& model, const tinygltf::Accessor& accessor);
    [[nodiscard]] size_t replaced_element(size_t place) const;

    size_t size_ = 0;
    size_t replaced_ = 0;
    size_t components_ = 0;
    bool normalized_ = false;
    /// With a null `start`, every element is zeros.
    Run elements_;
    Run sparse_indices_;
    Run sparse_values_;
};

} // namespace lpl::import
