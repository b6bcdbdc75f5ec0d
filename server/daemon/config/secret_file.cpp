#include "daemon/config/secret_file.hpp"

#include "core/host/descriptor.hpp"

#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <sys/stat.h>

namespace lpl {
namespace {

/// Closes the descriptor, and removes the file if it could not be filled.
Result<> fill_new_file(int descriptor, const std::string& path, std::string_view bytes) {
    // One call writes at most 2 GiB.
    for (ssize_t count = 0; !bytes.empty() && (count = write(descriptor, bytes.data(), bytes.size())) > 0;) {
        bytes.remove_prefix(static_cast<size_t>(count));
    }
    const bool written = bytes.empty() && fsync(descriptor) == 0;
    const int error = errno;
    close(descriptor);
    if (!written) {
        unlink(path.c_str());
        return fail("cannot write '{}': {}", path, std::strerror(error));
    }
    return {};
}

Result<> replace_file(const std::string& path, std::string_view bytes, mode_t mode) {
    if (struct stat status{}; lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
        return fail("cannot write '{}': it is not a regular file", path);
    }
    std::string temporary = path + ".XXXXXX";
    const int descriptor = mkostemp(temporary.data(), O_CLOEXEC);
    if (descriptor < 0) {
        return fail("cannot write '{}': {}", path, std::strerror(errno));
    }
    fchmod(descriptor, mode);
    auto result = fill_new_file(descriptor, temporary, bytes);
    if (result && rename(temporary.c_str(), path.c_str()) != 0) {
        result = fail("cannot write '{}': {}", path, std::strerror(errno));
        unlink(temporary.c_str());
    }
    // The new name lasts only once its folder is synced.
    const size_t slash = path.rfind('/');
    fsync(Descriptor(open(slash == std::string::npos ? "." : path.substr(0, slash + 1).c_str(),
                          O_RDONLY | O_CLOEXEC))
              .get());
    return result;
}

} // namespace

Result<> create_secret_file(const std::string& path, std::string_view bytes) {
    const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor >= 0) {
        return fill_new_file(descriptor, path, bytes);
    }
    if (errno == EEXIST) {
        return fail("'{}' exists already, and is left as it is (remove it, or choose another path)", path);
    }
    return fail("cannot write '{}': {}", path, std::strerror(errno));
}

Result<> replace_secret_file(const std::string& path, std::string_view bytes) {
    return replace_file(path, bytes, 0600);
}

Result<> replace_public_file(const std::string& path, std::string_view bytes) {
    const mode_t mask = umask(0);
    umask(mask);
    return replace_file(path, bytes, 0666 & ~mask);
}

} // namespace lpl
