// tinygltf is handed only the geometry, checked, and its buffers by number. Left to itself it refuses a file
// for its materials, takes a malformed transform or primitive for an absent one, recurses as deep as `extras`
// go, and looks for buffers in the working directory.
//
// Built with exceptions, which is how both libraries report some faults.

#include "level/import/gltf/document.hpp"

#include "core/parsing/spelling.hpp"
#include "core/parsing/text_file.hpp"
#include "level/import/level_file.hpp"
#include "text/json_extent.hpp"

// The JSON library's templates abort in a file that is built without exceptions, and the linker keeps one
// copy of each. This gives those here a namespace of their own.
#define NLOHMANN_JSON_NAMESPACE_NO_VERSION 1
#include <nlohmann/json.hpp>

#include <filesystem>

namespace lpl::import {
namespace {

using Json = nlohmann::json;

constexpr size_t max_json_bytes = size_t{1} << 30;
constexpr size_t max_json_values = 32'000'000;
constexpr size_t max_json_depth = 131'072;

struct Container {
    std::string json;
    /// The BIN chunk of a GLB file.
    std::optional<ByteView> binary{};
};

Result<Container> open_container(ByteView bytes) {
    constexpr uint32_t json_chunk = 0x4e4f534a;
    constexpr uint32_t binary_chunk = 0x004e4942;
    const auto too_long = [] {
        return fail("its JSON is longer than {} bytes (export it as GLB, or split it)", max_json_bytes);
    };
    if (!as_text(bytes).starts_with("glTF")) {
        if (bytes.size() > max_json_bytes) {
            return too_long();
        }
        Result<std::string> text = decode_text(as_text(bytes), "");
        if (!text) {
            return fail("it is neither GLB nor JSON in UTF-8 (export the model again, as glTF 2.0)");
        }
        return Container{std::move(*text)};
    }
    ByteReader header(bytes.subspan(4));
    const auto version = header.get<uint32_t>();
    const auto length = header.get<uint32_t>();
    if (!header.ok() || length > bytes.size()) {
        return fail("it is cut short, at {} bytes (copy or export it again)", bytes.size());
    }
    if (version != 2) {
        return fail("it is GLB of version {} (export the model as glTF 2.0)", version);
    }
    ByteReader chunks(bytes.first(length));
    chunks.take(12);
    std::optional<ByteView> json;
    Container container;
    while (!chunks.at_end()) {
        const auto chunk_bytes = chunks.get<uint32_t>();
        const auto type = chunks.get<uint32_t>();
        const ByteView chunk = chunks.take(chunk_bytes);
        json = type == json_chunk && !json ? chunk : json;
        container.binary = type == binary_chunk && !container.binary ? chunk : container.binary;
    }
    if (!chunks.ok() || !json) {
        return fail("its chunks are damaged (copy or export it again)");
    }
    if (json->size() > max_json_bytes) {
        return too_long();
    }
    container.json = as_text(*json);
    return container;
}

/// A value that geometry depends on, as the glTF 2.0 specification has it.
struct Member {
    enum Type : uint8_t { index, size, number, text, flag, object };
    static constexpr int single = -1;
    static constexpr int any_count = 0;

