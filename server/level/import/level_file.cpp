#include "level/import/level_file.hpp"

#include "core/host/descriptor.hpp"
#include "core/parsing/spelling.hpp"
#include "proto/geometry/cooked_level.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fcntl.h>
#include <sys/stat.h>

namespace lpl::import {
namespace {

bool is_cooked(const std::string& path) {
    // Reading a pipe would use it up.
    if (struct stat status{}; stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
        return false;
    }
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::array<uint8_t, LPL_COOKED_MAGIC_BYTES> start{};
    return file && read(file.get(), start.data(), start.size()) > 0 && as_text(start) == LPL_COOKED_MAGIC;
}

} // namespace

std::string extension_of(const std::string& path) {
    const size_t dot = path.find_last_of("./");
    std::string extension = dot != std::string::npos && path[dot] == '.' ? path.substr(dot) : "";
    for (char& letter : extension) {
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
    return extension;
}

FileKind kind_of(const std::string& path) {
    const std::string extension = extension_of(path);
    const auto among = [&](std::initializer_list<std::string_view> extensions) {
        return std::ranges::find(extensions, extension) != extensions.end();
    };
    return is_cooked(path) || extension == ".lpllevel" ? FileKind::cooked
           : among({".glb", ".gltf"})                  ? FileKind::gltf
           : extension == ".obj"                       ? FileKind::obj
           : extension == ".png"                       ? FileKind::png
           : among({".r16", ".r8", ".raw"})            ? FileKind::raw
           : among({".3ds", ".blend", ".dae", ".fbx", ".ply", ".stl", ".usd", ".usda", ".usdc", ".usdz"})
               ? FileKind::other_model
               : FileKind::unknown;
}

Result<Bytes> read_level_file(const std::string& path, uint64_t max_bytes) {
    const auto refuse = [&](std::string_view why) {
        return fail("cannot read '{}': {}", printable(path), why);
    };
    // Opening a pipe must not wait for a writer.
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    if (!file || fstat(file.get(), &status) != 0) {
        return refuse(std::strerror(errno));
    }
    if (!S_ISREG(status.st_mode)) {
        return refuse("it is not a regular file");
    }
    if (static_cast<uint64_t>(status.st_size) > max_bytes) {
        return refuse(fmt::format("it is longer than {} bytes (split it, or export less detail)", max_bytes));
    }
    Bytes bytes(static_cast<size_t>(status.st_size));
    for (size_t done = 0; done < bytes.size();) {
        const ssize_t count = read(file.get(), bytes.data() + done, bytes.size() - done);
        if (count <= 0) {
            return refuse(count < 0 ? std::strerror(errno) : "it changed while it was read (try again)");
        }
        done += static_cast<size_t>(count);
    }
    if (as_text(bytes).starts_with("version https://git-lfs.")) {
        return refuse("it is a Git LFS pointer, and not the file itself (run `git lfs pull`)");
    }
    return bytes;
}

} // namespace lpl::import
