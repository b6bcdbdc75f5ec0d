#include "render/assets/mesh.hpp"

#include <tiny_obj_loader.h>

#include <charconv>
#include <ranges>
#include <span>

namespace lpl::render {
namespace {

// The library cuts a polygon into triangles in time that grows with the square of this.
constexpr size_t max_polygon_corners = 255;

Result<> parse(tinyobj::ObjReader& reader, const std::string& text, bool triangulate) {
    tinyobj::ObjReaderConfig config;
    config.triangulate = triangulate;
    config.vertex_color = false;
    if (!reader.ParseFromString(text, "", config)) {
        const std::string& error = reader.Error();
        return fail("{}", error.substr(0, error.find('\n')));
    }
    return {};
}

/// The library reads as much of a number as it understands, so "1,5" would silently be 1.
Result<> check_numbers(std::string_view text) {
    size_t line_number = 0;
    for (const auto part : text | std::views::split('\n')) {
        std::string_view line(part.begin(), part.end());
        line = line.substr(0, line.find('#'));
        const auto next_word = [&] {
            constexpr std::string_view blanks = " \t";
            line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
            const std::string_view word = line.substr(0, line.find_first_of(blanks));
            line.remove_prefix(word.size());
            return word;
        };
        ++line_number;
        if (const std::string_view kind = next_word(); kind != "v" && kind != "vn" && kind != "vt") {
            continue;
        }
        for (std::string_view word = next_word(); !word.empty(); word = next_word()) {
            double value = NAN;
            if (std::from_chars(word.begin() + (word[0] == '+' ? 1 : 0), word.end(), value).ptr !=
                    word.end() ||
                !(std::abs(value) < 1e15)) {
                return fail("line {} has '{}', which is too large or no number (decimals take a point)",
                            line_number, word.substr(0, 32));
            }
        }
    }
    return {};
}

/// The library takes the numbers in faces on trust.
Result<> check(const tinyobj::ObjReader& reader) {
    const tinyobj::attrib_t& lists = reader.GetAttrib();
    const auto is_in = [](int index, int least, size_t count) {
        return index >= least && index < static_cast<int64_t>(count);
    };
    size_t triangles = 0;
    for (const tinyobj::shape_t& shape : reader.GetShapes()) {
        size_t corners = 0;
        for (const size_t count : shape.mesh.num_face_vertices) {
            corners += count;
            triangles += std::max<size_t>(count, 2) - 2;
        }
        // It keeps a face's count in a byte.
        if (corners != shape.mesh.indices.size()) {
            return fail("a face has over {} corners (export it with triangles)", max_polygon_corners);
        }
        for (const tinyobj::index_t& index : shape.mesh.indices) {
            if (!is_in(index.vertex_index, 0, lists.vertices.size() / 3) ||
                !is_in(index.normal_index, -1, lists.normals.size() / 3) ||
                !is_in(index.texcoord_index, -1, lists.texcoords.size() / 2)) {
                return fail("a face names a vertex, a normal or a texture coordinate that is not there");
            }
        }
    }
    if (triangles > Mesh::max_faces) {
        return fail("it has {} triangles, and the limit is {}", triangles, Mesh::max_faces);
    }
    return {};
}

vec3 item(const std::vector<float>& list, int index) {
    const size_t first = 3 * static_cast<size_t>(index);
    return {list[first], list[first + 1], list[first + 2]};
}

class Builder {
public:
    explicit Builder(const tinyobj::ObjReader& reader)
        : lists_(reader.GetAttrib()), places_(lists_.vertices.size() / 3, unused) {
        vec3 low(INFINITY);
        vec3 high(-INFINITY);
        for (const tinyobj::shape_t& shape : reader.GetShapes()) {
            for (const tinyobj::index_t& index : shape.mesh.indices) {
                low = min(low, item(lists_.vertices, index.vertex_index));
                high = max(high, item(lists_.vertices, index.vertex_index));
            }
        }
        centre_ = (low + high) / 2.0F;
        half_size_ = (high - low) / 2.0F;
        // A flat model stays flat.
        half_size_ = max(half_size_, std::max({half_size_.x, half_size_.y, half_size_.z, 1e-12F}) * 1e-4F);
    }

