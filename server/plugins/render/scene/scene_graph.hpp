#pragma once

#include "render/stage.hpp"

namespace lpl::render {

/// From a quaternion of any length: x, y, z, w.
[[nodiscard]] mat3 to_matrix(const float (&rotation)[4]);

struct Node {
    static constexpr uint32_t none = UINT32_MAX;

    /// The parent must have been added before its children.
    uint32_t parent = none;
    /// These two are in the parent's frame, or else in the world's.
    dvec3 position{};
    mat3 rotation{1};
    /// Of its own mesh. It does not scale the children.
    vec3 half_size{0.5F};
    /// From SceneGraph::look(). With none, the node is only a frame for its children.
    uint32_t look = none;
    Material material{};
    /// What picking it gives. 0 takes the parent's.
    uint64_t entity = 0;
};

/// A tree of meshes in the world's coordinates, made anew for each image.
class SceneGraph {
public:
    /// Models are drawn, the largest in the image first, until they have this many faces. The rest are boxes.
    static constexpr size_t max_model_faces = 1'000'000;

    /// Names a mesh with a texture, which may be null. All nodes of one look are drawn as one batch.
    [[nodiscard]] uint32_t look(const std::shared_ptr<const Mesh>& mesh,
                                const std::shared_ptr<const Texture>& texture);
    /// Gives its index.
    uint32_t add(Node node);
    /// Keeps the looks.
    void clear() { nodes_.clear(); }

    /// Replaces the stage's batches, for the lens that it has.
    void flatten(Stage& stage) const;

private:
    /// With no instances.
    std::vector<Batch> looks_{{box_mesh(), nullptr}};
    /// In the world's frame.
    std::vector<Node> nodes_;
};

} // namespace lpl::render
