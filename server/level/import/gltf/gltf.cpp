#include "level/import/gltf/gltf.hpp"

#include "core/parsing/spelling.hpp"
#include "level/import/gltf/accessor.hpp"

#include <algorithm>
#include <map>

namespace lpl::import {
namespace {

/// Many accessors could share one long sparse part, which is checked for each.
constexpr uint64_t max_sparse_elements = 3 * LevelBuilder::max_mesh_triangles;

Point first_three(const std::array<double, 4>& values) {
    return {values[0], values[1], values[2]};
}

Transform own_transform(const tinygltf::Node& node) {
    const auto point = [](const std::vector<double>& values, size_t first, Point otherwise) {
        return values.empty() ? otherwise : Point{values[first], values[first + 1], values[first + 2]};
    };
    if (!node.matrix.empty()) {
        return {point(node.matrix, 0, {}), point(node.matrix, 4, {}), point(node.matrix, 8, {}),
                point(node.matrix, 12, {})};
    }
    std::array<double, 4> rotation{0, 0, 0, 1};
    std::ranges::copy(node.rotation, rotation.begin());
    return Transform::of(point(node.translation, 0, {}), rotation, point(node.scale, 0, {1, 1, 1}));
}

/// A primitive that has triangles.
struct Primitive {
    const Accessor* positions;
    /// Null if the vertices are taken in order.
    const Accessor* indices;
    int mode;
    size_t triangles;

    /// The places of a triangle's corners among the indices, in the order that the specification gives.
    [[nodiscard]] std::array<size_t, 3> corners(size_t triangle) const {
        if (mode == TINYGLTF_MODE_TRIANGLE_STRIP) {
            return {triangle, triangle + 1 + triangle % 2, triangle + 2 - triangle % 2};
        }
        if (mode == TINYGLTF_MODE_TRIANGLE_FAN) {
            return {triangle + 1, triangle + 2, 0};
        }
        return {3 * triangle, 3 * triangle + 1, 3 * triangle + 2};
    }
};

struct Mesh {
    std::vector<Primitive> primitives;
    /// Stops counting above the limit.
    uint64_t triangles = 0;
};

/// The copies of a node under EXT_mesh_gpu_instancing, or else the one.
struct Instances {
    size_t count = 1;
    const Accessor* translations = nullptr;
    const Accessor* rotations = nullptr;
    const Accessor* scales = nullptr;

    [[nodiscard]] Transform operator[](size_t copy) const {
        return Transform::of(translations != nullptr ? first_three((*translations)[copy]) : Point{},
                             rotations != nullptr ? (*rotations)[copy] : std::array<double, 4>{0, 0, 0, 1},
                             scales != nullptr ? first_three((*scales)[copy]) : Point{1, 1, 1});
    }
};

/// A node that adds to the level.
struct PlacedNode {
    size_t index;
    Transform transform;
    Instances instances;
    /// Null for a spawn point.
    const Mesh* mesh;
};

uint64_t capped(uint64_t triangles) {
    return std::min(triangles, LevelBuilder::max_mesh_triangles + 1);
}

// Walks a model's nodes, and gives their triangles and spawn points to the sink.
class GltfReader {
public:
    GltfReader(const tinygltf::Model& model, ModelSink& sink) : model_(model), sink_(sink) {}

    Result<> run() {
        if (Result<> walked = then(roots(), [&](const std::vector<int>& nodes) { return walk(nodes); });
            !walked) {
            return walked;
        }
        uint64_t triangles = 0;
        for (const PlacedNode& node : placed_) {
            triangles =
                capped(triangles + (node.mesh != nullptr ? node.mesh->triangles * node.instances.count : 0));
        }
        if (Result<> fits = sink_.expect(triangles); !fits) {
            return fits;
        }
        for (const PlacedNode& node : placed_) {
            for (size_t copy = 0; copy < node.instances.count; ++copy) {
                const Transform transform = node.transform * node.instances[copy];
                if (const Result<> added = node.mesh != nullptr ? add_mesh(*node.mesh, transform)
                                                                : sink_.add_spawn_point(transform.origin);
                    !added) {
                    return in_node(node.index, added.error());
                }
            }
        }
        return {};
    }

private:
    [[nodiscard]] std::unexpected<Error> in_node(size_t index, const Error& error) const {
        const std::string& name = model_.nodes[index].name;
        return fail("nodes[{}]{}: {}", index, name.empty() ? "" : " '" + printable(name.substr(0, 80)) + "'",
                    error.message);
    }