    const char* key;
    Type type;
    bool required = false;
    /// The length of its list.
    int count = single;
    std::vector<Member> members{};
};

Member list_of(const char* key, std::vector<Member> members) {
    return {key, Member::object, false, Member::any_count, std::move(members)};
}

Member object_of(const char* key, bool required, std::vector<Member> members) {
    return {key, Member::object, required, Member::single, std::move(members)};
}

Member geometry_members() {
    using enum Member::Type;
    const Member instancing = object_of(
        "EXT_mesh_gpu_instancing", false,
        {object_of("attributes", true, {{"TRANSLATION", index}, {"ROTATION", index}, {"SCALE", index}})});
    const Member sparse = object_of(
        "sparse", false,
        {{"count", index, true},
         object_of("indices", true,
                   {{"bufferView", index, true}, {"byteOffset", index}, {"componentType", index, true}}),
         object_of("values", true, {{"bufferView", index, true}, {"byteOffset", index}})});
    return object_of(
        "", true,
        {object_of("asset", true, {{"version", text, true}}),
         {"scene", index},
         list_of("scenes", {{"nodes", index, false, Member::any_count}}),
         list_of("nodes", {{"name", text},
                           {"mesh", index},
                           {"children", index, false, Member::any_count},
                           {"matrix", number, false, 16},
                           {"translation", number, false, 3},
                           {"rotation", number, false, 4},
                           {"scale", number, false, 3},
                           object_of("extensions", false, {instancing})}),
         list_of("meshes", {{"name", text},
                            list_of("primitives", {object_of("attributes", true, {{"POSITION", index}}),
                                                   {"indices", index},
                                                   {"mode", index}})}),
         list_of("accessors", {{"bufferView", index},
                               {"byteOffset", size},
                               {"componentType", index, true},
                               {"normalized", flag},
                               {"count", size, true},
                               {"type", text, true},
                               sparse}),
         list_of("bufferViews", {{"buffer", index, true},
                                 {"byteOffset", size},
                                 {"byteLength", size, true},
                                 {"byteStride", size}}),
         list_of("buffers", {{"uri", text}, {"byteLength", size, true}})});
}

/// Null if it is absent.
Json* find_member(Json& object, const char* key) {
    const auto found = object.find(key);
    return found == object.end() || found->is_null() ? nullptr : &*found;
}

// The errors of these two start with the rest of the path to the fault.
Result<Json> take_member(Json& value, const Member& member);

Result<Json> take_value(Json& value, const Member& member) {
    switch (member.type) {
    case Member::index:
    case Member::size: {
        const uint32_t most = member.type == Member::index ? INT32_MAX : UINT32_MAX;
        const double number = value.is_number() ? value.get<double>() : -1;
        if (number < 0 || number > most || number != static_cast<uint32_t>(number)) {
            return fail(" must be an integer from 0 to {}", most);
        }
        return Json(static_cast<uint32_t>(number));
    }
    case Member::number:
        return value.is_number() ? Result<Json>(std::move(value)) : fail(" must be a finite number");
    case Member::text:
        return value.is_string() ? Result<Json>(std::move(value)) : fail(" must be a string");
    case Member::flag:
        return value.is_boolean() ? Result<Json>(std::move(value)) : fail(" must be true or false");
    case Member::object:
        break;
    }
    if (!value.is_object()) {
        return fail(" must be an object");
    }
    Json kept = Json::object();
    for (const Member& child : member.members) {
        if (Json* found = find_member(value, child.key)) {
            Result<Json> taken = take_member(*found, child);
            if (!taken) {
                return fail(".{}{}", child.key, taken.error().message);
            }
            kept[child.key] = std::move(*taken);
        } else if (child.required) {
            return fail(".{} is missing", child.key);
        }
    }
    return kept;
}

Result<Json> take_member(Json& value, const Member& member) {
    if (member.count == Member::single) {
        return take_value(value, member);
    }
    if (!value.is_array() || (member.count != Member::any_count && std::ssize(value) != member.count)) {
        return member.count == Member::any_count ? fail(" must be a list")
                                                 : fail(" must be a list of {} numbers", member.count);
    }
    Json kept = Json::array();
    for (Json& item : value) {
        Result<Json> taken = take_value(item, member);
        if (!taken) {
            return fail("[{}]{}", kept.size(), taken.error().message);
        }
        kept.push_back(std::move(*taken));
    }
    return kept;
}

std::span<Json> items_of(Json& object, const char* key) {
    Json* list = find_member(object, key);
    return list != nullptr && list->is_array() ? list->get_ref<Json::array_t&>() : std::span<Json>();
}

/// An extension stands in the way if the model cannot do without it, and it changes how vertices are stored.
Result<> check_extensions(Json& root) {
    std::vector<Json*> holders;
    for (const char* key : {"buffers", "bufferViews", "accessors"}) {
        for (Json& item : items_of(root, key)) {
            holders.push_back(&item);
        }
    }
    for (Json& mesh : items_of(root, "meshes")) {
        for (Json& primitive : items_of(mesh, "primitives")) {
            holders.push_back(&primitive);
        }
    }
    std::vector<std::string> on_geometry = {"KHR_draco_mesh_compression", "EXT_meshopt_compression",
                                            "KHR_meshopt_compression"};
    for (Json* holder : holders) {
        if (const Json* extensions = find_member(*holder, "extensions");
            extensions && extensions->is_object()) {
            for (const auto& [name, value] : extensions->get_ref<const Json::object_t&>()) {
                on_geometry.push_back(name);
            }
        }
    }
    std::ranges::sort(on_geometry);
    for (const Json& required : items_of(root, "extensionsRequired")) {
        const std::string name = required.is_string() ? required.get<std::string>() : "";
        if (std::ranges::binary_search(on_geometry, name) && !name.contains("material") &&
            !name.contains("texture") && !name.contains("metadata") && !name.contains("features")) {
            return fail("its geometry {} {}, which is not supported (export it without that)",
                        name.contains("compression") ? "is compressed with" : "needs the extension",
                        printable(name));
        }
    }
    return {};
}

Result<Json> parse_geometry(std::string_view text) {
    if (trim(text).empty()) {
        return fail("it is empty, or cut short (export the model again)");
    }
    // Nothing here recurses into what it does not know, so both limits are for memory.
    if (const JsonExtent extent = measure_json(text);
        extent.values > max_json_values || extent.depth > max_json_depth) {
        return fail("its JSON holds more than {} values, or nests more than {} deep (export a simpler mesh "
                    "for collision, without custom properties)",
                    max_json_values, max_json_depth);
    }
    Json root;
    try {
        root = Json::parse(text);
    } catch (const Json::parse_error& error) {
        const std::string_view before = text.substr(0, error.byte);
        const std::string_view near = before.substr(before.size() - std::min<size_t>(before.size(), 1));
        return fail("its JSON {} at line {} (export the model again)",
                    error.byte > text.size()                    ? "is cut short"
                    : near == "N" || near == "I" || near == "a" ? "is malformed, or has NaN or infinity,"
                                                                : "is malformed",
                    std::ranges::count(before, '\n') + 1);
    }
    if (const Json* asset = find_member(root, "asset");
        asset != nullptr && asset->contains("version") && (*asset)["version"].is_string() &&
        !(*asset)["version"].get<std::string>().starts_with('2')) {
        return fail("it is not glTF of version 2 (export the model as glTF 2.0)");
    }
    return then(check_extensions(root), [&]() -> Result<Json> {
        Result<Json> geometry = take_value(root, geometry_members());
        if (!geometry) {
            const std::string& fault = geometry.error().message;
            return fail("{}{} (export the model again, as glTF 2.0)",
                        fault.starts_with('.') ? "" : "its JSON ", fault.substr(1));
        }
        return geometry;
    });
}

std::string path_in(std::string_view uri) {
    std::string path;
    for (size_t at = 0; at < uri.size(); ++at) {
        const auto escaped = uri[at] == '%' && at + 2 < uri.size()
                                 ? parse_whole_number(uri.substr(at + 1, 2), 16)
                                 : std::nullopt;
        path += escaped ? static_cast<char>(*escaped) : uri[at] == '\\' ? '/' : uri[at];
        at += escaped ? 2 : 0;
    }
    return path;
}

Result<Bytes> read_buffer_file(const std::string& uri, const std::string& folder) {
    namespace fs = std::filesystem;
    const std::string name = path_in(uri);
    const auto outside = [&] {
        return fail(
            "its buffer '{}' is outside the model's folder (put it beside the model, or export a GLB)",
            printable(uri));
    };
    const auto leaves = [](const fs::path& relative) {
        return relative.empty() || *relative.begin() == "..";
    };
    if (name.contains('\0') || name.contains(":/") || name.starts_with('/') ||
        leaves(fs::path(name).lexically_normal())) {
        return outside();
    }
    std::error_code error;
    const fs::path root = fs::canonical(folder, error);
    const fs::path real = error ? fs::path() : fs::canonical(root / name, error);
    if (error) {
        return fail("cannot read its buffer '{}': {} (put it beside the model)", printable(name),
                    error.message());
    }
    return leaves(real.lexically_relative(root)) ? outside() : read_level_file(real.string());
}

/// Reads the buffers that are not in the JSON, and names each by its number.
Result<std::vector<Bytes>> read_buffers(Json& geometry, std::optional<ByteView> binary,
                                        const std::string& folder) {
    uint64_t total_bytes = 0;
    for (const Json& buffer : items_of(geometry, "buffers")) {
        total_bytes += buffer["byteLength"].get<uint64_t>();
    }
    if (total_bytes > max_file_bytes) {
        return fail("its buffers are longer than {} bytes in all (split the model)", max_file_bytes);
    }
    std::vector<Bytes> buffers;
    uint64_t read_bytes = 0;
    for (Json& buffer : items_of(geometry, "buffers")) {
        const size_t number = buffers.size();
        const auto length = buffer["byteLength"].get<size_t>();
        Bytes& bytes = buffers.emplace_back();
        const Json* uri = find_member(buffer, "uri");
        if (length != 0 && uri != nullptr && uri->get_ref<const std::string&>().starts_with("data:")) {
            continue;
        }
        if (uri != nullptr && length != 0) {
            Result<Bytes> read = read_buffer_file(uri->get<std::string>(), folder);
            if (!read) {
                return std::unexpected(read.error());
            }
            // Any number of short buffers may name one long file.
            read_bytes += read->size();
            if (read_bytes > max_file_bytes) {
                return fail("its buffers' files are longer than {} bytes in all (split the model)",
                            max_file_bytes);
            }
            bytes = std::move(*read);
        } else if (binary && number == 0) {
            bytes.assign(binary->begin(), binary->end());
        } else if (length != 0) {
            return fail("buffers[{}] has no data (export the model again)", number);
        }
        if (bytes.size() < length) {
            return fail("its buffer {} is cut short, at {} of {} bytes (copy or export it again)",
                        uri != nullptr ? "'" + printable(uri->get<std::string>()) + "'" : "chunk",
                        bytes.size(), length);
        }
        // tinygltf takes no empty buffer.
        bytes.resize(std::max<size_t>(length, 1));
        bytes.shrink_to_fit();
        buffer["byteLength"] = bytes.size();
        buffer["uri"] = std::to_string(number);
    }
    return buffers;
}

Result<tinygltf::Model> load_model(const std::string& json, std::vector<Bytes>& buffers) {
    tinygltf::FsCallbacks files{};
    files.FileExists = [](const std::string&, void*) { return true; };
    files.ExpandFilePath = [](const std::string& path, void*) { return path; };
    files.ReadWholeFile = [](Bytes* out, std::string*, const std::string& path, void* user) {
        const std::optional<uint64_t> number = parse_whole_number(path);
        if (number) {
            *out = std::move(static_cast<std::vector<Bytes>*>(user)->at(*number));
        }
        return number.has_value();
    };
    files.user_data = &buffers;
    tinygltf::TinyGLTF loader;
    loader.SetFsCallbacks(files);
    tinygltf::Model model;
    std::string error;
    std::string warning;
    if (!loader.LoadASCIIFromString(&model, &error, &warning, json.data(), static_cast<unsigned>(json.size()),
                                    "")) {
        if (error.contains("data:")) {
            return fail(
                "a buffer's base64 data is damaged, or not of its byteLength (export the model again)");
        }
        return fail("it is malformed: {} (export the model again)",
                    printable(trim(error.substr(0, std::min<size_t>(error.find('\n'), 200)))));
    }
    return model;
}

} // namespace

Result<tinygltf::Model> read_gltf_document(ByteView bytes, const std::string& folder) {
    try {
        return then(open_container(bytes), [&](const Container& container) {
            return then(parse_geometry(container.json), [&](Json geometry) {
                return then(read_buffers(geometry, container.binary, folder),
                            [&](std::vector<Bytes> buffers) { return load_model(geometry.dump(), buffers); });
            });
        });
    } catch (const std::bad_alloc&) {
        return fail("there is not enough memory to read it (export a simpler mesh for collision)");
    } catch (const std::exception& error) {
        return fail("it is malformed: {} (export the model again)",
                    printable(std::string_view(error.what()).substr(0, 200)));
    }
}

} // namespace lpl::import