    void add(std::span<const tinyobj::index_t, 3> indices) {
        const std::array at = {place_of(indices[0]), place_of(indices[1]), place_of(indices[2])};
        const vec3 first = mesh.positions[at[0]];
        const vec3 normal =
            unit(cross(mesh.positions[at[1]] - first, mesh.positions[at[2]] - first), vec3(0));
        if (normal == vec3(0)) {
            return;
        }
        mesh.faces.push_back({{at[0], at[1], at[2], at[2]},
                              normal,
                              dot(normal, first),
                              static_cast<uint32_t>(mesh.corners.size())});
        for (const tinyobj::index_t& index : indices) {
            Mesh::Corner& corner = mesh.corners.emplace_back(Mesh::Corner{normal, vec2(0)});
            if (index.normal_index >= 0) {
                corner.normal = unit(item(lists_.normals, index.normal_index) * half_size_, normal);
                mesh.is_smooth |= dot(corner.normal, normal) < 0.99999F;
            }
            if (index.texcoord_index >= 0) {
                const float* uv = &lists_.texcoords[2 * static_cast<size_t>(index.texcoord_index)];
                corner.uv = {uv[0], 1 - uv[1]};
            }
        }
    }

    Mesh mesh;

private:
    static constexpr uint32_t unused = UINT32_MAX;

    static vec3 unit(dvec3 way, vec3 otherwise) { return length(way) > 0 ? vec3(normalize(way)) : otherwise; }

    uint32_t place_of(const tinyobj::index_t& index) {
        uint32_t& place = places_[static_cast<size_t>(index.vertex_index)];
        if (place == unused) {
            place = static_cast<uint32_t>(mesh.positions.size());
            mesh.positions.push_back(
                clamp((item(lists_.vertices, index.vertex_index) - centre_) / half_size_, -1.0F, 1.0F));
        }
        return place;
    }

    const tinyobj::attrib_t& lists_;
    std::vector<uint32_t> places_;
    vec3 centre_;
    vec3 half_size_;
};

} // namespace

Result<Mesh> parse_obj(std::string_view text) {
    if (text.contains('\0')) {
        return fail("it is not text in UTF-8, as an OBJ file is");
    }
    // The library would skip the first vertex with it, and so shift every index.
    const std::string_view mark = "\xef\xbb\xbf";
    std::string plain(text.substr(text.starts_with(mark) ? mark.size() : 0));
    // It also ends a line at a lone CR, which check_numbers() must agree with.
    for (size_t at = plain.find('\r'); at != std::string::npos; at = plain.find('\r', at + 1)) {
        plain[at] = plain[at + 1] == '\n' ? ' ' : '\n';
    }
    tinyobj::ObjReader polygons;
    tinyobj::ObjReader triangles;
    Result<> parsed = check_numbers(plain);
    parsed = parsed ? parse(polygons, plain, false) : parsed;
    parsed = parsed ? check(polygons) : parsed;
    parsed = parsed ? parse(triangles, plain, true) : parsed;
    if (!parsed) {
        return std::unexpected(parsed.error());
    }
    Builder builder(triangles);
    for (const tinyobj::shape_t& shape : triangles.GetShapes()) {
        for (size_t first = 0; first + 3 <= shape.mesh.indices.size(); first += 3) {
            builder.add(std::span(shape.mesh.indices).subspan(first).first<3>());
        }
    }
    if (builder.mesh.faces.empty()) {
        return fail("it has no faces (is it an OBJ file?)");
    }
    return std::move(builder.mesh);
}

} // namespace lpl::render