    /// The root nodes of the default scene, or else of the first. In a file with no scene, the nodes that
    /// have no parent.
    [[nodiscard]] Result<std::vector<int>> roots() const {
        if (!model_.scenes.empty()) {
            const auto scene = static_cast<size_t>(std::max(model_.defaultScene, 0));
            if (scene >= model_.scenes.size()) {
                return fail("its default scene, {}, is not there (export the model again)", scene);
            }
            return model_.scenes[scene].nodes;
        }
        std::vector<int> children;
        for (const tinygltf::Node& node : model_.nodes) {
            children.insert(children.end(), node.children.begin(), node.children.end());
        }
        std::ranges::sort(children);
        std::vector<int> nodes;
        for (int node = 0; node < std::ssize(model_.nodes); ++node) {
            if (!std::ranges::binary_search(children, node)) {
                nodes.push_back(node);
            }
        }
        return nodes;
    }

    /// Nodes must form trees, so that the walk is no longer than the file.
    Result<> walk(const std::vector<int>& roots) {
        struct Waiting {
            size_t index;
            Transform parent;
            Role role;
        };
        std::deque<Waiting> waiting;
        std::vector<bool> reached(model_.nodes.size());
        const auto reach = [&](const std::vector<int>& nodes, const Transform& parent,
                               Role role) -> Result<> {
            for (const int node : nodes) {
                const auto index = static_cast<size_t>(node);
                if (index >= reached.size()) {
                    return fail("nodes[{}] is named, and is not there (export the model again)", index);
                }
                if (reached[index]) {
                    return in_node(index, {"it has two parents, or is in a cycle (export the model again)"});
                }
                reached[index] = true;
                waiting.push_back({index, parent, role});
            }
            return {};
        };
        Result<> going = reach(roots, {}, Role::solid);
        for (; going && !waiting.empty(); waiting.pop_front()) {
            const size_t index = waiting.front().index;
            const tinygltf::Node& node = model_.nodes[index];
            const Transform transform = waiting.front().parent * own_transform(node);
            const Role role = std::max(waiting.front().role, role_of(node.name));
            if (const Result<> placed = place(index, transform, role); !placed) {
                return in_node(index, placed.error());
            }
            going = reach(node.children, transform, role);
        }
        return going;
    }

    Result<> place(size_t index, const Transform& transform, Role role) {
        const tinygltf::Node& node = model_.nodes[index];
        const Mesh* mesh = nullptr;
        if (role == Role::solid && node.mesh >= 0) {
            const Result<const Mesh*> opened = open_mesh(static_cast<size_t>(node.mesh));
            if (!opened) {
                return std::unexpected(opened.error());
            }
            mesh = (*opened)->triangles != 0 ? *opened : nullptr;
        }
        if (mesh == nullptr && (role != Role::spawn_point || !node.children.empty())) {
            return {};
        }
        return then(open_instances(node), [&](const Instances& instances) {
            placed_.push_back({index, transform, instances, mesh});
        });
    }

    /// Null for an index of -1.
    Result<const Accessor*> open_accessor(int index, int components) {
        if (index < 0) {
            return nullptr;
        }
        if (const auto known = accessors_.find({index, components}); known != accessors_.end()) {
            return &known->second;
        }
        return then(
            Accessor::open(model_, index, components),
            [&](const Accessor& opened) -> Result<const Accessor*> {
                sparse_elements_ += opened.replaced();
                if (sparse_elements_ > max_sparse_elements) {
                    return fail(
                        "the model has more than {} sparse elements (export it without sparse accessors)",
                        max_sparse_elements);
                }
                return &accessors_.emplace(std::pair(index, components), opened).first->second;
            });
    }

