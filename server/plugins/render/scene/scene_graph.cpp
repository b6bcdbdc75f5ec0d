#include "render/scene/scene_graph.hpp"

#include <cassert>
#include <glm/gtc/quaternion.hpp>

namespace lpl::render {

mat3 to_matrix(const float (&rotation)[4]) {
    return glm::mat3_cast(normalize(glm::quat(rotation[3], rotation[0], rotation[1], rotation[2])));
}

uint32_t SceneGraph::look(const std::shared_ptr<const Mesh>& mesh,
                          const std::shared_ptr<const Texture>& texture) {
    const auto found = std::ranges::find_if(
        looks_, [&](const Batch& known) { return known.mesh == mesh && known.texture == texture; });
    const auto index = static_cast<uint32_t>(found - looks_.begin());
    if (found == looks_.end()) {
        looks_.push_back({mesh, texture});
    }
    return index;
}

uint32_t SceneGraph::add(Node node) {
    assert(node.look == Node::none || node.look < looks_.size());
    if (node.parent != Node::none) {
        const Node& parent = nodes_.at(node.parent);
        node.position = parent.position + dvec3(parent.rotation * vec3(node.position));
        node.rotation = parent.rotation * node.rotation;
        node.entity = node.entity != 0 ? node.entity : parent.entity;
    }
    nodes_.push_back(node);
    return static_cast<uint32_t>(nodes_.size() - 1);
}

void SceneGraph::flatten(Stage& stage) const {
    stage.batches.resize(looks_.size());
    for (size_t index = 0; index < looks_.size(); ++index) {
        stage.batches[index] = looks_[index];
    }
    struct Model {
        float pixels;
        uint32_t look;
        Instance instance;
    };
    std::vector<Model> models;
    for (const Node& node : nodes_) {
        if (node.look == Node::none) {
            continue;
        }
        const Instance instance{{node.rotation[0] * node.half_size.x, node.rotation[1] * node.half_size.y,
                                 node.rotation[2] * node.half_size.z},
                                stage.lens.relative(node.position),
                                node.material,
                                node.entity};
        const float half_height =
            std::abs(instance.axes[0].y) + std::abs(instance.axes[1].y) + std::abs(instance.axes[2].y);
        if (instance.centre.y + half_height <= stage.scenery.ground_y) {
            continue;
        }
        if (looks_[node.look].mesh == box_mesh()) {
            stage.batches[node.look].instances.push_back(instance);
        } else {
            models.push_back(
                {instance.radius() * stage.lens.pixels_per_metre(length(instance.centre) + Lens::near_m),
                 node.look, instance});
        }
    }
    std::ranges::sort(models, std::greater{}, &Model::pixels);
    size_t faces = 0;
    for (const Model& model : models) {
        faces += looks_[model.look].mesh->faces.size();
        stage.batches[faces <= max_model_faces ? model.look : 0].instances.push_back(model.instance);
    }
}

} // namespace lpl::render
