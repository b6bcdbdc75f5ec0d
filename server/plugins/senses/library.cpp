#include "senses/library.hpp"

#include <dlfcn.h>

namespace lpl::senses {

Library::Library(const std::string& path, std::span<const char* const> usual_names) {
    const char* given = path.c_str();
    for (const char* name : path.empty() ? usual_names : std::span(&given, 1)) {
        handle_ = dlopen(name, RTLD_NOW | RTLD_LOCAL);
        if (handle_ != nullptr) {
            failure_.clear();
            return;
        }
        failure_ = failure_.empty() ? dlerror() : failure_;
    }
}

void* Library::find(const char* name) {
    void* found = failure_.empty() ? dlsym(handle_, name) : nullptr;
    if (found == nullptr && failure_.empty()) {
        failure_ = dlerror();
    }
    return found;
}

} // namespace lpl::senses