    Result<Instances> open_instances(const tinygltf::Node& node) {
        Instances instances;
        const auto extension = node.extensions.find("EXT_mesh_gpu_instancing");
        if (extension == node.extensions.end() || !extension->second.Has("attributes")) {
            return instances;
        }
        const tinygltf::Value& attributes = extension->second.Get("attributes");
        std::optional<size_t> count;
        for (const auto& [name, components, target] :
             {std::tuple("TRANSLATION", 3, &instances.translations),
              std::tuple("ROTATION", 4, &instances.rotations), std::tuple("SCALE", 3, &instances.scales)}) {
            if (!attributes.Has(name)) {
                continue;
            }
            const Result<const Accessor*> accessor =
                open_accessor(attributes.Get(name).GetNumberAsInt(), components);
            if (!accessor) {
                return std::unexpected(accessor.error());
            }
            if (count.value_or((*accessor)->size()) != (*accessor)->size()) {
                return fail("the attributes of its instances differ in length (export the model again)");
            }
            count = (*accessor)->size();
            *target = *accessor;
        }
        instances.count = count.value_or(1);
        return instances;
    }

    Result<const Mesh*> open_mesh(size_t index) {
        if (index >= model_.meshes.size()) {
            return fail("meshes[{}] is named, and is not there (export the model again)", index);
        }
        const auto [entry, is_new] = meshes_.try_emplace(index);
        Mesh& mesh = entry->second;
        if (!is_new || role_of(model_.meshes[index].name) == Role::not_solid) {
            return &mesh;
        }
        for (const tinygltf::Primitive& primitive : model_.meshes[index].primitives) {
            if (const Result<> added = add_primitive(primitive, mesh); !added) {
                return std::unexpected(added.error());
            }
        }
        return &mesh;
    }

    Result<> add_primitive(const tinygltf::Primitive& primitive, Mesh& mesh) {
        const auto position = primitive.attributes.find("POSITION");
        if (primitive.mode < TINYGLTF_MODE_TRIANGLES || position == primitive.attributes.end()) {
            return {};
        }
        if (primitive.mode > TINYGLTF_MODE_TRIANGLE_FAN) {
            return fail("a primitive has the unknown mode {} (export the model as triangles)",
                        primitive.mode);
        }
        const Result<const Accessor*> positions = open_accessor(position->second, 3);
        const Result<const Accessor*> indices = open_accessor(primitive.indices, 1);
        if (!positions || !indices) {
            return std::unexpected((positions ? indices : positions).error());
        }
        if (*indices != nullptr && !(*indices)->is_unsigned()) {
            return fail("its indices are not unsigned integers (export the model again)");
        }
        const size_t corners = (*indices != nullptr ? *indices : *positions)->size();
        const size_t triangles =
            primitive.mode == TINYGLTF_MODE_TRIANGLES ? corners / 3 : std::max<size_t>(corners, 2) - 2;
        if (triangles != 0) {
            mesh.primitives.push_back({*positions, *indices, primitive.mode, triangles});
            mesh.triangles = capped(mesh.triangles + triangles);
        }
        return {};
    }

    Result<> add_mesh(const Mesh& mesh, const Transform& transform) {
        const size_t second = transform.mirrors() ? 2 : 1;
        for (const Primitive& primitive : mesh.primitives) {
            const Accessor& positions = *primitive.positions;
            for (size_t triangle = 0; triangle < primitive.triangles; ++triangle) {
                const std::array<size_t, 3> places = primitive.corners(triangle);
                std::array<Point, 3> corners;
                for (size_t corner = 0; corner < 3; ++corner) {
                    const size_t vertex = primitive.indices != nullptr
                                              ? static_cast<size_t>((*primitive.indices)[places[corner]][0])
                                              : places[corner];
                    if (vertex >= positions.size()) {
                        return fail(
                            "index {} is out of range: there are {} vertices (export the model again)",
                            vertex, positions.size());
                    }
                    corners[corner] = transform(first_three(positions[vertex]));
                }
                if (Result<> added = sink_.add_triangle(corners[0], corners[second], corners[3 - second]);
                    !added) {
                    return added;
                }
            }
        }
        return {};
    }

    const tinygltf::Model& model_;
    ModelSink& sink_;
    /// By index and number of components.
    std::map<std::pair<int, int>, Accessor> accessors_;
    uint64_t sparse_elements_ = 0;
    std::map<size_t, Mesh> meshes_;
    std::vector<PlacedNode> placed_;
};

} // namespace

Result<> read_gltf(ByteView bytes, std::string_view name, const std::string& folder, ModelSink& sink) {
    const Result<tinygltf::Model> model = read_gltf_document(bytes, folder);
    const Result<> read = model ? GltfReader(*model, sink).run() : std::unexpected(model.error());
    return read ? read : fail("{}: {}", name, read.error().message);
}

} // namespace lpl::import
