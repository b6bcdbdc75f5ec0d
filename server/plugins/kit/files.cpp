#include "kit/files.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <sys/stat.h>
#include <unistd.h>

namespace lpl::kit {

Result<std::string> read_file(const std::string& path, size_t max_bytes) {
    const auto refuse = [&](std::string_view why) { return fail("cannot read '{}': {}", path, why); };
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
        return refuse(std::strerror(errno));
    }
    if (!S_ISREG(status.st_mode)) {
        return refuse("it is not a file");
    }
    if (static_cast<size_t>(status.st_size) > max_bytes) {
        return refuse(fmt::format("it has {} bytes, and the limit is {}", status.st_size, max_bytes));
    }
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
    if (!file) {
        return refuse(std::strerror(errno));
    }
    std::string bytes(static_cast<size_t>(status.st_size), '\0');
    bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
    return std::ferror(file.get()) != 0 ? refuse(std::strerror(errno))
                                        : Result<std::string>(std::move(bytes));
}

bool has_extension(const std::string& path, std::string_view extension) {
    return path.size() >= extension.size() &&
           strncasecmp(&path[path.size() - extension.size()], extension.data(), extension.size()) == 0;
}

Result<> replace_file(const std::string& path, std::string_view bytes) {
    const std::string unfinished = fmt::format("{}.unfinished-{}", path, gettid());
    FILE* file = std::fopen(unfinished.c_str(), "wbxe");
    if (file == nullptr) {
        return fail("cannot write '{}': {}", path, std::strerror(errno));
    }
    const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
    if (std::fclose(file) == 0 && written && std::rename(unfinished.c_str(), path.c_str()) == 0) {
        return {};
    }
    const int error = errno;
    unlink(unfinished.c_str());
    return fail("cannot write '{}': {}", path, std::strerror(error));
}

} // namespace lpl::kit
